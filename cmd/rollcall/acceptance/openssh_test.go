package acceptance_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

// startOpenSSH returns the port of the system's sshd, started for each connection, and a key that it accepts.
func startOpenSSH(t *testing.T) (port int, key string) {
	t.Helper()
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd = must(exec.LookPath("/usr/sbin/sshd"))
	}
	if os.Getuid() == 0 {
		check(os.MkdirAll("/run/sshd", 0o755)) // which it demands of root
	}
	folder := t.TempDir()
	for _, name := range []string{"host", "user"} {
		check(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(folder, name)).Run())
	}
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				socket := must(connection.File())
				defer socket.Close()
				connection.Close()
				daemon := exec.CommandContext(t.Context(), sshd, "-i", "-f", os.DevNull, "-h", filepath.Join(folder, "host"),
					"-o", "AuthorizedKeysFile="+filepath.Join(folder, "user.pub"), "-o", "StrictModes=no", "-o", "Subsystem=sftp internal-sftp")
				daemon.Stdin, daemon.Stdout = socket, socket
				_ = daemon.Run() // the rollout's result says how it went
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, string(must(os.ReadFile(filepath.Join(folder, "user"))))
}

func TestRevertingRerunsTheHostsThatFailedOnOpenSSH(t *testing.T) {
	t.Parallel()
	s, files := servertest.Start(t), t.TempDir()
	port, key := startOpenSSH(t)
	silent := sshtest.Start(t, "down").Host("down")
	silent.SetDown(true)
	before := nodeSet("web", fmt.Sprintf(`
		template: {ssh: {user: %s, port: %d, keySecret: key}, vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}", ansible_remote_tmp: %q, files: %q, release: old}},
		nodes: {good: {address: 127.0.0.1}, broken: {address: 127.0.0.1, vars: {release: old}}, down: {address: 127.0.0.1, ssh: {port: %d}}},
		playbooks: [site]`, must(user.Current()).Username, port, t.TempDir(), files, silent.Port))
	s.Apply(before, secret("key", "privateKey", key), playbook("site", `
- hosts: all
  gather_facts: false
  tasks:
    - copy: {dest: "{{ files }}/{{ inventory_hostname }}", content: "{{ release }}"}
    - {name: Restart, fail: {msg: it does not start}, when: release == "bad"}`))
	wantRelease := func(host, want string) {
		t.Helper()
		if got := string(must(os.ReadFile(filepath.Join(files, host)))); got != want {
			t.Errorf("%s has release %q, want %q", host, got, want)
		}
	}
	wantStates(t, s.RollOut("web", rollout.Failed), "good=done broken=done down=unreachable")
	wantRelease("good", "old")

	s.Apply(strings.Replace(before, "vars: {release: old}", "vars: {release: bad}", 1))
	wantStates(t, s.RollOut("web", rollout.Failed), "broken=failed down=unreachable")
	wantRelease("broken", "bad")
	s.Do("GET /machines/broken", "").Want(http.StatusOK, `"state":"failed"`, "Restart: it does not start")
	s.Do("GET /machines/down", "").Want(http.StatusOK, `"state":"unreachable"`)

	s.Apply(before)
	if s.Machine("broken").UpToDate {
		t.Error("a half-configured host is up to date after the revert")
	}
	wantStates(t, s.RollOut("web", rollout.Failed), "broken=done down=unreachable")
	wantRelease("broken", "old")
}
