package rollout

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// longestMessage bounds a machine's message. Its log has the whole text.
	longestMessage = 600
	// controller is the host of plays that run where Ansible does.
	controller = "localhost"
)

// Tally works out from a run's events what became of each machine. Ansible's
// exit code says too little, and a host that any_errors_fatal aborts reports no
// failure, so only reaching the end counts as done. The zero value is ready to use.
type Tally struct {
	machines  map[string]*progress
	complaint string
	// stopped says that the runner gave up.
	stopped bool
	// failed are the hosts that have had a failure, in order.
	failed []string
}

type progress struct {
	matched, finished bool
	changed           int
	failure           Event // the last; earlier ones were rescued
}

// Add takes in an event.
func (t *Tally) Add(event Event) {
	if event.Type == EventOutput {
		if strings.HasPrefix(event.Text, "ERROR!") || strings.HasPrefix(event.Text, "[ERROR]") {
			t.complaint = event.Text
		}
		return
	}
	if t.machines == nil {
		t.machines = map[string]*progress{}
	}
	machine := t.machines[event.Machine]
	if machine == nil {
		machine = &progress{}
		t.machines[event.Machine] = machine
	}
	switch event.Type {
	case EventMatched:
		machine.matched = true
	case EventFinished:
		machine.finished = true
	case EventRescued:
		machine.failure = Event{}
	case EventResult:
		machine.matched = true
		if event.Status == StatusChanged {
			machine.changed++
		}
		if event.Status == StatusFailed || event.Status == StatusUnreachable {
			if machine.failure.Status == "" && event.Machine != controller {
				t.failed = append(t.failed, event.Machine)
			}
			machine.failure = event
			if event.Machine == controller {
				t.complaint = controller + ": " + describe(event)
			}
		}
	default:
	}
}

// Stop records why the runner gave up, which says more than Ansible's last words.
func (t *Tally) Stop(cause string) { t.complaint, t.stopped = cause, true }

// Culprit returns the last machine to fail for good, or "". Ansible ends a run for that
// under serial, run_once, any_errors_fatal and max_fail_percentage.
func (t *Tally) Culprit() string {
	if own := t.machines[controller]; t.stopped || own != nil && own.failure.Status != "" {
		return ""
	}
	for _, name := range slices.Backward(t.failed) {
		if machine := t.machines[name]; !machine.finished && machine.failure.Status != "" {
			return name
		}
	}
	return ""
}

// Outcome returns a machine's state once the run is over, and its explanation.
// A machine is still pending if the run stopped before any play reached it, or for another's failure.
func (t *Tally) Outcome(name string) (State, string) {
	machine := t.machines[name]
	if machine == nil {
		machine = &progress{}
	}
	cutShort := !machine.finished && machine.failure.Status == "" && t.Culprit() != ""
	switch {
	case cutShort && machine.matched:
		return StatePending, fmt.Sprintf("Not finished: Ansible stopped after %s failed.", t.Culprit())
	case cutShort:
		return StatePending, fmt.Sprintf("Not reached: Ansible stopped after %s failed.", t.Culprit())
	case !machine.matched && !machine.finished:
		return StatePending, "The run stopped before it reached this machine."
	case machine.finished && machine.matched:
		return StateDone, ""
	case machine.finished:
		return StateSkipped, "No play matched this machine."
	case machine.failure.Status == StatusUnreachable:
		return StateUnreachable, describe(machine.failure)
	case machine.failure.Status == StatusFailed:
		return StateFailed, describe(machine.failure)
	case t.complaint != "":
		return StateFailed, "The run stopped before this machine had finished: " + t.complaint
	default:
		return StateFailed, "The run stopped before this machine had finished."
	}
}

// Changed returns how many tasks changed a machine, or in a dry run would have.
func (t *Tally) Changed(name string) int {
	if machine := t.machines[name]; machine != nil {
		return machine.changed
	}
	return 0
}

// Complaint returns the last error that was about the run and no machine of it, or "".
func (t *Tally) Complaint() string { return t.complaint }

func describe(failure Event) string {
	return Shorten(failure.Task+": "+failure.Text, longestMessage, " … ")
}

// Shorten puts a mark in place of the middle of a text that has more bytes than most.
// It keeps more of the end, which is where a command says why it failed.
func Shorten(text string, most int, mark string) string {
	if len(text) <= most {
		return text
	}
	head := most / 3
	return strings.ToValidUTF8(text[:head], "") + mark + strings.ToValidUTF8(text[len(text)-(most-head):], "")
}
