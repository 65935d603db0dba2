package rollout

import "strings"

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
	case EventResult:
		machine.matched = true
		if event.Status == StatusChanged {
			machine.changed++
		}
		if event.Status == StatusFailed || event.Status == StatusUnreachable {
			machine.failure = event
			if event.Machine == controller {
				t.complaint = controller + ": " + describe(event)
			}
		}
	default:
	}
}

// Stop records why the runner gave up, which says more than Ansible's last words.
func (t *Tally) Stop(cause string) { t.complaint = cause }

// Outcome returns a machine's state once the run is over, and its explanation.
// A machine is still pending if the run stopped before any play reached it.
func (t *Tally) Outcome(name string) (State, string) {
	machine := t.machines[name]
	switch {
	case machine == nil || !machine.matched && !machine.finished:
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
	message := failure.Task + ": " + failure.Text
	if len(message) > longestMessage {
		return strings.ToValidUTF8(message[:longestMessage], "") + "…"
	}
	return message
}
