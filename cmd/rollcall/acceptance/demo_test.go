package acceptance_test

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo"
	"rollcall/cmd/rollcall/servertest"
)

func TestTheDemoLeavesARealServersDataAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(secret("fleet-key", "password", "the real one"))
	sample := must(demo.Start(s.Config.Data))
	defer sample.Close()
	if err := sample.Populate(t.Context(), s.Fleet); err == nil || !strings.Contains(err.Error(), "choose an empty folder") {
		t.Errorf("got %v", err)
	}
	s.Do("GET /secrets/fleet-key?reveal=true", "").Want(http.StatusOK, "the real one")
}
