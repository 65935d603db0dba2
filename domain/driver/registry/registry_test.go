package registry_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	testregistry "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"rollcall/domain/driver/registry"
	"rollcall/domain/trigger"
)

func TestResolve(t *testing.T) {
	t.Parallel()
	images := testregistry.New(testregistry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	repository := server.Listener.Addr().String() + "/shop/app"
	tag, err := name.NewTag(repository + ":latest")
	if err != nil {
		t.Fatal(err)
	}
	if err := remote.Write(tag, empty.Image, remote.WithAuth(&authn.Basic{Username: "ci", Password: "right"})); err != nil {
		t.Fatal(err)
	}
	digest, err := empty.Image.Digest()
	if err != nil {
		t.Fatal(err)
	}

	for _, test := range []struct{ tag, password, want string }{
		{":latest", "right", repository + "@" + digest.String()},
		{"", "right", repository + "@" + digest.String()},
		{":latest", "wrong", "refused access to shop/app"},
		{":edge", "right", "has no image shop/app:edge"},
	} {
		got, err := registry.Client{Transport: server.Client().Transport}.Resolve(t.Context(), trigger.Lookup{Tag: repository + test.tag, Username: "ci", Password: test.password})
		if got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%q with the %s password gave %q and %v, want %q", test.tag, test.password, got, err, test.want)
		}
	}
}
