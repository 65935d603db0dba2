package ansible_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/domain/driver/ansible"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

func TestARunIsPrivateAndItsInventoryDirLasts(t *testing.T) {
	t.Setenv("ROLLCALL_KEY", "the server's")
	b := newBench(t, "a")
	b.setVar("secret", value.Literal("{{ 7*7 }}"))
	r := b.inline(tasks(
		`raw: echo {{ secret | quote }} {{ lookup('env', 'ROLLCALL_KEY') | quote }} > secret`,
		`raw: echo {{ lookup('password', inventory_dir + '/credentials/db chars=digits') }} > password`,
		`raw: dirname $(readlink {{ inventory_file }}) > folder; ls -ld $(cat folder) > mode`,
	)).run()
	r.want("a", rollout.StateDone, "")
	b.wantFile("a", "secret", "{{ 7*7 }}")
	lasting := filepath.Join(b.home, "default", "web")
	b.wantFile("a", "password", strings.TrimSpace(string(must(os.ReadFile(filepath.Join(lasting, "credentials", "db"))))))
	if entries := must(os.ReadDir(lasting)); len(entries) != 1 {
		t.Errorf("inventory_dir holds %v, want only the credentials", entries)
	}
	folder := strings.TrimSpace(b.Read("a", "folder"))
	if mode := b.Read("a", "mode"); !strings.HasPrefix(mode, "drwx------") || strings.HasPrefix(folder, b.home) {
		t.Errorf("the run's folder was %s", mode)
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatalf("the run left its folder: %v", err)
	}
	must(ansible.New(b.home))
	if _, err := os.Stat(folder); err == nil {
		t.Error("a start did not sweep the folder of an earlier run")
	}
}

func TestAStoppedRunLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"cancelled", "claim lapsed", "Ansible killed"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, "a")
			if cause != "cancelled" {
				b.runner = must(ansible.New(b.home)) // without the sandbox, whose end would take all with it
			}
			// The local shell leaves Ansible's process group, as its workers do since 2.19.
			b.inline(tasks(
				`raw: basename {{ inventory_file }} .json > run.tmp`,
				`raw: setsid sh -c 'sleep 120; echo {{ inventory_file }}' </dev/null >/dev/null 2>&1 &`+"\n      connection: local",
				`raw: mv run.tmp run; sleep 600`,
			))
			// Every process of the run has this name or that of its sockets on its command line.
			prefix := func() string {
				name := strings.TrimSpace(b.Read("a", "run"))
				return name[:strings.LastIndex(name, "-")+1]
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			b.Deadline = func() time.Time { // called at every beat
				switch {
				case prefix() == "":
				case cause == "cancelled":
					cancel()
				case cause == "claim lapsed":
					return time.Now()
				default:
					killAnsible(t, prefix())
				}
				return time.Now().Add(time.Minute)
			}
			r := b.try(ctx)
			if r.err == nil || errors.Is(r.err, context.Canceled) != (cause == "cancelled") || errors.Is(r.err, rollout.ErrLapsed) != (cause == "claim lapsed") {
				t.Errorf("the run ended with %v", r.err)
			}
			r.want("a", rollout.StateFailed, "stopped before")
			if left := processes(t, prefix()); len(left) > 0 {
				t.Errorf("still running: %v", left)
			}
		})
	}
}

// processes returns the ID, parent and command of each process whose command has a text.
func processes(t *testing.T, text string) [][]string {
	output, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	if err != nil {
		t.Error(err)
	}
	var found [][]string
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, text) {
			found = append(found, strings.Fields(line))
		}
	}
	return found
}

// killAnsible kills the child of this run's supervisor, as the kernel does when memory runs out.
func killAnsible(t *testing.T, prefix string) {
	all := processes(t, prefix)
	for _, supervisor := range all {
		for _, child := range all {
			if supervisor[2] == "rollcall-supervisor" && child[1] == supervisor[0] && strings.Contains(strings.Join(child, " "), "ansible-playbook") {
				_ = exec.Command("kill", "-KILL", child[0]).Run() // it may have ended
			}
		}
	}
}

func TestAMissingAnsibleIsReportedWithItsRemedy(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := must(ansible.New(t.TempDir())).Check(); err == nil || !strings.Contains(err.Error(), "install ansible") {
		t.Errorf("got %v", err)
	}
}
