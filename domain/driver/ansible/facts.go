package ansible

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/rollout"
)

// addFacts fills the folders that rollcall_facts.py reads and writes.
func (w *workspace) addFacts() error {
	outdated := []string{"facts/fresh"}
	for machine := range w.facts {
		if w.run.Facts[machine] == nil {
			outdated = append(outdated, "facts/known/"+aliasOf(machine))
			delete(w.facts, machine)
		}
	}
	w.add(w.path("facts", "fresh", ".keep"), "")
	w.add(w.path("facts", "known", ".keep"), "")
	for machine, facts := range w.run.Facts {
		if !bytes.Equal(facts, w.facts[machine]) {
			w.facts[machine] = facts
			w.add(w.path("facts", "known", aliasOf(machine)), string(facts))
		}
	}
	return removeAll(w.folder, outdated)
}

// reportFacts reports the facts that were gathered since the last call.
func (w *workspace) reportFacts(report func(rollout.Event)) {
	entries, _ := os.ReadDir(w.path("facts", "fresh")) // a stopped run has lost its folder
	for _, entry := range entries {
		machine, isMachine := w.machines[entry.Name()]
		fresh := w.path("facts", "fresh", entry.Name())
		if facts, err := w.readFile(fresh); err == nil && isMachine {
			report(rollout.Event{Type: rollout.EventFacts, Machine: machine, Text: string(facts)})
			w.facts[machine] = facts
			// If this fails, they are at worst reported twice.
			_ = w.inRoot(fresh, func(root *os.Root, name string) error { return root.Rename(name, "facts/known/"+entry.Name()) })
		}
	}
}

// gather asks hosts outside the batch for their facts. One that does not answer
// fails nothing: the playbooks may never read it.
func (s *stage) gather(ctx context.Context, report func(rollout.Event)) error {
	say := func(format string, args ...any) {
		report(rollout.Event{Type: rollout.EventOutput, Text: fmt.Sprintf(format, args...)})
	}
	say("Gathering the facts of %s that the playbooks may read.", english.Plural(len(s.run.Gather), "other host", ""))
	const play = "- {hosts: all, gather_facts: false, tasks: [{ansible.builtin.gather_facts: {}, tags: [always]}]}\n"
	defer func(own orders) { s.orders = own }(s.orders)
	s.orders = orders{} // the run's tags are not this play's
	return s.start(ctx, play, s.run.Gather, nil, func(event rollout.Event) {
		switch event.Type {
		case rollout.EventResult:
			if event.Status == rollout.StatusFailed || event.Status == rollout.StatusUnreachable {
				say("%s gave no facts: %s", event.Machine, event.Text)
			}
		case rollout.EventMatched, rollout.EventRescued:
		default:
			report(event)
		}
	})
}
