package ansible_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// wantRefusal runs, and expects to be stopped before the machine a has the file touched.
func (b *bench) wantRefusal(phrases ...string) {
	b.t.Helper()
	r := b.try(b.t.Context())
	for _, phrase := range phrases {
		if r.err == nil || !strings.Contains(r.err.Error(), phrase) {
			b.t.Errorf("got %v, want a refusal that says %q", r.err, phrase)
		}
	}
	r.want("a", rollout.StatePending, "")
	b.wantFile("a", "touched", "")
}

const touch = "{raw: echo yes > touched, tags: always}"

func TestSuppliedVariablesAnswerPrompts(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a", "asked")
	b.setVar("release", value.String("{{ 1 + 1 }}"))
	b.setVar("colour", value.String("unused"))
	b.setVar("target", value.String("web"))
	b.ExtraVars = value.Map{{Name: "ticket", Value: value.Int(7)}}
	r := b.inline(`
- {hosts: nothing, vars_prompt: [{name: never_asked}], tasks: [{pause: {}}]}
- {hosts: localhost, gather_facts: false, vars_prompt: [{name: release}], tasks: [{debug: {msg: "release {{ release }}"}}]}
- hosts: "{{ target }}"
  gather_facts: false
  vars_prompt: [{name: target}, {name: release}, {name: ticket}, {name: colour, default: blue}]
  tasks:
    - {pause: {prompt: Skipped}, when: false}
    - {pause: {prompt: Skipped}, tags: never}
    - pause: {seconds: 1, prompt: Timed}
    - raw: echo {{ release }} {{ ticket }} {{ colour }} > answers
- {hosts: asked, gather_facts: false, tasks: [{pause: {prompt: Sure}, when: true}, {raw: echo yes > touched}]}
`).run()
	b.wantFile("a", "answers", "2 7 blue")
	b.wantFile("asked", "touched", "")
	r.want("asked", rollout.StateFailed, "rollout.approval")
	if got := r.texts(rollout.EventResult, "localhost"); got != "release 2" {
		t.Errorf("the localhost play said %q", got)
	}
}

func TestAQuestionIsRefusedBeforeAnyMachineIsTouched(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a")
	b.inline(tasks(touch), "- {hosts: all, vars_prompt: [{name: release}, {name: ticket}], tasks: []}").wantRefusal("Set release, ticket in")

	b.inline(tasks(touch), tasks("{name: Confirm, pause: {prompt: Sure}}"))
	b.Survey, b.Playbooks[1].Options.Become = true, true // which takes a second start of Ansible
	b.wantRefusal("'Confirm' pauses", "rollout.approval")
}

func TestATagMustExist(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a")
	b.fromRepository("site.yml", map[string]string{
		"site.yml": tasks(touch, "{debug: {}, tags: static}", "{include_tasks: untagged.yml}",
			"{include_tasks: '{{ \"os\" }}/main.yml', when: false, tags: hidden}",
			"{include_tasks: outer.yml, tags: always}", "{include_role: {name: app}, tags: always}"),
		"untagged.yml":             "- {debug: {}, tags: unreachable}",
		"outer.yml":                "- {include_tasks: inner.yml, tags: always}",
		"inner.yml":                "- {raw: echo inner > inner, tags: inner}",
		"os/vars.yml":              "tags: ['{{ cloud }}']",
		"os/main.yml":              "- {debug: {}, tags: variable}",
		"roles/app/tasks/main.yml": "- block: [{debug: {}, tags: [app]}]",
	})
	b.Tags = []string{"inner", "statik", "unreachable"}
	b.wantRefusal("No task has the tag statik or unreachable. The tags are: app, hidden, inner, static.")

	b.Tags, b.Playbooks[0].Options.Tags, b.Exact = nil, []string{"hidden", "ap"}, true
	b.wantRefusal("No task has the tag ap.", "variable")

	b.Playbooks = append(b.Playbooks, revision.Playbook{Name: "after", Text: tasks("{raw: echo after > after, tags: after}")})
	b.Tags, b.Survey = []string{"inner,after", "hidden", "variable"}, true
	b.run().want("a", rollout.StateDone, "")
	b.wantFile("a", "inner", "inner")
	b.wantFile("a", "after", "after")
}

