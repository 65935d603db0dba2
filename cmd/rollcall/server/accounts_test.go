package server_test

import (
	"encoding/csv"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/rollout"
)

func TestDisablingAUserStopsThemUntilTheyAreEnabled(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc(document.KindNodeSet, "web", "nodes: {a: {}}, rollout: {approval: required}"))
	s.Await("web", s.Begin("web").Version, rollout.Waiting)
	token, session := newUser(s, "leaver", "viewer"), newBrowser(s).signIn("leaver")
	link := resetLink(s, "leaver")
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.BaseURL+"/api/v1/nodesets/web/rollouts/1/events", nil))
	request.Header.Set("Authorization", "Bearer "+token.Token)
	stream, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	check(err)
	defer stream.Body.Close()

	s.Do("PUT /users/leaver/disabled", "").Want(http.StatusNoContent)
	if _, err := io.ReadAll(stream.Body); err != nil {
		t.Errorf("the stream did not end: %v", err)
	}
	s.Restart()
	token, session.base = s.As(token.Token), s.BaseURL
	token.Do("GET /nodesets", "").Want(http.StatusUnauthorized, "disabled")
	session.want(http.StatusOK, `action="/sign-in"`, "GET /account")
	session.want(http.StatusUnauthorized, "is disabled", "POST /sign-in", "name", "leaver", "password", password)
	session.want(http.StatusUnauthorized, "not right", "POST /sign-in", "name", "leaver", "password", "a guess")
	s.Do("PUT /users/leaver", "role: operator").Want(http.StatusOK, `"disabled":true`)

	s.Do("DELETE /users/leaver/disabled", "").Want(http.StatusNoContent)
	token.Do("GET /nodesets", "").Want(http.StatusOK)
	session.want(http.StatusOK, `action="/sign-in"`, "GET /account")
	session.want(http.StatusNotFound, "ask an admin for another", "GET "+link.RequestURI())
	session.signIn("leaver")
	s.Do("PUT /users/nobody/disabled", "").Want(http.StatusNotFound)
}

func TestTwoAdminsWhoActAgainstEachOtherLeaveOne(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	// Both are let in before either writes, as happens when they act at once.
	first := access.WithActor(t.Context(), must(s.Access.TokenActor(t.Context(), newUser(s, "first", "admin").Token)))
	second := access.WithActor(t.Context(), must(s.Access.TokenActor(t.Context(), newUser(s, "second", "admin").Token)))
	must(s.Access.SetRights(first, "second", access.Viewer, nil))
	_, demoted := s.Access.SetRights(second, "first", access.Viewer, nil)
	for _, err := range []error{demoted, s.Access.DisableUser(second, "first"), s.Access.DeleteUser(second, "first")} {
		if !fault.Is(err, fault.Forbidden) {
			t.Errorf("one who is no admin any more got %v", err)
		}
	}
	wantError(t, s.Access.DisableUser(first, "first"), "yourself")
}

func resetLink(s *servertest.Server, name string) *url.URL {
	s.T.Helper()
	return must(url.Parse(servertest.Decode[access.ResetLink](s.Do("POST /users/"+name+"/reset-link", "").Want(http.StatusCreated)).URL))
}

func (b *browser) reset(status int, phrase string, link *url.URL, fields ...string) {
	b.t.Helper()
	b.want(status, phrase, "POST /reset", append(fields, "user", link.Query().Get("user"), "code", link.Query().Get("code"))...)
}

func TestAResetLinkWorksOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	token, session, b := newUser(s, "a+b@example.test", "viewer"), newBrowser(s).signIn("a+b@example.test"), newBrowser(s)
	replaced, link := resetLink(s, "a+b@example.test"), resetLink(s, "a+b@example.test")
	b.reset(http.StatusNotFound, "was replaced", replaced, "password", "another one")
	b.want(http.StatusOK, "Choose a password", "GET "+link.RequestURI())
	b.reset(http.StatusUnprocessableEntity, "passwords differ", link, "password", "another one", "repeated", "another onw")
	b.reset(http.StatusUnprocessableEntity, "at least 8", link, "password", "short", "repeated", "short")
	b.reset(http.StatusOK, "Your password is set", link, "password", "another one", "repeated", "another one")
	b.reset(http.StatusNotFound, "has been used", link, "password", "a third one")
	session.want(http.StatusOK, `action="/sign-in"`, "GET /account")
	token.Do("GET /machines", "").Want(http.StatusOK)

	b.want(http.StatusOK, "Signed in as", "POST /sign-in", "name", "a+b@example.test", "password", "another one")
	b.want(http.StatusOK, "is changed", "POST /account/password", "current", "another one", "password", password, "repeated", password, "revoke", "on")
	token.Do("GET /machines", "").Want(http.StatusUnauthorized)
}

func TestACommandRecoversTheLastAdmin(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	newUser(s, "last", "viewer")
	s.Do("PUT /users/last/disabled", "").Want(http.StatusNoContent)
	for _, name := range []string{"last", "fresh"} {
		b, link := newBrowser(s), must(url.Parse(must(server.RecoverAdmin(t.Context(), s.Config, name)).URL))
		b.want(http.StatusUnauthorized, "not right", "POST /sign-in", "name", name, "password", "")
		b.reset(http.StatusOK, "Your password is set", link, "password", password)
		b.signIn(name).want(http.StatusOK, "recover admin", "GET /audit")
	}
}

func TestAGrantThatMatchesNothingIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	newUser(s, "x", "viewer")
	for grant, warning := range map[string]string{
		"operator:web": `did you mean \"operator:default/web\"`, "operator:default/wbe": `did you mean \"web\"`,
		"viewer:hushd": `did you mean \"hushed\"`, "secret:bd-*": "no such Secret",
	} {
		s.Do("PUT /users/x", "grants: ['"+grant+"']").Want(http.StatusOK, grant+" matches nothing", warning)
	}
	s.Do("PUT /users/x", "grants: ['operator:default/web', 'approver:hushed', 'secret:db-*', viewer]").Want(http.StatusOK)
	if body := s.Do("GET /users/x", "").Want(http.StatusOK, "run jobs, on the node set web in default", "start with db-").Body; strings.Contains(body, "warnings") {
		t.Errorf("grants that all match are warned of: %s", body)
	}
}

func TestTheAuditLogSaysWhoActedAndHow(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, name := range []string{"Rollcall", "system"} {
		s.Do("POST /users", "{name: "+name+", password: "+password+", role: admin}").Want(http.StatusUnprocessableEntity, "would pass for")
	}
	user := newUser(s, "first", "operator")
	user.Do("PUT /freeze", `reason: "=1+1"`).Want(http.StatusOK)
	s.Do("PUT /users/first", "grants: ['viewer:staging']").Want(http.StatusOK)
	b := newBrowser(s)
	b.do("POST /sign-in", "name", "First", "password", "wrong")
	b.do("POST /sign-in", "name", "a password in the wrong field", "password", "")
	b.signIn("first").do("POST /sign-out")

	var got []string
	for _, row := range must(csv.NewReader(strings.NewReader(s.Do("GET /audit.csv", "").Want(http.StatusOK).Body)).ReadAll())[1:7] {
		via, _, _ := strings.Cut(row[3], " ")
		got = append(got, strings.Join([]string{row[2], via, row[4], row[5], row[6]}, "|"))
	}
	const refused = "|from 127.0.0.1: The user name or password is not right."
	if want := []string{
		"first||sign out|first|from 127.0.0.1",
		"first||sign in|first|from 127.0.0.1",
		"(not signed in)||failed sign-in|(no such user)" + refused,
		"(not signed in)||failed sign-in|first" + refused,
		"admin|ROLLCALL_ADMIN_TOKEN|change rights|first|before: operator; after: viewer:staging",
		"first|token|freeze|the fleet|'=1+1",
	}; !slices.Equal(got, want) {
		t.Errorf("the log has\n%s", strings.Join(got, "\n"))
	}
}
