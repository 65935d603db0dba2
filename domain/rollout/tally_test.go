package rollout_test

import (
	"strings"
	"testing"

	"rollcall/domain/rollout"
)

func TestAMachineThatWasCutShortSaysWhy(t *testing.T) {
	t.Parallel()
	var tally rollout.Tally
	want := func(phrase string) {
		t.Helper()
		if state, message := tally.Outcome("a"); state != rollout.StateFailed || !strings.HasSuffix(message, phrase) {
			t.Errorf("got %s (%s), want a failure that ends in %q", state, message, phrase)
		}
	}
	tally.Add(rollout.Event{Type: rollout.EventMatched, Machine: "a"})
	want("had finished.")
	tally.Add(rollout.Event{Type: rollout.EventResult, Machine: "localhost", Task: "Announce", Status: rollout.StatusFailed, Text: "refused"})
	want("localhost: Announce: refused")
	tally.Add(rollout.Event{Type: rollout.EventOutput, Text: "ERROR! no such handler"})
	want("no such handler")
	tally.Stop("the next playbook cannot run")
	want("the next playbook cannot run")
}
