package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

func scopedFleet(t *testing.T) *servertest.Server {
	s := servertest.Start(t)
	s.Apply(
		doc(document.KindVarSet, "common", ""), doc(document.KindVarSet, "own", ""), doc(document.KindGroup, "eu", ""),
		doc(document.KindSecret, "web-key", "values: {a: first}"), doc(document.KindSecret, "db-key", "values: {a: second}"),
		doc(document.KindPlaybook, "vaulted", "inline: '- hosts: all', vaultSecret: db-key"),
		doc(document.KindNodeSet, "web", "template: {varsFrom: [{varSet: common}, {varSet: own}, {secret: web-key}]}, nodes: {web-1: {}}"),
		doc(document.KindNodeSet, "hush", "template: {varsFrom: [{varSet: common}]}, nodes: {hush-1: {}}"),
		doc(document.KindNodeSet, "hush, environment: hushed", "nodes: {hush-2: {}}"))
	return s
}

func TestAChangeNeedsRightsOverAllThatItReaches(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	narrow, wide := newUser(s, "narrow", "operator:default/web"), newUser(s, "wide", "operator:default secret:db-*")
	onlooker := newUser(s, "onlooker", "viewer:default operator:default/web")
	web := func(spec string) string { return doc(document.KindNodeSet, "web", spec) }
	for _, test := range []struct {
		who                    *servertest.Client
		request, body, refusal string
	}{
		{narrow, "POST /apply", doc(document.KindVarSet, "own", "vars: {a: 1}"), ""},
		{narrow, "POST /apply", doc(document.KindVarSet, "common", "vars: {a: 1}"), "on NodeSet hush"},
		{wide, "POST /apply", doc(document.KindVarSet, "common", "vars: {a: 1}"), ""},
		{narrow, "POST /apply", doc(document.KindGroup, "eu", "vars: {a: 1}"), "on Group eu"},
		{narrow, "POST /apply", doc(document.KindNodeSet, "other", ""), "on NodeSet other"},
		{wide, "POST /apply", doc(document.KindNodeSet, "web, environment: hushed", ""), "on NodeSet web in hushed"},
		{narrow, "POST /apply", web("sees: [hush]"), "on NodeSet hush"},
		{onlooker, "POST /apply", web("sees: [hush]"), "operator on NodeSet hush"},

		{narrow, "PUT /nodesets/web/nodes/web-1", "varsFrom: [{secret: web-key}]", ""},
		{narrow, "PUT /nodesets/web/nodes/web-1", "varsFrom: [{secret: db-key}]", "secret:db-key"},
		{narrow, "PUT /nodesets/web/nodes/web-1", "ssh: {keySecret: not-there-yet}", "secret:not-there-yet"},
		{narrow, "POST /apply", web("playbooks: [vaulted]"), "secret:db-key"},
		{narrow, "POST /nodesets/web/runs", "playbook: vaulted", "secret:db-key"},
		{narrow, "POST /apply", doc(document.KindPlaybook, "vaulted", "inline: '- hosts: db', vaultSecret: db-key"), "secret:db-key"},
		{narrow, "POST /plan", doc(document.KindSecret, "web-key", "values: {a: guess}"), "secret:web-key"},
		{wide, "PUT /nodesets/web/nodes/web-1", "varsFrom: [{secret: db-key}]", ""},
		{wide, "POST /apply", doc(document.KindSecret, "db-key", "values: {a: third}"), ""},
		{wide, "GET /secrets/db-key?reveal=true", "", "role admin"},
	} {
		answer := test.who.Do(test.request, test.body)
		if test.refusal == "" {
			answer.Want(http.StatusOK)
		} else {
			answer.Want(http.StatusForbidden, test.refusal)
		}
	}
}

func TestListsHoldOnlyWhatOneMayRead(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	viewer := newUser(s, "narrow", "viewer:default/web")
	for path, want := range map[string]string{
		"/nodesets": `"total":1`, "/machines": "web-1", "/machines?q=set:hush": `"total":0`, "/machines?environment=hushed": `"total":0`,
		"/nodesets?environment=hushed": `"total":0`, "/groups": `"eu"`, "/environments": "default", "/varsets/common/used-by": `"web"`,
	} {
		if body := viewer.Do("GET "+path, "").Want(http.StatusOK, want).Body; strings.Contains(body, "hush") {
			t.Errorf("%s shows too much: %s", path, body)
		}
	}
	for _, path := range []string{"/inventory", "/nodesets/hush", "/machines/hush-1/vars", "/groups/eu?environment=hushed"} {
		viewer.Do("GET "+path, "").Want(http.StatusForbidden)
	}
}

