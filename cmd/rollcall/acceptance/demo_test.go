package acceptance_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func TestTheDemoKeepsItsHostsAndEditsAcrossARestart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	sample := must(demo.Start(s.Config.Data))
	check(sample.Populate(t.Context(), s.Fleet))
	s.Await("web", 1, rollout.Succeeded)
	s.Await("db", 1, rollout.Succeeded)
	s.Await("checkout", 1, rollout.Succeeded)
	wantStates(t, s.Await("checkout", 2, rollout.Failed), "checkout-1=failed checkout-2=pending checkout-3=pending")
	wantStates(t, s.Await("checkout", 3, rollout.Succeeded), "checkout-1=done")
	waiting := s.Await("proxy", 1, rollout.Waiting)
	if got := waiting.Rehearsal.Summary; got != "5 machines would change, 1 machine has drifted, 1 task cannot be foreseen." {
		t.Errorf("the rehearsal of proxy says: %s", got)
	}
	set := s.Do("GET /nodesets/web", "").Want(http.StatusOK).Body
	s.Do("PUT /nodesets/web", strings.Replace(set, `"workers":16`, `"workers":32`, 1)).Want(http.StatusOK)

	sample.Close()
	s.Restart()
	sample = must(demo.Start(s.Config.Data))
	defer sample.Close()
	check(sample.Populate(t.Context(), s.Fleet))
	wantStates(t, s.RollOut("web", rollout.Succeeded), "web-4=done")
	if got := string(must(os.ReadFile(filepath.Join(sample.HostsFolder(), "web-4", "shop.conf")))); !strings.Contains(got, "workers = 32") {
		t.Errorf("the host has %s", got)
	}
}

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
