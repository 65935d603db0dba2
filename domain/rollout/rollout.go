// Package rollout holds the states of a rollout and decides its next step. It
// does no I/O: the engine in package fleet acts on what it decides.
//
//	waiting ◀──▶ running ──▶ succeeded | failed | cancelled
//	   ▲  ▲         ▲                     │
//	   │  └▶ paused ◀                     │
//	   └───────────── retry ──────────────┘
package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// Phase is how far a rollout has come.
type Phase string

// The phases. A guard holds a waiting rollout, and a person a paused one.
const (
	Waiting   Phase = "waiting"
	Running   Phase = "running"
	Paused    Phase = "paused"
	Succeeded Phase = "succeeded"
	Failed    Phase = "failed"
	Cancelled Phase = "cancelled"
)

// Active reports whether the rollout is still under way.
func (p Phase) Active() bool { return p == Waiting || p == Running || p == Paused }

// State is how far one machine has come in a rollout.
type State string

// The states of a machine in a rollout. One that is checking has come through its playbooks, and has yet to pass the checks.
const (
	StatePending     State = "pending"
	StateRunning     State = "running"
	StateChecking    State = "checking"
	StateDone        State = "done"
	StateFailed      State = "failed"
	StateUnreachable State = "unreachable"
	StateSkipped     State = "skipped"
)

// Finished reports whether a retry has nothing left to do for the machine.
func (s State) Finished() bool { return s == StateDone || s == StateSkipped }

// Failure reports whether the state counts against the failure budget.
func (s State) Failure() bool { return s == StateFailed || s == StateUnreachable }

// Action is what a plan or a rollout does to a machine.
type Action string

// The actions. Visit is that of a job.
const (
	Create      Action = "create"
	Replace     Action = "replace"
	Reconfigure Action = "reconfigure"
	Remove      Action = "remove"
	Visit       Action = "run"
)

// Cause is why a rollout started.
type Cause struct {
	Type string `json:"type"`
	From string `json:"from,omitempty"`
}

// Rollout is a numbered attempt to bring machines to one frozen revision, or to
// run a job on them. It is stored as JSON, so its tags are a format.
type Rollout struct {
	Environment string  `json:"environment"`
	NodeSet     string  `json:"nodeSet"`
	Version     int     `json:"version"`
	Phase       Phase   `json:"phase"`
	Message     string  `json:"message"`
	Causes      []Cause `json:"causes"`
	// Reason says why the rollout ended as it did, what it is doing, or what it is waiting for.
	Reason string `json:"reason,omitempty"`
	Author string `json:"author"`
	// Revision identifies what is shipped.
	Revision string `json:"revision"`
	// Digest is the same for revisions that give machines the same.
	Digest string `json:"digest,omitempty"`
	// Commits are those of its playbooks from Git, and Plan is the ID of the reviewed plan that it was bound to.
	Commits Commits `json:"commits,omitempty"`
	Plan    string  `json:"plan,omitempty"`
	// Attempts are the earlier tries at the same, oldest first.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Before points to what its machines had when it was decided.
	Before string `json:"before,omitempty"`
	// Decision is nil in rollouts that the first release stored.
	Decision *Summary `json:"decision,omitempty"`

	CreatedAt  time.Time       `json:"createdAt"`
	StartedAt  time.Time       `json:"startedAt,omitzero"`
	FinishedAt time.Time       `json:"finishedAt,omitzero"`
	Policy     document.Policy `json:"policy"`
	// Limited says that it was asked to run only some machines.
	Limited bool `json:"limited,omitempty"`
	// Exhaustive says that its limit left out no machine that was out of date.
	Exhaustive bool `json:"exhaustive,omitempty"`
	// DeletesDisks says that the data disks of the VMs that it destroys go too.
	DeletesDisks bool `json:"deletesDisks,omitempty"`
	// Former says that it belongs to a deleted node set, whose name another has taken.
	Former bool `json:"former,omitempty"`

	Job      *Job      `json:"job,omitempty"`
	Rollback *Rollback `json:"rollback,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Wait     *Wait     `json:"waiting,omitempty"`
	Trial    *Trial    `json:"trial,omitempty"`
	// Rehearsal is the one that binds it, if any.
	Rehearsal *Rehearsed `json:"rehearsal,omitempty"`
	// Ending is set when the rollout must end in that phase, for Reason, as soon as it can.
	Ending Phase `json:"ending,omitempty"`

	Counts   map[State]int `json:"counts"`
	Machines []Machine     `json:"machines"`
}

// Job is a run that changes no fingerprint.
type Job struct {
	// Playbook is empty for those of the node set.
	Playbook  string    `json:"playbook,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	ExtraVars value.Map `json:"extraVars,omitempty"`
	// Check makes it a dry run.
	Check bool `json:"check,omitempty"`
	// Probe only signs in.
	Probe bool `json:"probe,omitempty"`
	// Template names a job template, which then gives Playbook. Once a job has started,
	// Parameters are all of its values, with a mask for each password.
	Template   string    `json:"template,omitempty"`
	Parameters value.Map `json:"parameters,omitempty"`
}

// Inspects reports whether the job only looks: a probe, or a dry run of the node set's own playbooks.
func (j *Job) Inspects() bool {
	return j != nil && (j.Probe || j.Check && j.Playbook == "" && len(j.ExtraVars) == 0)
}

// HasPasswords reports whether a job that has started, or nil, was given a password.
func (j *Job) HasPasswords() bool {
	return j != nil && slices.ContainsFunc(j.Parameters, func(parameter value.Member) bool { return parameter.Value.Text() == document.Mask })
}

// Rollback marks a rollout of an earlier one's revision.
type Rollback struct {
	ToVersion int  `json:"toVersion"`
	Automatic bool `json:"automatic,omitempty"`
}

