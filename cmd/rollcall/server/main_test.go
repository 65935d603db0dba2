package server_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/ansible"
)

const password = "correct horse"

var doc = documenttest.YAML

func TestMain(m *testing.M) {
	ansible.Supervise()
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, want %q", err, phrase)
	}
}

func onSQLite(config *server.Config) { config.Database = "" }

func rawPlaybook(name, command string) string {
	return doc(document.KindPlaybook, name, "inline: "+strconv.Quote("- {hosts: all, gather_facts: false, tasks: [{raw: "+strconv.Quote(command)+"}]}"))
}

// newUser adds a user with grants, and returns a client with a token of theirs.
func newUser(s *servertest.Server, name, grants string) *servertest.Client {
	s.T.Helper()
	s.Do("POST /users", `{name: `+name+`, password: `+password+`, grants: ["`+strings.ReplaceAll(grants, " ", `", "`)+`"]}`).Want(http.StatusCreated)
	_, token, err := s.Access.CreateToken(access.WithActor(s.T.Context(), access.Actor{Name: name}), access.TokenRequest{Name: "test"})
	check(err)
	return s.As(token)
}

// browser keeps cookies and follows redirects, but runs no scripts.
type browser struct {
	http.Client
	t    testing.TB
	base string
}

func newBrowser(s *servertest.Server) *browser {
	return &browser{Client: http.Client{Jar: must(cookiejar.New(nil))}, t: s.T, base: s.BaseURL}
}

// do sends a request such as "GET /users", with the names and values of a form in turn.
func (b *browser) do(request string, fields ...string) (int, string) {
	method, path, _ := strings.Cut(request, " ")
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	sent := must(http.NewRequestWithContext(b.t.Context(), method, b.base+path, strings.NewReader(form.Encode())))
	sent.Header = http.Header{"Origin": {b.base}, "Content-Type": {"application/x-www-form-urlencoded"}}
	answer, err := b.Do(sent)
	check(err)
	defer answer.Body.Close()
	return answer.StatusCode, string(must(io.ReadAll(answer.Body)))
}

func (b *browser) want(status int, phrase, request string, fields ...string) {
	b.t.Helper()
	if got, page := b.do(request, fields...); got != status || !strings.Contains(page, phrase) {
		_, content, _ := strings.Cut(page, "<main")
		b.t.Errorf("%s answered %d, want %d with %q: %.1500s", request, got, status, phrase, content)
	}
}

func (b *browser) signIn(name string) *browser {
	b.t.Helper()
	b.want(http.StatusOK, "Signed in as "+name, "POST /sign-in", "name", name, "password", password, "next", "/account")
	return b
}
