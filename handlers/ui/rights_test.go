package ui_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

// change matches what leads to a change, or makes one. Anyone may use /account, and preview an /import.
var change = regexp.MustCompile(`href="/new/[^"]*|href="[^"]*/edit\b|hx-target="#dialog"|hx-post="/(?:[^ai]|imagestreams|applications)[^"]*|name="machine" value="[^"]*" aria-label|Confirm import`)

// startSharedFleet starts a server with the node sets web and db, which share a network.
func startSharedFleet(t *testing.T) *servertest.Server {
	t.Helper()
	s := startServer(t)
	s.Apply(
		documenttest.YAML(document.KindSecret, "db", "values: {password: not-a-real-one}"),
		documenttest.YAML(document.KindNetwork, "lan", "subnets: [{name: main, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.49}]}]"),
		documenttest.YAML(document.KindNodeSet, "web", "template: {networks: [{name: lan}]}, nodes: {web-1: {}}"),
		documenttest.YAML(document.KindNodeSet, "db", "template: {networks: [{name: lan}]}, nodes: {db-1: {}}"),
	)
	s.RollOut("web", rollout.Succeeded)
	return s
}

// signInWith returns a new user who has grants, and no role.
func signInWith(t *testing.T, s *servertest.Server, name string, grants ...string) *visitor {
	t.Helper()
	form := url.Values{"name": {name}, "password": {password}, "grants": {strings.Join(grants, " ")}}
	admin := signIn(t, s, "admin")
	admin.want(admin.post("/users", form), http.StatusSeeOther)
	return signIn(t, s, name)
}

func TestAViewerIsOfferedNothingAndCanChangeNothing(t *testing.T) {
	t.Parallel()
	s := startSharedFleet(t)
	for i, grant := range []string{"viewer", "viewer:default/web", "viewer:staging"} {
		v := signInWith(t, s, fmt.Sprint("guest-", i), grant)
		v.crawl(func(path string, page answer) {
			if offers := change.FindAllString(page.body, -1); page.status != http.StatusOK || offers != nil {
				t.Errorf("for %s, %s answers %d and offers %q", grant, path, page.status, offers)
			}
		})
		v.want(v.post("/nodesets/web/delete", nil), http.StatusForbidden)
		v.want(v.post("/selection/roll-out", url.Values{"machine": {"web-1"}}), http.StatusForbidden)
		v.want(v.get("/audit"), http.StatusForbidden)
	}
}

func TestAnOperatorIsOfferedWhatTheirGrantsAllow(t *testing.T) {
	t.Parallel()
	s := startSharedFleet(t)
	ofWeb, withSecret := signInWith(t, s, "of-web", "viewer", "operator:default/web"), signInWith(t, s, "with-secret", "operator", "secret:db")
	for _, test := range []struct{ path, offer string }{
		{"/machines", "Select db-1"}, {"/secrets", "/new/secrets"}, {"/secrets/db", "/secrets/db/edit"},
		{"/secrets/db", "/secrets/db/delete"}, {"/secrets/db/edit", ">Save<"},
	} {
		withSecret.want(withSecret.get(test.path), http.StatusOK, test.offer)
		if strings.Contains(ofWeb.want(ofWeb.get(test.path), http.StatusOK).body, test.offer) {
			t.Errorf("%s has %q for an operator of web", test.path, test.offer)
		}
	}
	ofWeb.want(ofWeb.get("/machines"), http.StatusOK, "Select web-1")
}

func TestASearchFindsOnlyWhatItsReaderMaySee(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(
		documenttest.YAML(document.KindNodeSet, "web", "nodes: {web-1: {groups: [zz_open], vars: {zz_port: 1}}}"),
		documenttest.YAML(document.KindNodeSet, "db", "nodes: {db-1: {hostName: zz.example.test, groups: [zz_hidden], vars: {zz_port: 1, zz_quota: 1}}}"),
	)
	guest, admin := signInWith(t, s, "of-web", "viewer:default/web"), signIn(t, s, "admin")
	signInWith(t, s, "zz-person", "viewer")
	page := guest.want(guest.get("/search?q=zz"), http.StatusOK, "zz_open", "zz_port", "variable in web")
	for _, hidden := range []string{"zz.example.test", "zz_hidden", "zz_quota", "zz-person", "in db"} {
		admin.want(admin.get("/search?q=zz"), http.StatusOK, hidden)
		if strings.Contains(page.body, hidden) {
			t.Errorf("a viewer of web finds %s", hidden)
		}
	}
}