// Approval is a second person's consent.
type Approval struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// Trial is a batch that has run, and has yet to prove healthy.
type Trial struct {
	Batch int `json:"batch"`
	// SoakUntil is set once its checks have passed. They run again then.
	SoakUntil time.Time `json:"soakUntil,omitzero"`
}

// Machine is one machine's part in a rollout. It is stored as JSON too.
type Machine struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	State  State  `json:"state"`
	Batch  int    `json:"batch"`
	Canary bool   `json:"canary,omitempty"`
	// Message explains the state: for a failure, the task and what it said.
	Message    string    `json:"message,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`

	// Passed says that its checks and soak are behind it, even if a retry runs others of its batch.
	Passed bool `json:"passed,omitempty"`
	// Revision is set if the machine gets another than the rollout's, namely its live one.
	Revision string `json:"revision,omitempty"`
	// WouldChange is what a dry run found. Drifted says that it did so with the machine's live configuration.
	WouldChange bool `json:"wouldChange,omitempty"`
	Drifted     bool `json:"drifted,omitempty"`

	// The rest is for pools. Zone is that of the new VM, if there is one, and Motive why the machine comes or goes.
	Zone   string `json:"zone,omitempty"`
	Motive string `json:"motive,omitempty"`
	// A replacement destroys the VM with this ID, and builds the machine Successor.
	VM        string `json:"vm,omitempty"`
	Successor string `json:"successor,omitempty"`
	// Ordinal is the old VM's, by which the successor's units get the same numbers.
	Ordinal int `json:"ordinal,omitempty"`
	// DataDisks says what becomes of them, and LostDisks names those that are deleted.
	DataDisks string `json:"dataDisks,omitempty"`
	// LostDisks is a pointer so that machines can be compared with ==.
	LostDisks *[]Disk `json:"lostDisks,omitempty"`
}

// Lost returns the data disks that are deleted.
func (m Machine) Lost() []Disk {
	if m.LostDisks == nil {
		return nil
	}
	return *m.LostDisks
}

// Touched reports whether the rollout has done anything to the machine.
func (m Machine) Touched() bool {
	return m.State != StatePending && m.State != StateSkipped || !m.FinishedAt.IsZero()
}

// Subject returns the machine that the playbooks run on: the successor, if there is one.
func (m Machine) Subject() string { return cmp.Or(m.Successor, m.Name) }

// Key returns the key of the node set.
func (r *Rollout) Key() document.Key { return document.KindNodeSet.Key(r.Environment, r.NodeSet) }

// SetMachines sets Machines, and Counts to match.
func (r *Rollout) SetMachines(machines []Machine) {
	r.Machines, r.Counts = append([]Machine{}, machines...), map[State]int{}
	for _, machine := range machines {
		r.Counts[machine.State]++
	}
}

// ListCausesFirst puts the failures of a batch that Ansible cut short before the machines that they kept from finishing.
func (r *Rollout) ListCausesFirst() {
	cut := slices.IndexFunc(r.Machines, func(m Machine) bool { return m.State == StatePending && !m.FinishedAt.IsZero() })
	if cut < 0 || r.Phase != Failed {
		return
	}
	var failed, others []Machine
	batch := r.Machines[cut].Batch
	first := slices.IndexFunc(r.Machines, func(m Machine) bool { return m.Batch == batch })
	for _, machine := range r.Machines[first:] {
		if machine.Batch == batch && machine.State.Failure() {
			failed = append(failed, machine)
		} else {
			others = append(others, machine)
		}
	}
	r.Machines = slices.Concat(r.Machines[:first], failed, others)
}

// Count returns how many machines are in any of the states or, for none, in all.
func (r *Rollout) Count(states ...State) int {
	total := 0
	for state, count := range r.Counts {
		if len(states) == 0 || slices.Contains(states, state) {
			total += count
		}
	}
	return total
}

// OnTrial reports whether a machine has come through its playbooks, and has yet to pass its checks or its soak.
func (r *Rollout) OnTrial(m Machine) bool {
	return r.Trial != nil && m.Batch == r.Trial.Batch && m.Action != Remove && !m.Passed && (m.State == StateChecking || m.State == StateDone)
}

// Good reports whether the rollout has proved its revision. A trial on some machines does not, nor does one that skipped them all.
func (r *Rollout) Good() bool {
	skippedAll := r.Count(StateSkipped) > 0 && r.Count(StateDone) == 0
	return r.Phase == Succeeded && (!r.Limited || r.Exhaustive) && !skippedAll
}

// Retryable reports whether the rollout has ended with something left to do.
func (r *Rollout) Retryable() bool {
	return !r.Former && !r.IsRehearsal() && !r.Phase.Active() && (r.Phase != Succeeded || r.Count(StateDone, StateSkipped) < r.Count())
}

// Line is one entry of a rollout's log. Its text is masked.
type Line struct {
	Sequence int       `json:"sequence"`
	At       time.Time `json:"at"`
	// Machine is empty for what Ansible or Rollcall says of the whole run.
	Machine string `json:"machine,omitempty"`
	Task    string `json:"task,omitempty"`
	Status  Status `json:"status,omitempty"`
	Text    string `json:"text,omitempty"`
}

// String gives the line as a plain-text log has it.
func (l Line) String() string {
	text := l.At.UTC().Format(time.RFC3339)
	if l.Machine != "" {
		text += " " + l.Machine + " " + string(l.Status) + " [" + l.Task + "]"
	}
	if l.Text != "" {
		// Indented, so that no text can pass for a line of its own.
		text += " " + strings.ReplaceAll(l.Text, "\n", "\n    ")
	}
	return text
}
