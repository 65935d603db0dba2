package server_test

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
	"rollcall/handlers/api"
)

// The callers. Those who may change things may use every Secret, which is tested apart.
var callerGrants = map[string]string{
	"viewer": "viewer", "runner": "runner", "approver": "approver", "operator": "operator secret:*", "outsider": "admin:elsewhere secret:*", "root": "admin",
}

// admitted gives the callers for each heading of routes.txt.
var admitted = map[string]string{
	"anyone": "none viewer runner approver operator outsider root", "nobody": "", "any role": "viewer runner approver operator outsider root",
	"viewer": "viewer runner approver operator root", "operator in any scope": "operator outsider root", "operator": "operator root",
	"runner": "runner operator root", "approver": "approver root", "admin": "root",
}

type rule struct {
	route, body, prepare string
	admits               []string
	kind                 document.Kind
}

func readRules() (rules []rule) {
	var admits []string
	for line := range strings.Lines(string(must(os.ReadFile("testdata/routes.txt")))) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			admits = strings.Fields(admitted[strings.Trim(line, "[]")])
			continue
		}
		for _, kind := range document.Kinds() {
			group := map[bool]string{false: "SHARED", true: "SCOPED"}[kind.InEnvironment()]
			expanded := strings.NewReplacer("KINDS", kind.Plural(), group, kind.Plural()).Replace(line)
			once := kind == document.KindNodeSet && line != "" && !strings.Contains(line, "SHARED")
			if parts := strings.Split(expanded+"||", "|"); (once || expanded != line) && line[0] != '#' {
				rules = append(rules, rule{strings.TrimSpace(parts[0]), strings.TrimSpace(parts[1]), strings.TrimSpace(parts[2]), admits, kind})
			}
		}
	}
	return rules
}

func routesOf(s *servertest.Server) (routes []string) {
	check(chi.Walk(s.Routes(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, method+" "+pattern)
		return nil
	}))
	return routes
}

// fill gives a pattern the names of the test's fleet.
var fill = strings.NewReplacer("{version}", "1", "{action}", "hold", "{file}", "meta-data",
	"{name}", "x", "{node}", "x", "{tag}", "x", "{id}", "1", "{profile}", "x", "{template}", "x", "*", "x").Replace

func documentNamed(kind document.Kind, name string) string {
	return doc(kind, name, map[document.Kind]string{
		document.KindNodeSet: "nodes: {" + name + ": {}}, rollout: {after: [gate]}", document.KindPlaybook: "inline: '- hosts: all'",
		document.KindRepository:  "git: {url: 'https://git.example.test/x'}, sets: [{environment: elsewhere, paths: [hosts]}]",
		document.KindJobTemplate: "playbook: templated",
	}[kind])
}

// caller has a session and a token, or neither.
type caller struct {
	*browser
	token string
}

var hiddenField = regexp.MustCompile(`type="hidden" name="([^"]+)" value="([^"]*)"`)

// call returns an answer's status and, unless it is a stream, its body.
func (c caller) call(request, body string) (int, string) {
	method, path, _ := strings.Cut(request, " ")
	if method == http.MethodGet && body != "" {
		path, body = path+"?"+body, ""
	}
	sent := must(http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body)))
	sent.Header = http.Header{"Origin": {c.base}, "Content-Type": {"application/x-www-form-urlencoded"}, "Authorization": {"Bearer " + c.token}, "Hx-Request": {"true"}}
	answer, err := c.Do(sent)
	check(err)
	defer answer.Body.Close()
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/event-stream") {
		return answer.StatusCode, ""
	}
	return answer.StatusCode, string(must(io.ReadAll(answer.Body)))
}

func (r rule) bodyFor(admin caller) string {
	encode := url.QueryEscape
	if strings.Contains(r.route, api.Prefix) {
		encode = strings.Clone
	}
	body := strings.NewReplacer("DOCUMENT", encode(documentNamed(r.kind, "x")), "NEW", encode(documentNamed(r.kind, "new"))).Replace(r.body)
	if r.prepare != "" {
		_, page := admin.call(r.prepare, body)
		for _, field := range hiddenField.FindAllStringSubmatch(page, -1) {
			if field[1] != "as-form" {
				body += "&" + field[1] + "=" + url.QueryEscape(html.UnescapeString(field[2]))
			}
		}
	}
	return body
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	s, rules := servertest.Start(t), readRules()
	routes := routesOf(s)
	for _, route := range routes {
		if !slices.ContainsFunc(rules, func(r rule) bool { return r.route == route }) {
			t.Errorf("%s has no rule; add it to testdata/routes.txt", route)
		}
	}
	fleet := documentNamed(document.KindPlaybook, "templated") // not x, which must stay free to be deleted
	for _, kind := range document.Kinds() {
		fleet += documentNamed(kind, "x")
	}
	// The gate is never approved, so that rollouts of x are always under way.
	s.Apply(fleet, doc(document.KindNodeSet, "gate", "nodes: {gate: {}}, rollout: {approval: required}"))
	s.Begin("gate")
	s.Await("x", s.Begin("x").Version, rollout.Waiting)
	newUser(s, "x", "viewer")
	callers := map[string]caller{"none": {browser: newBrowser(s)}}
	for name, grants := range callerGrants {
		token := newUser(s, name, grants).Token
		callers[name] = caller{newBrowser(s).signIn(name), token}
	}

	for _, r := range rules {
		if !slices.Contains(routes, r.route) {
			t.Errorf("there is a rule for %s, but no such route", r.route)
			continue
		}
		// Those who are refused go first, while there is still something to refuse.
		body, names := r.bodyFor(callers["root"]), slices.Sorted(maps.Keys(callers))
		for _, name := range append(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(r.admits, name) }), r.admits...) {
			c := callers[name]
			if strings.HasPrefix(r.route, "POST /sign-") {
				c.browser = newBrowser(s)
			}
			status, answer := c.call(fill(r.route), body)
			// A preview shows its refusal in a page that is otherwise fine.
			refused := status == http.StatusUnauthorized || status == http.StatusForbidden || strings.Contains(answer, "This needs the")
			if refused == slices.Contains(r.admits, name) || status >= http.StatusInternalServerError {
				t.Errorf("%s answered %s with %d, but admits only %v: %.300s", r.route, name, status, r.admits, answer)
			}
		}
		if !strings.HasPrefix(r.route, "GET") {
			s.Apply(fleet)
		}
	}
}
