package benchmark

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func playbook(keywords string, tasks int) string {
	return "- hosts: all\n  gather_facts: false\n" + keywords + "  tasks:\n" + strings.Repeat("    - ansible.builtin.command: \"true\"\n", tasks)
}

// plainAnsible is ansible-playbook on the server's inventory, with the settings that Rollcall gives it.
func plainAnsible(b *testing.B, s *server, hosts *sshtest.Fleet, playbook string, arguments ...string) work {
	folder := b.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	for name, content := range map[string]string{
		"site.yml": playbook, "key": hosts.PrivateKey, "inventory.yml": s.Do("GET /inventory", "").Want(http.StatusOK).Body,
		"ansible.cfg": "[defaults]\ninterpreter_python = auto_silent\n[ssh_connection]\npipelining = true\n" +
			"ssh_args = -F /dev/null -o ControlMaster=auto -o ControlPersist=5s -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=" + in("known_hosts"),
	} {
		if err := os.WriteFile(in(name), []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	b.Setenv("ANSIBLE_CONFIG", in("ansible.cfg"))
	run := process(b, os.DevNull, "ansible-playbook", append(arguments, "-i", in("inventory.yml"), "--private-key", in("key"), in("site.yml"))...)
	return func() cost { return cost{seconds: run().seconds} }
}

func rollOut(s *server, set, request string, machines int) {
	started := servertest.Decode[rollout.Rollout](s.Do("POST /nodesets/"+set+"/instantiate", request).Want(http.StatusCreated))
	if ended := s.Await(set, started.Version, rollout.Succeeded); ended.Count(rollout.StateDone) != machines {
		s.b.Fatalf("the rollout ran %v, want %d done", ended.Counts, machines)
	}
}

func BenchmarkRolloutTo20HostsInBatchesOf5(b *testing.B) {
	names := make([]string, 20)
	for i := range names {
		names[i] = fmt.Sprint("host-", i)
	}
	s, hosts := serve(b, b.TempDir()), sshtest.Start(b, names...)
	s.Apply(hosts.SecretYAML(), documenttest.YAML("Playbook", "site", fmt.Sprintf("inline: %q", playbook("", 5))),
		documenttest.YAML("NodeSet", "web", "playbooks: [site], rollout: {batchSize: 5}, nodes: "+hosts.NodesYAML()))
	compare(b, timed(func() { rollOut(s, "web", `{"all": true}`, len(names)) }), plainAnsible(b, s, hosts, playbook("  serial: 5\n", 5), "--forks", "5"))
}

// Rollcall's time includes saving the change. Only the one host is ever contacted.
func BenchmarkRolloutToOneHostOf10000(b *testing.B) {
	s, hosts := serve(b, b.TempDir()), sshtest.Start(b, "real")
	s.Apply(hosts.SecretYAML(), documenttest.YAML("Playbook", "site", fmt.Sprintf("inline: %q", playbook("", 1))),
		read(b, oneSet(9999).documents(b))+"    real: "+hosts.Host("real").NodeYAML()+"\n  playbooks: [site]\n")
	s.Do("POST /nodesets/set0/baseline", "").Want(http.StatusOK)
	edits := 0
	compare(b, timed(func() {
		edits++
		s.Do("PUT /nodesets/set0/nodes/real", hosts.Host("real").NodeYAML(fmt.Sprint("edits: ", edits))).Want(http.StatusOK)
		rollOut(s, "set0", `{"force": true}`, 1)
	}), plainAnsible(b, s, hosts, playbook("", 1), "--limit", "real"))
}
