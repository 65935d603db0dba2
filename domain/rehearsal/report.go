package rehearsal

import (
	"cmp"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// Rehearsal is a look at what a revision would do to a node set's machines.
type Rehearsal struct {
	ID          string        `json:"id"`
	Environment string        `json:"environment"`
	NodeSet     string        `json:"nodeSet"`
	Phase       rollout.Phase `json:"phase"`
	// Reason says what it waits for or is doing, or why it did not succeed.
	Reason   string `json:"reason,omitempty"`
	Author   string `json:"author"`
	Revision string `json:"revision"`
	// Unsaved says that it was made from documents that had not been saved, and Current that it is of what is saved now.
	Unsaved bool `json:"unsaved,omitempty"`
	Current bool `json:"current"`

	CreatedAt  time.Time `json:"createdAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`

	Progress Progress `json:"progress"`
	// Summary says in one line what it found, once it has ended.
	Summary string `json:"summary,omitempty"`
	Report
}

// Key returns that of its node set.
func (r *Rehearsal) Key() document.Key { return document.KindNodeSet.Key(r.Environment, r.NodeSet) }

// Progress is how far a rehearsal has come.
type Progress struct {
	// Machines counts those that it is to look at, and Answered those that have run a task.
	Machines int `json:"machines"`
	Answered int `json:"answered"`
	// Task is the latest that any has run.
	Task string `json:"task,omitempty"`
}

// Report is what a run did to its machines, or would do.
type Report struct {
	// Groups come largest first.
	Groups    []Group  `json:"groups"`
	Unchanged []string `json:"unchanged"`
	Failed    []Missed `json:"failed"`
	// Unseen were left out, or have not had their turn.
	Unseen []Missed `json:"unseen"`
	// Ran has the tasks that really ran in check mode, since they have check_mode: false.
	Ran       []string   `json:"ran,omitempty"`
	Surprises []Surprise `json:"surprises"`
}

// NewReport returns one whose lists are empty, and in JSON not null.
func NewReport() Report {
	return Report{Groups: []Group{}, Unchanged: []string{}, Failed: []Missed{}, Unseen: []Missed{}, Surprises: []Surprise{}}
}

// Group is machines whose effects are the same, but for their own values.
type Group struct {
	Machines   []string     `json:"machines"`
	Effects    []Effect     `json:"effects"`
	Unforeseen []Unforeseen `json:"unforeseen"`
}

// Effect is what a task, or one item of its loop, changes.
type Effect struct {
	Task    string `json:"task"`
	Module  string `json:"module"`
	Handler bool   `json:"handler,omitempty"`
	Item    string `json:"item,omitempty"`
	Path    string `json:"path,omitempty"`
	// Summary says it in plain words.
	Summary string `json:"summary,omitempty"`
	// Diff has the lines that go and come.
	Diff string `json:"diff"`
	// Drift says that the live revision would do this too. Partly says that the change may add to it.
	Drift  bool `json:"drift"`
	Partly bool `json:"partly,omitempty"`
}

func effectOf(s Shape, drift Drift) Effect {
	return Effect{
		Task: s.Task, Module: s.Module, Handler: s.Handler, Item: s.Item, Path: s.Path, Summary: s.Says, Diff: s.Diff,
		Drift: drift != "", Partly: drift == SomeDrift,
	}
}

// Unforeseen is a task of which a rehearsal cannot say what it will do.
type Unforeseen struct {
	Task   string        `json:"task"`
	Kind   rollout.Doubt `json:"kind"`
	Reason string        `json:"reason"`
}

// Missed is a machine that a run did not come through, with the reason.
type Missed struct {
	Name        string `json:"name"`
	Message     string `json:"message"`
	Unreachable bool   `json:"unreachable,omitempty"`
}

// Report groups the looks at a run's machines. A rehearsal's groups leave out a machine that failed; a rollout's have what was done to it.
func (l *Ledger) Report(run *rollout.Rollout) Report {
	report := NewReport()
	looks := make(map[string]Look, len(l.Looks))
	for _, look := range l.Looks {
		looks[look.Machine] = look
		report.Surprises = append(report.Surprises, look.Surprises...)
		report.Ran = l.appendRan(report.Ran, look)
	}
	changed := Ledger{Shapes: l.Shapes}
	for _, machine := range run.Machines {
		name := machine.Subject()
		look, looked := looks[name]
		delete(looks, name)
		through := machine.State == rollout.StateDone || machine.State == rollout.StateChecking
		switch {
		case l.tells(look) && (through || !run.IsRehearsal()):
			changed.Looks = append(changed.Looks, look)
		case through && looked:
			report.Unchanged = append(report.Unchanged, name)
		case through:
			report.Unseen = append(report.Unseen, Missed{Name: name, Message: "No effects were recorded."})
		case !machine.State.Failure():
			report.Unseen = append(report.Unseen, Missed{Name: name, Message: oneLine(cmp.Or(machine.Message, "It has not had its turn."))})
		}
		if machine.State.Failure() {
			report.Failed = append(report.Failed, Missed{name, oneLine(machine.Message), machine.State == rollout.StateUnreachable})
		}
	}
	for _, look := range l.Looks { // such as localhost
		if _, left := looks[look.Machine]; left && l.tells(look) {
			changed.Looks = append(changed.Looks, look)
		}
	}
	g := newGrouper(&changed)
	for _, members := range g.groups() {
		report.Groups = append(report.Groups, groupOf(members, g.shown))
	}
	return report
}

// tells reports whether a look has an effect, or a doubt that may hide one.
func (l *Ledger) tells(look Look) bool {
	return slices.ContainsFunc(look.Marks, func(mark Mark) bool { return !l.Shapes[mark.Shape].Quiet })
}

func (l *Ledger) appendRan(tasks []string, look Look) []string {
	for _, mark := range look.Marks {
		if shape := l.Shapes[mark.Shape]; shape.Doubt == rollout.DoubtRan {
			if task, _ := fill(shape.Task, mark.Values, asName); !slices.Contains(tasks, task) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// Alone returns one machine's effects in their true text.
func (l *Ledger) Alone(look Look) Group { return groupOf([]Look{look}, l.trueShape) }

func groupOf(members []Look, read func(Mark) Shape) Group {
	group := Group{Machines: make([]string, len(members)), Effects: []Effect{}, Unforeseen: []Unforeseen{}}
	for i, look := range members {
		group.Machines[i] = look.Machine
	}
	for _, mark := range members[0].Marks {
		shape := read(mark)
		doubt := Unforeseen{Task: shape.Task, Kind: shape.Doubt, Reason: shape.Says}
		if shape.Doubt == "" {
			group.Effects = append(group.Effects, effectOf(shape, mark.Drift))
		} else if !slices.Contains(group.Unforeseen, doubt) {
			group.Unforeseen = append(group.Unforeseen, doubt)
		}
	}
	return group
}

// Harmless reports whether every machine was seen, and none would change.
func (r Report) Harmless() bool { return len(r.Groups)+len(r.Failed)+len(r.Unseen) == 0 }

// Withhold leaves of each effect only its task and its path, since the rest can hold secrets that masking does not know.
func (r Report) Withhold() {
	for _, group := range r.Groups {
		group.Withhold()
	}
	for i, surprise := range r.Surprises {
		r.Surprises[i].Real.withhold()
		if surprise.Foreseen != nil {
			surprise.Foreseen.withhold()
		}
	}
}

// Withhold is as for a Report.
func (g Group) Withhold() {
	for i := range g.Effects {
		g.Effects[i].withhold()
	}
}

func (e *Effect) withhold() { e.Item, e.Summary, e.Diff = "", "", "" }
