// Package rehearsal turns the events of a run into effects that people can read. It does no I/O.
//
//	events ──Watcher──▶ Observations ──Ledger.Add──▶ Ledger ──Ledger.Report──▶ Report ──▶ text, Markdown
//
// An Observation has one machine's true text. It is compared with a look at the live revision to tell drift, with
// a repeated look to tell what differs on every run, and with a rehearsal to find surprises. A Ledger is what is
// stored: each effect once, with every machine's own values apart.
package rehearsal

import (
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/rollout"
)

// Shape is an effect or, if it has a Doubt, a task that cannot be foreseen. It is stored as JSON, so its tags are a format.
type Shape struct {
	Place   string `json:"place,omitempty"`
	Task    string `json:"task,omitempty"`
	Module  string `json:"module,omitempty"`
	Handler bool   `json:"handler,omitempty"`
	Item    string `json:"item,omitempty"`
	Path    string `json:"path,omitempty"`
	// Says is the effect in plain words, or the reason for the doubt.
	Says string `json:"says,omitempty"`
	// Diff has only the lines that go and come.
	Diff  string        `json:"diff,omitempty"`
	Doubt rollout.Doubt `json:"doubt,omitempty"`
	// Quiet marks a doubt about a task that reports no change.
	Quiet bool `json:"quiet,omitempty"`
}

// texts are the fields in which a machine's own values can stand.
func (s *Shape) texts() [5]*string { return [...]*string{&s.Task, &s.Item, &s.Path, &s.Says, &s.Diff} }

// Drift says how much of an effect the machine's live revision would have too.
type Drift string

// The kinds of drift. An effect of the change alone has none.
const (
	AllDrift  Drift = "all"
	SomeDrift Drift = "some"
)

// Step is a Shape on one machine.
type Step struct {
	Shape
	Drift Drift
	// Varies has the lines of Diff that differ on every run.
	Varies []Pattern
	// opaque says that Ansible does not show all of the effect.
	opaque bool
}

// Observation is what one run did to one machine, or would do.
type Observation struct {
	Machine string
	Steps   []Step
	// Own are the values that tell the machine from others.
	Own []Value
	// seen has the place of every task that it came to.
	seen []string
	// turns are where it went on to tasks that a run may pass by.
	turns []turn
	// stumbled says that its last task failed for want of what earlier ones would have done.
	stumbled bool
}

// turn is an include that was entered, or a failure that may lead to a rescue, after some steps.
type turn struct {
	place string
	steps int
}

// turnedHere follows the place of a turn among those that were seen.
const turnedHere = " turned"

// Watcher gathers the observations of one run, from masked events.
type Watcher struct {
	// Check says that the run is in check mode.
	Check    bool
	machines map[string]*Observation
}

// Of returns what has been seen of a machine, which may be nothing.
func (w *Watcher) Of(machine string) *Observation {
	if w.machines == nil {
		w.machines = map[string]*Observation{}
	}
	if w.machines[machine] == nil {
		w.machines[machine] = &Observation{Machine: machine}
	}
	return w.machines[machine]
}

// Others returns the hosts beside some machines that a play had an effect on, such as localhost.
func (w *Watcher) Others(machines []string) (others []string) {
	listed := make(map[string]bool, len(machines))
	for _, name := range machines {
		listed[name] = true
	}
	for name, seen := range w.machines {
		if !listed[name] && len(seen.Steps) > 0 {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	return others
}

// Add takes in an event.
func (w *Watcher) Add(event rollout.Event) {
	switch event.Type {
	case rollout.EventFacts:
		seen := w.Of(event.Machine)
		seen.Own = append(seen.Own, ownFacts(event.Text)...)
	case rollout.EventDetail:
		event.Task, event.Text = oneLine(event.Task), oneLine(event.Text)
		event.Detail.Rewrite(Visible)
		w.Of(event.Machine).add(event, w.Check)
	default:
	}
}

func (o *Observation) add(event rollout.Event, check bool) {
	detail := event.Detail
	if len(o.seen) == 0 || o.seen[len(o.seen)-1] != detail.Place {
		o.seen = append(o.seen, detail.Place)
	}
	task := Shape{Place: detail.Place, Task: event.Task, Module: detail.Module, Handler: detail.Handler}
	failed := event.Status == rollout.StatusFailed || event.Status == rollout.StatusIgnored
	if failed || isInclude(detail.Module) && event.Status != rollout.StatusSkipped {
		o.seen, o.turns = append(o.seen, detail.Place+turnedHere), append(o.turns, turn{detail.Place, len(o.Steps)})
	}
	if check && failed {
		o.stumbled = detail.Needs != "" || o.hasPending() && lacksSomething(event.Text)
		detail.Doubt = rollout.DoubtFailed
	}
	changed := event.Status == rollout.StatusChanged
	if changed && (!check || detail.Doubt != rollout.DoubtRan) {
		effect := task
		effect.Item, effect.Path = oneLine(detail.Item), oneLine(detail.Path)
		effect.Says, effect.Diff = describe(detail, check)
		o.Steps = append(o.Steps, Step{Shape: effect, opaque: detail.Doubt != "" || detail.Unshown != ""})
	}
	if !check || detail.Doubt == "" {
		return
	}
	task.Doubt, task.Says = detail.Doubt, reasonFor(event, o.stumbled)
	task.Quiet = !changed && slices.Contains([]rollout.Doubt{rollout.DoubtRan, rollout.DoubtNoLog, rollout.DoubtNoDiff}, detail.Doubt)
	o.addDoubt(task)
}

// addDoubt lists a loop once for each doubt.
func (o *Observation) addDoubt(doubt Shape) {
	for i, earlier := range slices.Backward(o.Steps) {
		if earlier.Place != doubt.Place {
			break
		}
		if earlier.Doubt == doubt.Doubt {
			if !doubt.Quiet {
				o.Steps = append(slices.Delete(o.Steps, i, i+1), Step{Shape: doubt})
			}
			return
		}
	}
	o.Steps = append(o.Steps, Step{Shape: doubt})
}

// hasPending reports whether check mode has left anything undone so far.
func (o *Observation) hasPending() bool {
	return slices.ContainsFunc(o.Steps, func(step Step) bool { return !step.Quiet && step.Doubt != rollout.DoubtRan })
}

// absence matches how modules say that a file, a service, a package, a user or a listener is not there.
var absence = regexp.MustCompile(`(?i)not (be )?(found|exist|present|installed|available)|n't exist|no such|(could not|cannot|unable to|failed to) (find|look ?up|connect|import)|` +
	`no package|is absent|missing|unknown (user|group)|connection refused|must be installed|non-zero return code`)

func lacksSomething(failure string) bool {
	return absence.MatchString(failure) && !strings.Contains(failure, "Ansible Controller") && !strings.Contains(failure, "required arguments")
}

// Excuse is for a machine on which the run failed. It reports whether that was
// only because earlier tasks did not really run, and then notes that later ones were not seen.
func (o *Observation) Excuse() bool {
	for i, step := range slices.Backward(o.Steps) {
		if o.stumbled && step.Doubt == rollout.DoubtFailed {
			o.Steps[i].Says += " The tasks after it were not rehearsed."
			return true
		}
	}
	return false
}

// Acted reports whether a task with check_mode: false has changed the machine.
func (o *Observation) Acted() bool {
	return slices.ContainsFunc(o.Steps, func(step Step) bool { return step.Doubt == rollout.DoubtRan && !step.Quiet })
}

// Changes reports whether there is any effect.
func (o *Observation) Changes() bool {
	return slices.ContainsFunc(o.Steps, func(step Step) bool { return step.Doubt == "" })
}
