package server_test

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/driver/oidc"
)

// claimed is a user whose ID token has these claims, whatever the scopes.
type claimed jwt.MapClaims

func (claimed) ID() string                        { return "1" }
func (claimed) Userinfo([]string) ([]byte, error) { return []byte("{}"), nil }

func (c claimed) Claims(_ []string, standard *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	c["preferred_username"] = "first"
	return jwt.MapClaims(c), json.Unmarshal(must(json.Marshal(standard)), &c)
}

// withoutGroupsScope makes a provider list only the standard scopes, and refuse any other as Entra ID does.
func withoutGroupsScope(refuseAll *atomic.Bool) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch query := r.URL.Query(); {
			case r.URL.Path == mockoidc.DiscoveryEndpoint:
				answer, settings := httptest.NewRecorder(), map[string]any{}
				next.ServeHTTP(answer, r)
				check(json.Unmarshal(answer.Body.Bytes(), &settings))
				settings["scopes_supported"] = []string{"openid", "profile", "email"}
				check(json.NewEncoder(w).Encode(settings))
			case strings.Contains(query.Get("scope"), "groups") || refuseAll.Load():
				refusal := url.Values{"state": query["state"], "error": {"access_denied"}, "error_description": {"<b>Not assigned</b>"}}
				http.Redirect(w, r, query.Get("redirect_uri")+"?"+refusal.Encode(), http.StatusFound)
			default:
				next.ServeHTTP(w, r)
			}
		})
	}
}

func TestSingleSignOnWithAProviderThatHasNoScopeForGroups(t *testing.T) {
	t.Parallel()
	var refuseAll atomic.Bool
	provider := must(mockoidc.NewServer(nil))
	check(provider.AddMiddleware(withoutGroupsScope(&refuseAll)))
	check(provider.Start(must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")), nil))
	t.Cleanup(func() { check(provider.Shutdown()) })
	s := servertest.Start(t, func(config *server.Config) {
		config.OIDCGroups = "shop=viewer"
		config.OIDC = oidc.Config{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret,
			Scopes: []string{"profile", "email", "groups"}, NameClaim: "preferred_username", GroupsClaim: "groups",
		}
	})
	signIn := func(user claimed, status int, phrase string) {
		t.Helper()
		provider.QueueUser(user)
		newBrowser(s).want(status, phrase, "GET /sso?next=/account")
	}
	signIn(claimed{"groups": []string{"shop"}, "email": "first@example.test"}, http.StatusOK, "first@example.test")
	_, secret, err := s.Access.CreateToken(access.WithActor(t.Context(), access.Actor{Name: "first"}), access.TokenRequest{Name: "test"})
	check(err)
	token := s.As(secret)

	sources := map[string]map[string]string{"src1": {"endpoint": provider.UserinfoEndpoint()}}
	signIn(claimed{"_claim_names": map[string]string{"groups": "src1"}, "_claim_sources": sources}, http.StatusForbidden, "over 200")
	signIn(claimed{"hasgroups": true}, http.StatusForbidden, "over 200")
	token.Do("GET /machines", "").Want(http.StatusOK)
	signIn(claimed{}, http.StatusForbidden, "--oidc-groups-claim")
	token.Do("GET /machines", "").Want(http.StatusForbidden)
	signIn(claimed{"groups": []string{"shop"}}, http.StatusOK, "Signed in as first")
	token.Do("GET /machines", "").Want(http.StatusOK)

	// Leaving every group, and joining one again, must not undo being disabled.
	s.Do("PUT /users/first/disabled", "").Want(http.StatusNoContent)
	signIn(claimed{"groups": []string{"other"}}, http.StatusUnauthorized, "is disabled")
	signIn(claimed{"groups": []string{"shop"}}, http.StatusUnauthorized, "is disabled")

	refuseAll.Store(true)
	newBrowser(s).want(http.StatusUnauthorized, "access_denied: &lt;b&gt;Not assigned", "GET /sso")
	newBrowser(s).want(http.StatusUnauthorized, "not started in this browser", "GET /sso/callback?error=x&error_description=Call+this+number")
}
