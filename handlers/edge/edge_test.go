package edge_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"rollcall/domain/access"
	"rollcall/handlers/edge"
)

// send calls a handler directly; nothing is connected to.
func send(handler http.Handler, peer, target string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodPost, target, nil), httptest.NewRecorder()
	request.RemoteAddr = peer
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	handler.ServeHTTP(response, request)
	return response
}

func TestOnlyStatedProxiesAreBelieved(t *testing.T) {
	proxies, err := edge.ParseProxies([]string{"10.0.0.0/8", " ::1"})
	if err != nil {
		t.Fatal(err)
	}
	handler := edge.Client(proxies)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, access.ClientOf(r.Context()), " ", r.Header.Get("X-Forwarded-Proto"))
	}))
	for _, test := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1 "},
		{"10.0.0.1:5", "198.51.100.1", "198.51.100.1 https"},
		{"[::1]:5", "203.0.113.9, 198.51.100.1:77, 10.0.0.2", "198.51.100.1 https"},
		{"10.0.0.1:5", "203.0.113.9, unknown", "10.0.0.1 https"},
		{"10.0.0.1:5", "2001:db8::7", "2001:db8::/64 https"},
	} {
		response := send(handler, test.peer, "/", "X-Forwarded-For", test.forwarded, "X-Forwarded-Proto", "https")
		strict := response.Header().Get("Strict-Transport-Security") != ""
		if got := response.Body.String(); got != test.want || strict != strings.HasSuffix(got, "https") {
			t.Errorf("%s for %s: got %q (strict %t), want %q", test.peer, test.forwarded, got, strict, test.want)
		}
	}
	if _, err := edge.ParseProxies([]string{"proxy.test"}); err == nil {
		t.Error("a host name was accepted")
	}
}

func TestRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := edge.Client(nil)(edge.RateLimit(1)(http.NotFoundHandler()))
		limited := func(peer string) bool { return send(handler, peer, "/").Code == http.StatusTooManyRequests }
		for i := range 11 {
			if got := limited("192.0.2.1:5"); got != (i == 10) {
				t.Errorf("request %d: limited = %t", i+1, got)
			}
		}
		if limited("192.0.2.2:5") {
			t.Error("another client is limited")
		}
		if time.Sleep(time.Second); limited("192.0.2.1:5") {
			t.Error("the client is still limited")
		}
	})
}

func TestEveryLineOfARequestHasItsID(t *testing.T) {
	var log bytes.Buffer
	logger, router := slog.New(edge.WithRequestIDs(slog.NewTextHandler(&log, nil))).With("server", "a"), chi.NewRouter()
	router.Use(edge.Observe(logger, prometheus.NewRegistry()))
	router.Post("/setup", func(_ http.ResponseWriter, r *http.Request) { logger.InfoContext(r.Context(), "inside") })
	for sent, kept := range map[string]bool{"trace-1": true, "": false, "two words": false} {
		log.Reset()
		id := send(router, "", "/setup?code=hunter2", "X-Request-Id", sent).Header().Get("X-Request-Id")
		if (id == sent) != kept || strings.Count(log.String(), " request="+id+"\n") != 2 || strings.Contains(log.String(), "hunter2") {
			t.Errorf("sent %q, got %q and the log:\n%s", sent, id, &log)
		}
	}
}
