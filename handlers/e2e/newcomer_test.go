package e2e

import (
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
	"rollcall/store/pgtest"
)

// site writes a machine's port to a file, unless it finds one called "full".
var site = documenttest.YAML(document.KindPlaybook, "site", `inline: "[{hosts: all, gather_facts: false, tasks: [
  {name: Check the disk, raw: 'test ! -e full || { echo No space left on device; exit 1; }'},
  {name: Write the port, raw: 'echo {{ http_port }} > port; echo run >> runs'}]}]"`)

// webSet is a node set of the hosts that runs site. More of its spec may follow.
func webSet(hosts *sshtest.Fleet, more string) string {
	return `apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: web}
spec:
  template:
    vars:
      http_port: 8080 # behind the balancer
  playbooks: [site]
  nodes: ` + hosts.NodesYAML() + "\n" + more
}

// This is the main path, and so runs as a production server does: on PostgreSQL, and behind TLS.
func TestANewcomerChangesAVariableAndRollsItOut(t *testing.T) {
	t.Parallel()
	onPostgres := func(config *server.Config) { config.Database = pgtest.Start(t).NewDatabase(t) }
	s, hosts := servertest.StartTLS(t, onPostgres), sshtest.Start(t, "web-1", "web-2")
	s.Apply(hosts.SecretYAML(), site, webSet(hosts, ""))
	s.RollOut("web", rollout.Succeeded)
	code, err := s.Access.SetupCode(t.Context())
	p := newPerson(t, s.BaseURL)
	p.must(err)

	p.open("/setup?code=" + code)
	p.audit()
	p.fill("Password", password)
	p.fill("The same again", password)
	p.press("Create admin and sign in")
	p.reads("Every machine is up to date")
	if protocol := p.evaluate(`performance.getEntriesByType("navigation")[0].nextHopProtocol`); protocol != "h2" {
		t.Errorf("the page came over %s, want HTTP/2 with TLS", protocol)
	}

	p.follow("web")
	p.follow("Edit")
	p.fill("Value of http_port", "9090")
	p.sees(p.panel("Preview"), "2 reconfigured, 0 untouched", "web-1, web-2", "vars.http_port", "− 8080", "+ 9090")
	p.audit()
	p.click(p.role("radio", "Inventory"))
	p.sees(p.panel("Preview"), "http_port: 9090")
	p.press("Save")
	p.reads("2 machines will change in the next rollout")
	if got := hosts.Read("web-1", "port"); got != "8080\n" {
		t.Fatalf("saving alone made the port %q", got)
	}

	p.press("Roll out")
	p.sees(p.role("dialog", "Roll out web?"), "2 reconfigured")
	p.audit()
	p.press("Roll out to 2 machines")
	p.sees(p.panel("Progress"), "2 done")
	p.sees(p.panel("Log"), "Write the port")
	p.reads("Succeeded")
	for _, host := range []string{"web-1", "web-2"} {
		if got := hosts.Read(host, "port"); got != "9090\n" {
			t.Errorf("%s has the port %q, want 9090", host, got)
		}
	}
}
