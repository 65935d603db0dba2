package benchmark

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func playbook(keywords string, tasks int) string {
	return "- hosts: all\n  gather_facts: false\n" + keywords + "  tasks:\n" + strings.Repeat("    - ansible.builtin.command: \"true\"\n", tasks)
}

// Settings of ansible.cfg. Ansible's defaults already have ControlPersist.
const (
	defaults = "[defaults]\n"
	tuned    = defaults + "pipelining = true\n"
	// Debian's package is where the system has it, or where make bench has unpacked it.
	mitogenPlugins = "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"
	mitogen        = tuned + "host_key_checking = false\nstrategy = mitogen_linear\nstrategy_plugins = " + mitogenPlugins + ":{{CWD}}/../../../.tools/lib/debian" + mitogenPlugins + "\n"
)

// plainAnsible is ansible-playbook on the server's inventory. Like a rollout, each run begins with no connection open.
func plainAnsible(b *testing.B, s *server, hosts *sshtest.Fleet, settings, playbook string, arguments ...string) work {
	folder := b.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	for name, content := range map[string]string{
		"site.yml": playbook, "key": hosts.PrivateKey, "inventory.yml": s.Do("GET /inventory", "").Want(http.StatusOK).Body,
		"ansible.cfg": settings + "interpreter_python = auto_silent\n[ssh_connection]\n" +
			"ssh_args = -F /dev/null -o ControlMaster=auto -o ControlPersist=60s -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=" + in("known_hosts"),
	} {
		if err := os.WriteFile(in(name), []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	run := process(b, os.DevNull, "ansible-playbook", append(arguments, "-i", in("inventory.yml"), "--private-key", in("key"), in("site.yml"))...)
	return func() cost {
		b.Setenv("ANSIBLE_CONFIG", in("ansible.cfg"))
		sockets := filepath.Join(os.TempDir(), rand.Text()) // short, as the path of a socket must be
		defer os.RemoveAll(sockets)
		b.Setenv("ANSIBLE_SSH_CONTROL_PATH_DIR", sockets)
		return cost{seconds: run().seconds}
	}
}

func hostNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("host-", i)
	}
	return names
}

func rollOut(s *server, set, request string, machines int) {
	started := servertest.Decode[rollout.Rollout](s.Do("POST /nodesets/"+set+"/instantiate", request).Want(http.StatusCreated))
	if ended := s.Await(set, started.Version, rollout.Succeeded); ended.Count(rollout.StateDone) != machines {
		s.b.Fatalf("the rollout ran %v, want %d done", ended.Counts, machines)
	}
}

func BenchmarkRolloutTo20HostsInBatchesOf5(b *testing.B) {
	for _, variant := range []struct {
		name, settings string
		roundTrip      time.Duration
	}{
		{"loopback", tuned, 0},
		{"80ms", tuned, 80 * time.Millisecond},
		{"80ms-against-defaults", defaults, 80 * time.Millisecond},
		{"80ms-against-Mitogen", mitogen, 80 * time.Millisecond},
	} {
		b.Run(variant.name, func(b *testing.B) {
			s, hosts := serve(b, b.TempDir()), sshtest.Start(b, hostNames(20)...)
			if variant.roundTrip > 0 {
				moveAway(b, hosts.Hosts(), variant.roundTrip)
			}
			s.Apply(hosts.SecretYAML(), documenttest.YAML("Playbook", "site", fmt.Sprintf("inline: %q", playbook("", 5))),
				documenttest.YAML("NodeSet", "web", "playbooks: [site], rollout: {batchSize: 5}, nodes: "+hosts.NodesYAML()))
			compare(b, timed(func() { rollOut(s, "web", `{"all": true}`, 20) }),
				plainAnsible(b, s, hosts, variant.settings, playbook("  serial: 5\n", 5), "--forks", "5"))
		})
	}
}

// Only the 20 hosts are ever contacted.
func BenchmarkRolloutOf20BatchesIn10000Against100(b *testing.B) {
	hosts := sshtest.Start(b, hostNames(20)...)
	among := func(size int) work {
		s, set := serve(b, b.TempDir()), read(b, oneSet(size-20).documents(b))
		for _, host := range hosts.Hosts() {
			set += "    real-" + host.Name + ": " + host.NodeYAML() + "\n"
		}
		s.Apply(hosts.SecretYAML(), documenttest.YAML("Playbook", "site", fmt.Sprintf("inline: %q", playbook("", 1))),
			set+"  playbooks: [site]\n  rollout: {batchSize: 1}\n")
		return timed(func() { rollOut(s, "set0", `{"limit": ["real-*"]}`, 20) })
	}
	compare(b, among(10000), among(100))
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
	}), plainAnsible(b, s, hosts, tuned, playbook("", 1), "--limit", "real"))
}
