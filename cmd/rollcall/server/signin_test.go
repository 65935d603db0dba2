package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/oidc"
)

func TestSingleSignOnMapsGroupsToRoles(t *testing.T) {
	t.Parallel()
	provider := must(mockoidc.Run())
	t.Cleanup(func() { check(provider.Shutdown()) })
	s := servertest.Start(t, func(config *server.Config) {
		config.OIDCGroups = "cn=platform,ou=groups=admin; shop=viewer,operator:staging"
		config.OIDC = oidc.Config{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret,
			Scopes: []string{"profile", "groups"}, NameClaim: "preferred_username", GroupsClaim: "groups",
		}
	})
	newBrowser(s).want(http.StatusOK, "Use single sign-on", "GET /sign-in")
	newUser(s, "local", "admin")
	signIn := func(subject, name, groups string, status int, phrase string) *browser {
		t.Helper()
		provider.QueueUser(&mockoidc.MockUser{Subject: subject, PreferredUsername: name, Groups: strings.Fields(groups)})
		b := newBrowser(s)
		b.want(status, phrase, "GET /sso?next=/account")
		return b
	}

	session := signIn("1", "First", "cn=platform,ou=groups other", http.StatusOK, "Signed in as first")
	session.want(http.StatusOK, "from their groups", "GET /users")
	newBrowser(s).signIn("local").want(http.StatusOK, "Change password", "GET /account")
	if _, page := session.do("GET /account"); strings.Contains(page, "Change password") {
		t.Error("someone without a password is offered to change it")
	}
	signIn("1", "first", "shop", http.StatusOK, "Signed in as first")
	session.want(http.StatusForbidden, "role admin", "GET /users")
	s.Do("GET /users", "").Want(http.StatusOK, `"grants":["viewer","operator:staging"]`)
	s.Do("PUT /users/first", "role: admin").Want(http.StatusConflict, "come from their groups")
	newBrowser(s).want(http.StatusUnauthorized, "not right", "POST /sign-in", "name", "first", "password", "")

	signIn("2", "first", "shop", http.StatusConflict, "someone else")
	signIn("3", "local", "shop", http.StatusConflict, "someone else")
	signIn("4", "", "shop", http.StatusForbidden, "--oidc-name-claim")
	signIn("1", "first", "other", http.StatusForbidden, "None of your groups")
	session.want(http.StatusOK, "Use single sign-on", "GET /account")

	// An answer that was meant for another browser signs nobody in.
	asker, callback := newBrowser(s), ""
	asker.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path != "/sso/callback" {
			return nil
		}
		callback = next.URL.RequestURI()
		return http.ErrUseLastResponse
	}
	asker.do("GET /sso")
	newBrowser(s).want(http.StatusUnauthorized, "not started in this browser", "GET "+callback)
}

func TestFailedSignInsAreRateLimited(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	newUser(s, "first", "viewer")
	newUser(s, "second", "viewer")
	b, failures := newBrowser(s), 0
	for ; failures < 40; failures++ {
		if status, _ := b.do("POST /sign-in", "name", "First", "password", "wrong"); status == http.StatusTooManyRequests {
			break
		}
	}
	if failures < 10 || failures == 40 { // a slow machine earns a few more
		t.Errorf("%d failures were allowed, want 10", failures)
	}
	b.signIn("second")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewUnstartedServer(nil) // of a certificate, and a client that trusts it
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	certificate, file := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "tls.pem")
	check(os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})...), 0o600))
	s := servertest.Start(t, func(config *server.Config) {
		config.TLSCertificate, config.TLSKey, config.AdminPassword = file, file, password
	})

	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.BaseURL+"/sign-in", strings.NewReader("name=admin&password="+password)))
	request.Header = http.Header{"Origin": {s.BaseURL}, "Content-Type": {"application/x-www-form-urlencoded"}}
	answer, err := lender.Client().Transport.RoundTrip(request)
	check(err)
	defer answer.Body.Close()
	policy := answer.Header.Get("Content-Security-Policy")
	if cookies := answer.Cookies(); answer.ProtoMajor != 2 || len(cookies) != 1 || !cookies[0].Secure || !cookies[0].HttpOnly ||
		answer.Header.Get("Strict-Transport-Security") == "" || !strings.Contains(policy, "default-src 'self'") || strings.Contains(policy, "unsafe") {
		t.Errorf("got %s %s with %v", answer.Proto, answer.Status, answer.Header)
	}
}

func TestTheAdminPageSaysWhetherAnsibleIsContained(t *testing.T) {
	t.Parallel()
	for uncontained, phrase := range map[bool]string{false: "Contained: a run sees only", true: "Ansible is not contained."} {
		s := servertest.Start(t, func(config *server.Config) { config.Uncontained, config.AdminPassword = uncontained, password })
		newBrowser(s).signIn("admin").want(http.StatusOK, phrase, "GET /server")
	}
}
