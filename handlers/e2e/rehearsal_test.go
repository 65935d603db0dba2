package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

const greetingPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - name: Greet
      lineinfile: {path: motd, regexp: ^greeting, line: "greeting {{ greeting }} from {{ inventory_hostname }}"}
`

func TestEditRehearseApproveRollOutAndCompare(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1", "web-2")
	addUser(s, "second", "approver")
	for _, host := range hosts.Hosts() {
		hosts.Write(host.Name, "motd", "greeting hello from "+host.Name+"\n")
	}
	s.Apply(hosts.SecretYAML(), documenttest.YAML(document.KindPlaybook, "site", "inline: "+strconv.Quote(greetingPlaybook)),
		documenttest.YAML(document.KindNodeSet, "web",
			"template: {vars: {greeting: hello}}, playbooks: [site], rollout: {rehearse: required, approval: required, batchSize: 1}, nodes: "+hosts.NodesYAML()))
	s.Do("POST /nodesets/web/baseline", "").Want(http.StatusOK)

	author := signIn(t, s, "admin")
	author.open("/nodesets/web/edit")
	author.fill("Value of greeting", "<b>welcome</b>")
	author.sees(author.panel("Preview"), "welcome")
	author.press("Rehearse")
	const foreseen = "+ greeting <b>welcome</b> from {{ inventory_hostname }}"
	author.sees(author.panel("Rehearsal of web"), "2 machines would change.", foreseen)
	author.audit()
	author.click(author.role("link", "web-2"))
	machine := author.role("dialog", "What rehearsal 1 foresees on web-2")
	author.sees(machine, "</b> from web-2")
	author.audit()
	author.click(within(machine, "button", "Close"))
	author.press("Close")
	author.press("Save")
	author.sees(author.panel("Rehearsal"), "2 machines would change.")
	author.press("Roll out")
	author.press("Roll out to 2 machines")
	author.reads("You cannot approve your own change")

	approver := signIn(t, s, "second")
	approver.open("/nodesets/web/rollouts/1")
	approver.sees(approver.page.Locator("#rollout .panel").First(), "Rehearsed web on 2 machines", foreseen)
	hosts.Write("web-1", "motd", "greeting by hand\n")
	approver.press("Approve")
	approver.pressAndReload("Approve rollout")
	approver.reads("Paused by a surprise")
	approver.sees(approver.role("group", "Foreseen"), "− greeting hello from web-1")
	approver.sees(approver.role("group", "Real"), "− greeting by hand")
	approver.audit()
	if got := hosts.Read("web-2", "motd"); got != "greeting hello from web-2\n" {
		t.Errorf("the paused rollout left web-2 with %q", got)
	}

	author.reads("Paused by a surprise")
	author.press("Resume")
	author.pressAndReload("Resume rollout")
	author.sees(author.panel("What it did"), "web-2", "− greeting hello from web-2")
	author.open("/machines/web-2/history")
	author.reads("+ greeting <b>welcome</b> from web-2")
	author.open("/nodesets/web/rollouts")
	author.fill("Changed a path", "nginx")
	author.reads("No such change")
	author.fill("Changed a path", "motd")
	author.sees(author.row("Rollout 1"))
	if got := hosts.Read("web-2", "motd"); got != "greeting <b>welcome</b> from web-2\n" {
		t.Errorf("web-2 has %q", got)
	}
}
