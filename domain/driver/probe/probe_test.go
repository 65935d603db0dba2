package probe_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"rollcall/domain/driver/probe"
)

func TestProbes(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	routes.HandleFunc("/well", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/sick", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	routes.Handle("/moved", http.RedirectHandler("/sick", http.StatusFound))
	server := httptest.NewTLSServer(routes)
	prober := probe.Prober{Dial: new(net.Dialer).DialContext}

	for path, healthy := range map[string]bool{"/well": true, "/moved": true, "/sick": false, "/unknown": false} {
		if err := prober.HTTP(t.Context(), server.URL+path); (err == nil) != healthy {
			t.Errorf("%s gave %v, want healthy to be %t", path, err, healthy)
		}
	}
	address := server.Listener.Addr().String()
	if err := prober.TCP(t.Context(), address); err != nil {
		t.Errorf("an open port gave %v", err)
	}
	server.Close()
	if prober.TCP(t.Context(), address) == nil {
		t.Error("a closed port passed")
	}
}
