package benchmark

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rehearsal"
)

const rehearsedPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - copy: {dest: app.conf, content: "name {{ inventory_hostname }}\nworkers {{ workers }}\n"}
    - lineinfile: {path: other.conf, line: steady}
    - file: {path: other.conf, state: file}
    - stat: {path: app.conf}
    - command: "true"
`

// Rollcall's time includes the look with the live revision that shows there is no drift.
func BenchmarkRehearsalOf20Hosts(b *testing.B) {
	names := hostNames(20)
	s, hosts := serve(b, b.TempDir()), sshtest.Start(b, names...)
	for _, name := range names {
		hosts.Write(name, "app.conf", "name "+name+"\nworkers 4\n")
		hosts.Write(name, "other.conf", "steady\n")
	}
	web := documenttest.YAML("NodeSet", "web", "playbooks: [site], template: {vars: {workers: 4}}, nodes: "+hosts.NodesYAML())
	s.Apply(hosts.SecretYAML(), documenttest.YAML("Playbook", "site", fmt.Sprintf("inline: %q", rehearsedPlaybook)), web)
	s.Do("POST /nodesets/web/baseline", "").Want(http.StatusOK)
	s.Apply(strings.Replace(web, "workers: 4", "workers: 8", 1))
	compare(b, timed(func() {
		r := servertest.Decode[rehearsal.Rehearsal](s.Do("POST /nodesets/web/rehearsals", "").Want(http.StatusCreated))
		servertest.Eventually(b, "the rehearsal to end", func() bool {
			r = servertest.Get[rehearsal.Rehearsal](s.Client, "/nodesets/web/rehearsals/"+r.ID)
			return !r.Phase.Active()
		})
		if r.Summary != "20 machines would change, 1 task cannot be foreseen." {
			b.Fatal(r.Text())
		}
	}), plainAnsible(b, s, hosts, tuned, rehearsedPlaybook, "--check", "--diff", "--forks", "20"))
}
