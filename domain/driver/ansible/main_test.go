package ansible_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

func TestMain(m *testing.M) {
	ansible.Supervise()
	os.Exit(m.Run())
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// bench is a runner, hosts, and a run over all of them as the node set web.
type bench struct {
	*sshtest.Fleet
	rollout.Run
	t      *testing.T
	home   string
	runner *ansible.Runner
}

func newBench(t *testing.T, names ...string) *bench {
	t.Helper()
	b := &bench{Fleet: sshtest.Start(t, names...), t: t, home: t.TempDir()}
	b.runner = must(ansible.New(b.home))
	if err := b.runner.Check(); err != nil {
		t.Fatal(err)
	}
	b.contain()
	b.Run = rollout.Run{
		Environment: "default", NodeSet: "web", Limit: names, Logins: map[string]rollout.Login{},
		Inventory: []inventory.Section{{Name: "web"}},
		Deadline:  func() time.Time { return time.Now().Add(time.Minute) },
	}
	b.setVar("ansible_python_interpreter", value.String("{{ ansible_playbook_python }}"))
	for _, host := range b.Hosts() {
		b.Logins[host.Name] = rollout.Login{PrivateKey: b.PrivateKey}
		b.Inventory[0].Hosts = append(b.Inventory[0].Hosts, inventory.Entry{Name: host.Name, Vars: value.Map{
			{Name: "ansible_host", Value: value.String(sshhost.Address)},
			{Name: "ansible_port", Value: value.Int(host.Port)},
			{Name: "ansible_remote_tmp", Value: value.String(filepath.Join(host.Folder, ".tmp"))},
			{Name: "host_dir", Value: value.String(host.Folder)},
		}})
	}
	return b
}

func (b *bench) contain(shared ...string) {
	b.t.Helper()
	if err := b.runner.Contain(b.t.Context(), b.home, shared); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) setVar(name string, content value.Value) { b.Inventory[0].Vars.Set(name, content) }

func (b *bench) login(machine string, change func(*rollout.Login)) {
	login := b.Logins[machine]
	change(&login)
	b.Logins[machine] = login
}

// inline makes the texts the run's playbooks.
func (b *bench) inline(texts ...string) *bench {
	b.Playbooks = nil
	for i, text := range texts {
		b.Playbooks = append(b.Playbooks, revision.Playbook{Name: fmt.Sprint("playbook-", i), Text: text})
	}
	return b
}

// tasks returns a playbook of one play for all hosts, without facts.
func tasks(list ...string) string {
	return "- hosts: all\n  gather_facts: false\n  tasks:\n    - " + strings.Join(list, "\n    - ") + "\n"
}

type result struct {
	rollout.Tally
	t      *testing.T
	events []rollout.Event
	err    error
}

func (b *bench) try(ctx context.Context) *result {
	r := &result{t: b.t}
	r.err = b.runner.Run(ctx, b.Run, func(event rollout.Event) {
		r.Add(event)
		r.events = append(r.events, event)
		b.t.Logf("%s %s %s %s %.600s", event.Type, event.Machine, event.Task, event.Status, event.Text)
	})
	return r
}

func (b *bench) run() *result {
	b.t.Helper()
	r := b.try(b.t.Context())
	if r.err != nil {
		b.t.Fatal(r.err)
	}
	return r
}

func (b *bench) wantFile(host, file, want string) {
	b.t.Helper()
	if got := strings.TrimSpace(b.Read(host, file)); got != want {
		b.t.Errorf("%s on %s is %q, want %q", file, host, got, want)
	}
}

func (r *result) want(machine string, state rollout.State, phrase string) {
	r.t.Helper()
	if got, message := r.Outcome(machine); got != state || !strings.Contains(message, phrase) {
		r.t.Errorf("%s is %s (%s), want %s (%s)", machine, got, message, state, phrase)
	}
}

// texts returns the texts of a machine's events of a type, in order.
func (r *result) texts(kind rollout.EventType, machine string) string {
	var texts []string
	for _, event := range r.events {
		if event.Type == kind && event.Machine == machine && event.Text != "" {
			texts = append(texts, event.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func writeFiles(folder string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
