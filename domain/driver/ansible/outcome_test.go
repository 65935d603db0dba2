package ansible_test

import (
	"strings"
	"testing"

	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

func TestEachMachineGetsItsOwnOutcome(t *testing.T) {
	t.Parallel()
	b := newBench(t, "good", "broken", "down", "rescued", "unmatched", "outside")
	b.Host("down").SetDown(true)
	b.Limit = b.Limit[:5]
	r := b.inline(`
- {hosts: nothing, tasks: [{raw: touch never}]}
- hosts: all:!unmatched
  gather_facts: false
  tasks:
    - {name: Install, raw: "echo no space left; exit 1", when: inventory_hostname == "broken"}
    - {raw: exit 1, ignore_errors: true}
    - block: [{fail: {}, when: inventory_hostname == "rescued"}]
      rescue: [{raw: touch saved}]
`, `
- {hosts: "all:!unmatched", gather_facts: false, tasks: [{raw: "echo {{ groups.web | length }} > second"}]}
- {hosts: localhost, gather_facts: false, tasks: [{debug: {msg: on the controller}}]}
`).run()
	r.want("good", rollout.StateDone, "")
	r.want("rescued", rollout.StateDone, "")
	r.want("broken", rollout.StateFailed, "no space left")
	r.want("down", rollout.StateUnreachable, "Failed to connect")
	r.want("unmatched", rollout.StateSkipped, "No play matched")
	r.want("outside", rollout.StatePending, "")
	b.wantFile("good", "second", "6")
	b.wantFile("broken", "second", "")
	b.wantFile("outside", "second", "")
	if got := r.texts(rollout.EventResult, "localhost"); got != "on the controller" {
		t.Errorf("the localhost play said %q", got)
	}
}

func TestAnAbortedMachineIsNotDone(t *testing.T) {
	t.Parallel()
	r := newBench(t, "broken", "aborted", "unreached").inline(`
- hosts: all
  gather_facts: false
  serial: 2
  any_errors_fatal: true
  tasks:
    - {block: [{fail: {msg: rescued}, when: inventory_hostname == "aborted"}], rescue: [{debug: {}}]}
    - {fail: {msg: boom}, when: inventory_hostname == "broken"}
    - {raw: touch later}
`).run()
	r.want("broken", rollout.StateFailed, "boom")
	r.want("aborted", rollout.StatePending, "Not finished: Ansible stopped after broken failed.")
	r.want("unreached", rollout.StatePending, "Not reached")
}

func TestAnInvalidPlaybookIsTheRunsComplaint(t *testing.T) {
	t.Parallel()
	r := newBench(t, "a").inline(tasks("no_such_module: {}")).run()
	r.want("a", rollout.StatePending, "")
	if !strings.Contains(r.Complaint(), "no_such_module") {
		t.Errorf("the complaint is %q", r.Complaint())
	}
}

func TestTheLimitNamesMachinesAndNoPatterns(t *testing.T) {
	t.Parallel()
	b := newBench(t, "web", "a*", "ab", "x,y", "other")
	b.Inventory = append(b.Inventory, inventory.Section{Name: "localhost", Hosts: []inventory.Entry{{Name: "other"}}})
	b.Limit = []string{"web", "a*", "x,y"}
	r := b.inline(tasks("debug: {}")).run()
	for _, machine := range b.Limit {
		r.want(machine, rollout.StateDone, "")
	}
	r.want("ab", rollout.StatePending, "")
	r.want("other", rollout.StatePending, "")
}

func TestADryRunShowsDifferencesAndChangesNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, "drifted", "same")
	b.Write("drifted", "conf", "port 80\n")
	b.Write("same", "conf", "port 81\n")
	b.Check, b.Tags = true, []string{"conf"}
	b.ExtraVars = value.Map{{Name: "http_port", Value: value.Int(81)}}
	b.setVar("http_port", value.Int(1))
	b.inline(tasks(`{copy: {dest: "{{ host_dir }}/conf", content: "port {{ http_port }}\n"}, tags: conf}`, "{fail: {}, tags: always}"))
	b.Playbooks[0].Options.SkipTags = []string{"always"}
	r := b.run()
	r.want("drifted", rollout.StateDone, "")
	if got := r.texts(rollout.EventResult, "drifted"); !strings.Contains(got, "-port 80\n+port 81") {
		t.Errorf("the difference is %q", got)
	}
	if r.Changed("drifted") != 1 || r.Changed("same") != 0 {
		t.Errorf("changed tasks: %d and %d, want 1 and 0", r.Changed("drifted"), r.Changed("same"))
	}
	b.wantFile("drifted", "conf", "port 80")
}

func TestTheProbeNeedsNoPython(t *testing.T) {
	t.Parallel()
	b := newBench(t, "up", "down")
	b.Host("down").SetDown(true)
	b.setVar("ansible_python_interpreter", value.String("/no/python"))
	b.setVar("ansible_become", value.Bool(true))
	b.setVar("ansible_become_exe", value.String("/no/sudo"))
	b.Playbooks, b.Check = []revision.Playbook{rollout.Probe()}, true
	r := b.run()
	r.want("up", rollout.StateDone, "")
	r.want("down", rollout.StateUnreachable, "")
}

func TestOnlyGatheredFactsOutlastARun(t *testing.T) {
	t.Parallel()
	b := newBench(t, "web-1", "db-1", "cached", "down")
	b.Host("down").SetDown(true)
	b.Limit, b.Gather = []string{"web-1"}, []string{"db-1", "down"}
	b.Facts = map[string][]byte{"cached": []byte(`{"ansible_system": "{{ 7*7 }}"}`)}
	r := b.inline(tasks(
		`raw: echo {{ hostvars['db-1'].ansible_facts.env.HOME }} {{ hostvars.cached.ansible_facts.system | quote }} > peers`,
		`set_fact: {packages: mine, cacheable: true}`,
	)).run()
	r.want("web-1", rollout.StateDone, "")
	r.want("db-1", rollout.StatePending, "")
	r.want("down", rollout.StatePending, "")
	b.wantFile("web-1", "peers", b.Host("db-1").Folder+" {{ 7*7 }}")
	if facts := r.texts(rollout.EventFacts, "db-1"); !strings.Contains(facts, `"ansible_kernel"`) || strings.Contains(facts, "discovered_interpreter") {
		t.Errorf("the facts of db-1 are %s", facts)
	}
	if facts := r.texts(rollout.EventFacts, "web-1") + r.texts(rollout.EventFacts, "cached"); facts != "" {
		t.Errorf("facts that nobody gathered were reported: %s", facts)
	}
	if output := r.texts(rollout.EventOutput, ""); !strings.Contains(output, "down gave no facts") {
		t.Errorf("the output is %q", output)
	}
}
