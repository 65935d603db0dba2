package vault_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/driver/vault"
	"rollcall/domain/outbound"
)

// Only Vault's paid edition has namespaces, so this looks at the request. The server's tests use a real Vault.
func TestARequestHasItsNamespaceAndNothingOfTheServers(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "the server's")
	t.Setenv("VAULT_NAMESPACE", "the server's")
	t.Setenv("VAULT_HEADERS", `{"X-Own": "the server's"}`)
	requests := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		http.Error(w, "an internal page", http.StatusTeapot)
	}))
	defer server.Close()
	for written, want := range map[string]string{"": "", "admin/shop/": "admin/shop"} {
		_, _, err := vault.Reader{}.Read(t.Context(), document.Vault{URL: server.URL, Namespace: written, Path: "db"}, map[string]string{"roleID": "r"})
		if err == nil || strings.Contains(err.Error(), "internal page") {
			t.Errorf("got %v, want an error that quotes nothing", err)
		}
		if header := (<-requests).Header; header.Get("X-Vault-Namespace") != want || header.Get("X-Vault-Token")+header.Get("X-Own") != "" {
			t.Errorf("the headers are %v", header)
		}
	}

	guard, err := outbound.Allowing([]string{"vault.example.test"})
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = vault.Reader{Guard: guard}.Read(t.Context(), document.Vault{URL: server.URL, Path: "db"}, map[string]string{"token": "t"})
	if err == nil || !strings.Contains(err.Error(), "allow list") || len(requests) > 0 {
		t.Errorf("got %v, want the guard's refusal", err)
	}
}
