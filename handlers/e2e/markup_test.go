package e2e

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	// It closes whatever it may be inside, and then opens an element that no page has.
	const markup = `x"'></textarea></title><marquee>`
	quoted, hosts, s := strconv.Quote(markup), sshtest.Start(t, "a"), startServer(t)
	hosts.Write("a", "output", markup)
	playbook := "- {hosts: a, gather_facts: false, tasks: [{name: " + quoted + ", raw: 'until [ -e go ]; do sleep 0.1; done; cat output; exit 1'}]}"
	s.Apply(hosts.SecretYAML(),
		documenttest.YAML(document.KindPlaybook, "site", "inline: "+strconv.Quote(playbook)),
		documenttest.YAML(document.KindGroup, quoted, "vars: {"+quoted+": "+quoted+"}"),
		documenttest.YAML(document.KindNodeSet, "web", "playbooks: [site], template: {groups: ["+quoted+"]}, nodes: "+hosts.NodesYAML()),
		documenttest.YAML(document.KindNodeSet, "odd", "nodes: {"+quoted+": {labels: {"+quoted+": "+quoted+"}, vars: {v: "+quoted+"}}}"))
	s.Do("POST /tokens", "name: "+quoted).Want(http.StatusCreated)
	s.Do("PUT /machines/"+url.PathEscape(markup)+"/hold", "reason: "+quoted).Want(http.StatusNoContent)

	p := signIn(t, s, "admin")
	showsItAsText := func(path string) {
		t.Helper()
		servertest.Eventually(t, path+" to show the markup", func() bool {
			return strings.Contains(p.evaluate(`document.documentElement.textContent + [...document.querySelectorAll("input")].map(i => i.value)`), "<marquee>")
		})
		if count := p.evaluate(`String(document.querySelectorAll("marquee").length)`); count != "0" {
			t.Errorf("%s has %s elements that came from text", path, count)
		}
	}
	s.Begin("web")
	p.open("/nodesets/web/rollouts/1")
	hosts.Write("a", "go", "")
	s.Await("web", 1, rollout.Failed)
	showsItAsText("the live log")
	for _, path := range []string{
		"/nodesets/web/rollouts/1", "/machines", "/machines?q=" + url.QueryEscape("<marquee>"), "/machines/a", "/machines/" + url.PathEscape(markup),
		"/groups", "/groups/" + url.PathEscape(markup), "/nodesets/odd", "/nodesets/odd/edit", "/nodesets/odd/edit?view=yaml",
		"/nodesets/odd/inventory", "/nodesets/odd/versions/1", "/playbooks/site", "/changes", "/audit", "/account",
	} {
		p.open(path)
		showsItAsText(path)
	}
}