func TestNoTaskReachesAHeldMachine(t *testing.T) {
	t.Parallel()
	b := newBench(t, "by-name", "by-address", "locally", "looping", "careful", "held")
	port := strconv.Itoa(b.Host("held").Port)
	b.Limit = b.Limit[:5]
	b.Held = []rollout.Held{{Name: "held", Reason: "On hold by admin. Evidence.", Addresses: []string{sshhost.Address}, Port: port}}
	write := func(machine, how string) string {
		return fmt.Sprintf(`{raw: "echo yes > %s/touched", when: inventory_hostname == '%s', %s}`, b.Host("held").Folder, machine, how)
	}
	r := b.inline(tasks(
		"{add_host: {name: alias, ansible_host: "+sshhost.Address+", ansible_port: "+port+"}}",
		write("by-name", "delegate_to: held, failed_when: false"),
		write("by-address", "delegate_to: alias"),
		write("locally", "delegate_to: held, connection: local"),
		write("looping", "delegate_to: '{{ item }}', loop: [held]"),
		write("nobody", "delegate_to: held"),
		"{set_fact: {seen: true}, delegate_to: held, delegate_facts: true}",
		"{raw: 'true', delegate_to: '{{ item }}', loop: [localhost, by-name]}",
	)).run()
	for _, machine := range b.Limit[:4] {
		r.want(machine, rollout.StateFailed, "would reach held. On hold by admin. Evidence.")
	}
	r.want("careful", rollout.StateDone, "")
	b.wantFile("held", "touched", "")
}

func TestTheLogHasWhatAnsibleWouldPrint(t *testing.T) {
	t.Parallel()
	b := newBench(t, "missing", "unset", "verbose", "warned", "flooding")
	b.fromRepository("site.yml", map[string]string{
		"library/careful.py": "from ansible.module_utils.basic import AnsibleModule\nm = AnsibleModule({})\nm.warn('mind the gap')\nm.exit_json()\n",
		"site.yml": tasks(
			"{include_tasks: absent.yml, when: inventory_hostname == 'missing'}",
			"{include_vars: unset.yml, when: inventory_hostname == 'unset'}",
			"{raw: 'seq 200000; echo no space left; exit 1', when: inventory_hostname == 'verbose'}",
			"{careful: {}, when: inventory_hostname == 'warned'}",
			`{debug: {msg: "start{{ 'x' * 100000000 }}end"}, when: inventory_hostname == 'flooding'}`,
		),
	})
	r := b.run()
	r.want("missing", rollout.StateFailed, "absent.yml")
	r.want("unset", rollout.StateFailed, "Could not find or access 'unset.yml'")
	r.want("verbose", rollout.StateFailed, "no space left")
	r.want("flooding", rollout.StateDone, "")
	if got := r.texts(rollout.EventOutput, "warned"); got != "[WARNING]: mind the gap" {
		t.Errorf("the warnings are %q", got)
	}
	if got := r.texts(rollout.EventResult, "flooding"); len(got) > 1<<20 || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") {
		t.Errorf("the output has %d bytes, and starts %.20q", len(got), got)
	}
}

func TestATaskIsStoppedAtItsLimit(t *testing.T) {
	t.Parallel()
	b := newBench(t, "hung", "allowed")
	b.TaskTimeout = time.Second
	r := b.inline(tasks(
		"{raw: sleep 2, timeout: 50, when: inventory_hostname == 'allowed'}",
		"{raw: sleep 20, when: inventory_hostname == 'hung'}",
	)).run()
	r.want("hung", rollout.StateFailed, "rollout.taskTimeout allows a task 1s")
	if got := r.texts(rollout.EventResult, "allowed"); strings.Contains(got, "taskTimeout") {
		t.Errorf("a task with a limit of its own said %q", got)
	}
}

func TestASlowListenerLosesNoEvent(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a").inline(tasks("debug: {msg: '{{ \"x\" * 9000 }}'}"))
	var tally rollout.Tally
	err := b.runner.Run(t.Context(), b.Run, func(event rollout.Event) {
		if event.Type == rollout.EventMatched {
			time.Sleep(5 * time.Second) // Ansible ends meanwhile
		}
		tally.Add(event)
	})
	if state, message := tally.Outcome("a"); err != nil || state != rollout.StateDone {
		t.Errorf("a is %s (%s), with the error %v", state, message, err)
	}
}
