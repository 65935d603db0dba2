package ansible_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"rollcall/domain/rollout"
)

// inTurn runs a series on one machine.
func (b *bench) inTurn(series rollout.Series, machine string) *result {
	b.t.Helper()
	r := &result{t: b.t}
	b.Limit = []string{machine}
	if err := series.Run(b.t.Context(), b.Run, func(event rollout.Event) {
		r.Add(event)
		r.events = append(r.events, event)
	}); err != nil {
		b.t.Fatal(err)
	}
	return r
}

func TestEachBatchOfASeriesStartsAsInANewAnsible(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a", "b", "c")
	b.inline(tasks(
		`raw: echo {{ groups.web | join }} {{ groups.marked | default([]) | length }} {{ hostvars.a.mark | default("-") }} {{ hostvars.b.ansible_rack | default("-") }} > seen;`+
			` dirname $(readlink {{ inventory_file }}) > folder`,
		"set_fact: {mark: set, cacheable: true}", "group_by: {key: marked}",
		"{raw: echo reached > delegated, delegate_to: a, when: inventory_hostname == 'c'}",
	))
	series := b.runner.Series()
	defer series.Close()

	b.inTurn(series, "a").want("a", rollout.StateDone, "")
	b.wantFile("a", "seen", "abc 0 - -")
	b.wantFile("b", "seen", "")

	b.Facts = map[string][]byte{"b": []byte(`{"ansible_rack": "r1"}`)}
	b.inTurn(series, "b").want("b", rollout.StateDone, "")
	b.wantFile("b", "seen", "abc 0 - r1")

	b.Facts, b.Held = nil, []rollout.Held{{Name: "a", Reason: "On hold", Addresses: []string{"a"}}}
	b.inTurn(series, "c").want("c", rollout.StateFailed, "would reach a")
	b.wantFile("c", "seen", "abc 0 - -")
	b.wantFile("a", "delegated", "")

	folder := strings.TrimSpace(b.Read("a", "folder"))
	b.wantFile("c", "folder", folder)
	series.Close()
	if _, err := os.Stat(folder); err == nil || folder == "" {
		t.Errorf("the folder %q is left", folder)
	}
}

func TestASeriesChecksOutAgainOnlyAfterATaskHasChangedTheFiles(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a", "b", "c")
	files := map[string]string{"note": "from Git", "site.yml": tasks(
		`raw: echo {{ lookup("file", "note") }} > note`,
		`{raw: "echo changed > {{ playbook_dir }}/note", delegate_to: localhost, when: inventory_hostname == 'b'}`,
	)}
	b.fromRepository("site.yml", files)
	checkouts := 0
	b.Supplies["site"] = rollout.Supplies{Checkout: func(_ context.Context, folder string) error {
		checkouts++
		return writeFiles(folder, files)
	}}
	series := b.runner.Series()
	defer series.Close()
	for i, machine := range []string{"a", "b", "c"} {
		b.inTurn(series, machine).want(machine, rollout.StateDone, "")
		b.wantFile(machine, "note", "from Git")
		if want := []int{1, 1, 2}[i]; checkouts != want {
			t.Errorf("after %s there were %d checkouts, want %d", machine, checkouts, want)
		}
	}
}
