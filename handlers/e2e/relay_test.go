package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"rollcall/cmd/rollcall/servertest"
)

// relay stands between a browser and a server, so that a test can cut the line, or refuse as a proxy does.
type relay struct {
	*httptest.Server
	cut atomic.Bool
	// refusal, while it is set, answers every request.
	refusal atomic.Pointer[refusal]
}

type refusal struct {
	status    int
	mediaType string
}

func startRelay(t *testing.T, s *servertest.Server) *relay {
	t.Helper()
	target, err := url.Parse(s.BaseURL)
	if err != nil {
		t.Fatal(err)
	}
	r, proxy := &relay{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.cut.Load() {
			panic(http.ErrAbortHandler)
		}
		if refusal := r.refusal.Load(); refusal != nil {
			w.Header().Set("Content-Type", refusal.mediaType)
			w.WriteHeader(refusal.status)
			_, _ = io.WriteString(w, "not a page") // nobody is left to tell
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}
