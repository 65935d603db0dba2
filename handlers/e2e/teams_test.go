package e2e

import (
	"net/http"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestARunnerFillsInAJobAndRunsItAgain(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1", "web-2")
	s.Apply(hosts.SecretYAML(),
		documenttest.YAML(document.KindPlaybook, "restart",
			`inline: "- {hosts: all, gather_facts: false, tasks: [{raw: 'echo {{ service }} {{ grace }} {{ hard }} {{ key }} > restarted'}]}"`),
		documenttest.YAML(document.KindJobTemplate, "restart", `playbook: restart, description: Restarts a service., maxMachines: 1, parameters: [
			{name: service, type: choice, choices: [nginx, shop], required: true}, {name: grace, type: integer, default: 5, min: 0, max: 600},
			{name: hard, type: boolean}, {name: reason, description: For the record.}, {name: key, type: password}]`),
		documenttest.YAML(document.KindNodeSet, "web", "jobTemplates: [restart], nodes: "+hosts.NodesYAML()))
	s.RollOut("web", rollout.Succeeded)
	s.Do("POST /users", `{"name": "oncall", "password": "`+password+`", "grants": ["runner:default/web"]}`).Want(http.StatusCreated)

	p := signIn(t, s, "oncall")
	p.follow("Jobs")
	p.audit()
	p.press("Run restart on default/web")
	p.choose("service", "shop")
	p.sees(p.front(), "at most 1 machine")
	p.fill("grace", "30")
	p.click(p.field("hard"))
	p.fill("reason", "<b>It hangs</b>")
	p.fill("key", "not-a-real-key")
	p.fill("Machines", "web-2")
	p.sees(p.front(), "live revision")
	p.audit()
	p.press("Run job")
	p.sees(p.panel("Parameters"), "shop", "<b>It hangs</b>", document.Mask)
	p.reads("Succeeded")
	if got := hosts.Read("web-1", "restarted") + hosts.Read("web-2", "restarted"); got != "shop 30 True not-a-real-key\n" {
		t.Errorf("the hosts have %q", got)
	}

	p.press("Run again")
	for label, want := range map[string]string{"service": "shop", "grace": "30", "reason": "<b>It hangs</b>", "key": "", "Machines": "web-2"} {
		p.must(expect.Locator(p.field(label)).ToHaveValue(want))
	}
	p.must(expect.Locator(p.field("hard")).ToBeChecked())
	p.sees(within(p.front(), "button", "Run job"))
}

func TestPromotingFromTheChainsPage(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	app := func(release string) string {
		return documenttest.YAML(document.KindVarSet, "app", "vars: {release: "+release+"}")
	}
	const shared = "template: {varsFrom: [{varSet: app}]}, nodes: {web-1: {}}"
	s.Apply(app("one"), documenttest.YAML(document.KindNodeSet, "web", shared), documenttest.YAML(document.KindNodeSet, "web, environment: production", shared))
	s.Do("POST /nodesets/web/baseline?environment=production", "").Want(http.StatusOK)
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/edit?environment=production")
	p.click(p.page.Locator("summary", playwright.PageLocatorOptions{HasText: "Promotion"}))
	p.fill("Promoted from", "default/web")
	p.press("Save")
	p.sees(p.panel("Promotion from default/web"))

	s.Apply(app("two"))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(app("three"))
	p.follow("Promotions")
	p.sees(p.panel("default/web → production/web"), "Ready since", "Not proved yet: version 3")
	p.audit()
	p.press("Promote")
	p.sees(p.front(), "version 1", "version 2", `+ "two"`)
	p.audit()
	p.press("Promote")
	p.sees(p.panel("Waiting to be rolled out"), `+ "two"`)
	p.sees(p.panel("Promotion from default/web"), "Waiting upstream", "has not been rolled out")
	p.audit()
}
