// Package rollout holds the states of a rollout and decides its next step. It
// does no I/O: the engine in package fleet acts on what it decides.
//
//	waiting ──▶ running ──▶ succeeded | failed | cancelled
//	   ▲                                  │
//	   └───────────── retry ──────────────┘
package rollout

import (
	"time"

	"rollcall/domain/document"
)

// Phase is how far a rollout has come.
type Phase string

// The phases. A waiting rollout has not been picked up by a worker yet.
const (
	Waiting   Phase = "waiting"
	Running   Phase = "running"
	Succeeded Phase = "succeeded"
	Failed    Phase = "failed"
	Cancelled Phase = "cancelled"
)

// Active reports whether the rollout is still under way.
func (p Phase) Active() bool { return p == Waiting || p == Running }

// State is how far one machine has come in a rollout.
type State string

// The states of a machine in a rollout.
const (
	StatePending     State = "pending"
	StateRunning     State = "running"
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

// The actions.
const (
	Create      Action = "create"
	Replace     Action = "replace"
	Reconfigure Action = "reconfigure"
	Remove      Action = "remove"
)

// Cause is why a rollout started.
type Cause struct {
	Type string `json:"type"`
	From string `json:"from,omitempty"`
}

// Rollout is a numbered attempt to bring machines to one frozen revision.
type Rollout struct {
	Environment string  `json:"environment"`
	NodeSet     string  `json:"nodeSet"`
	Version     int     `json:"version"`
	Phase       Phase   `json:"phase"`
	Message     string  `json:"message"`
	Causes      []Cause `json:"causes"`
	// Reason says why the rollout ended as it did, or what it is waiting for.
	Reason     string          `json:"reason,omitempty"`
	Author     string          `json:"author"`
	CreatedAt  time.Time       `json:"createdAt"`
	FinishedAt time.Time       `json:"finishedAt,omitzero"`
	Policy     document.Policy `json:"policy"`
	Machines   []Machine       `json:"machines"`

	// Ending is set when the rollout must end in that phase, for Reason, as soon as it can.
	Ending Phase `json:"-"`
}

// Machine is one machine's part in a rollout.
type Machine struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	State  State  `json:"state"`
	Batch  int    `json:"batch"`
	// Message explains the state: for a failure, the task and what it said.
	Message string `json:"message,omitempty"`
}

// Count returns how many machines are in any of the states.
func (r *Rollout) Count(states ...State) int {
	count := 0
	for _, machine := range r.Machines {
		for _, state := range states {
			if machine.State == state {
				count++
			}
		}
	}
	return count
}

// Retryable reports whether the rollout has ended with something left to do.
func (r *Rollout) Retryable() bool {
	return !r.Phase.Active() && r.Count(StateDone, StateSkipped) < len(r.Machines)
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
