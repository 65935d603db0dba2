package ui_test

import (
	"cmp"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
)

const password = "not-a-real-password"

// visitor is as much of a browser as is needed to check statuses, headers and sizes.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
}

type answer struct {
	status int
	header http.Header
	body   string
}

func startServer(t *testing.T) *servertest.Server {
	t.Helper()
	return servertest.Start(t, func(config *server.Config) { config.AdminPassword = password })
}

func newVisitor(t *testing.T, s *servertest.Server) *visitor {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{t, s.BaseURL, &http.Client{Jar: jar, CheckRedirect: stay}}
}

func signIn(t *testing.T, s *servertest.Server, name string) *visitor {
	t.Helper()
	v := newVisitor(t, s)
	v.want(v.post("/sign-in", url.Values{"name": {name}, "password": {password}}), http.StatusSeeOther)
	return v
}

// send takes headers as names and values in turn.
func (v *visitor) send(method, path string, form url.Values, headers ...string) answer {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}

func (v *visitor) get(path string) answer {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil)
}

func (v *visitor) post(path string, form url.Values) answer {
	v.t.Helper()
	return v.send(http.MethodPost, path, form, "Origin", v.base)
}

func (v *visitor) want(got answer, status int, texts ...string) answer {
	v.t.Helper()
	_, content, _ := strings.Cut(got.body, "<main")
	if got.status != status {
		v.t.Fatalf("got status %d, want %d: %.1500s", got.status, status, cmp.Or(content, got.body))
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(got.body), text) {
			v.t.Errorf("no %q in %.3000s", text, cmp.Or(content, got.body))
		}
	}
	return got
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"|(?s)<textarea id="text" name="(text)"[^>]*>\n(.*?)</textarea>`)

// fields returns what a page's hidden inputs and YAML editor would submit.
func (a answer) fields() url.Values {
	fields := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(a.body, -1) {
		fields.Set(field[1]+field[3], html.UnescapeString(field[2]+field[4]))
	}
	return fields
}