func TestTokensHaveAScopeAnExpiryAndALastUse(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	owner := newUser(s, "owner", "operator")
	create := func(who *servertest.Client, request string) (access.Token, *servertest.Client) {
		made := servertest.Decode[struct {
			access.Token
			Secret string `json:"token"`
		}](who.Do("POST /tokens", request).Want(http.StatusCreated))
		return made.Token, s.As(made.Secret)
	}
	_, scoped := create(owner, "{name: a, scope: ['admin:default/web']}")
	scoped.Do("PUT /nodesets/web/nodes/web-1", "{}").Want(http.StatusOK)
	scoped.Do("GET /nodesets/hush", "").Want(http.StatusForbidden, "wider scope")
	scoped.Do("GET /nodesets/web/inventory?reveal=true", "").Want(http.StatusForbidden)
	scoped.Do("POST /tokens", "{name: wider}").Want(http.StatusForbidden)
	owner.Do("POST /tokens", "{name: a, scope: [root]}").Want(http.StatusUnprocessableEntity, "starts with no role")

	short, client := create(owner, "{name: short, expiresInDays: 1}")
	if child, _ := create(client, "{name: child, expiresInDays: 99}"); time.Until(short.ExpiresAt).Round(time.Hour) != 24*time.Hour || child.ExpiresAt.After(short.ExpiresAt) {
		t.Errorf("a day's token expires at %v, and one made with it at %v", short.ExpiresAt, child.ExpiresAt)
	}
	servertest.Eventually(t, "the use to be recorded", func() bool {
		for _, token := range servertest.Get[paging.Page[access.Token]](client, "/tokens").Items {
			if token.Name == "child" && !token.LastUsedAt.IsZero() {
				t.Error("a token that was never used has a last use")
			} else if token.Name == "short" && token.LastUsedAt.IsZero() {
				return false
			}
		}
		return true
	})
	client.Do("DELETE /tokens/"+short.ID, "").Want(http.StatusNoContent)
	client.Do("GET /machines", "").Want(http.StatusUnauthorized)
}

func TestOnlyAnApproverEndsTheNeedForApproval(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	guarded := func(name, nodes string) string {
		return doc(document.KindNodeSet, name, "nodes: {"+nodes+"}, rollout: {approval: required}")
	}
	open := func(name, nodes string) string { return doc(document.KindNodeSet, name, "nodes: {"+nodes+"}") }
	s.Apply(guarded("web", "a: {}, b: {}, c: {}, d: {}"))
	operator, both := newUser(s, "operator", "operator"), newUser(s, "both", "operator approver:default/web")
	for _, step := range []struct {
		name          string
		who           *servertest.Client
		request, body string
		status        int
	}{
		{"drop the rule", operator, "POST /apply", open("web", "a: {}, b: {}, c: {}, d: {}"), http.StatusForbidden},
		{"delete the set", operator, "DELETE /nodesets/web", "", http.StatusForbidden},
		{"move to a set without it", operator, "POST /apply", guarded("web", "a: {}, b: {}, c: {}") + open("other", "d: {}"), http.StatusForbidden},
		{"move to a set with it", operator, "POST /apply", guarded("web", "a: {}, b: {}, c: {}") + guarded("db", "d: {}"), http.StatusOK},
		{"retire a machine", operator, "DELETE /nodesets/web/nodes/c", "", http.StatusNoContent},
		{"take that into a set without it", operator, "POST /apply", open("other", "c: {}"), http.StatusForbidden},
		{"add a set without it", operator, "POST /apply", open("other", "e: {}"), http.StatusOK},
		{"drop another set's rule", both, "POST /apply", open("db", "d: {}"), http.StatusForbidden},
		{"drop the rule as its approver", both, "POST /apply", open("web", "a: {}, b: {}"), http.StatusOK},
	} {
		t.Log(step.name)
		if answer := step.who.Do(step.request, step.body).Want(step.status); step.status == http.StatusForbidden {
			answer.Want(step.status, "need approval", "the role approver on NodeSet")
		}
	}
}

func TestRemovingAUserEndsTheirSessionsAndStreams(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc(document.KindNodeSet, "web", "nodes: {a: {}}, rollout: {approval: required}"))
	s.Await("web", s.Begin("web").Version, rollout.Waiting)
	for _, end := range []struct {
		name, request, body string
		status              int
	}{
		{"removed", "DELETE /users/removed", "", http.StatusUnauthorized},
		{"demoted", "PUT /users/demoted", "grants: ['viewer:staging']", http.StatusForbidden},
	} {
		user := newUser(s, end.name, "viewer")
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.BaseURL+"/api/v1/nodesets/web/rollouts/1/events", nil))
		request.Header.Set("Authorization", "Bearer "+user.Token)
		stream, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
		check(err)
		s.Do(end.request, end.body)
		if events, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(events), "waiting") {
			t.Errorf("%s: the stream gave %q and %v", end.name, events, err)
		}
		stream.Body.Close()
		user.Do("GET /nodesets/web", "").Want(end.status)
	}
	session := newBrowser(s).signIn("demoted")
	s.Do("DELETE /users/demoted", "").Want(http.StatusNoContent)
	session.want(http.StatusOK, `action="/setup"`, "GET /account")
	s.Do("GET /audit?q=change+RIGHTS&actor=admin&since=2020-01-01T00:00:00Z", "").Want(http.StatusOK, `"total":1`, "viewer:staging")
}
