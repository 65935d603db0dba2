package ui_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

func TestSigningInLeadsBackToThePage(t *testing.T) {
	t.Parallel()
	v := newVisitor(t, startServer(t))
	if to := v.want(v.get("/machines?q=web"), http.StatusSeeOther).header.Get("Location"); to != "/sign-in?next=%2Fmachines%3Fq%3Dweb" {
		t.Errorf("a stranger is sent to %s", to)
	}
	v.want(v.post("/sign-in", url.Values{"name": {"admin"}, "password": {"wrong"}}), http.StatusUnauthorized, "not right")

	for next, want := range map[string]string{
		"/machines?q=web": "/machines?q=web", "/?environment=a": "/?environment=a",
		"//example.test": "/", `/\example.test`: "/", "https://example.test": "/", "/\t/example.test": "/", `/a/../\example.test`: "/",
	} {
		signedIn := v.want(v.post("/sign-in", url.Values{"name": {"admin"}, "password": {password}, "next": {next}}), http.StatusSeeOther)
		if to := signedIn.header.Get("Location"); to != want {
			t.Errorf("next=%q leads to %s, want %s", next, to, want)
		}
		if cookie := signedIn.header.Get("Set-Cookie"); !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Lax") {
			t.Errorf("the cookie is %s", cookie)
		}
	}
}

func TestSigningOutEndsTheSessionOnTheServer(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	v, copied := signIn(t, s, "admin"), newVisitor(t, s)
	base, _ := url.Parse(s.BaseURL)
	copied.client.Jar.SetCookies(base, v.client.Jar.Cookies(base))
	copied.want(copied.get("/"), http.StatusOK)
	v.want(v.post("/sign-out", nil), http.StatusSeeOther)
	copied.want(copied.get("/"), http.StatusSeeOther)
}

func TestTheSetupCodeWorksOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	code, err := s.Access.SetupCode(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	v := newVisitor(t, s)
	if strings.Contains(v.want(v.get("/sign-in"), http.StatusOK, "Set-up code").body, code) {
		t.Error("the page gives the code away")
	}
	v.want(v.post("/setup", url.Values{"code": {"guess"}, "name": {"admin"}, "password": {password}}), http.StatusForbidden)
	v.want(v.post("/setup", url.Values{"code": {code}, "name": {"admin"}, "password": {password}}), http.StatusSeeOther)
	v.want(v.get("/users"), http.StatusOK)
	v.want(v.post("/setup", url.Values{"code": {code}, "name": {"second"}, "password": {password}}), http.StatusForbidden)
}

func TestAWriteMustComeFromOurOwnPages(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindVarSet, "common", ""))
	v := signIn(t, s, "admin")
	for _, headers := range [][]string{nil, {"Origin", "https://example.test"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		v.want(v.send(http.MethodPost, "/varsets/common/delete", nil, headers...), http.StatusForbidden)
	}
	s.Do("GET /varsets/common", "").Want(http.StatusOK)
	v.want(v.send(http.MethodPost, "/varsets/common/delete", nil, "Sec-Fetch-Site", "same-origin"), http.StatusSeeOther)
	s.Do("GET /varsets/common", "").Want(http.StatusNotFound)
}
