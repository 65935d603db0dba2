package state

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// NodeSetTx stores which revision each node set's documents compile to.
type NodeSetTx interface {
	NodeSet(ctx context.Context, key document.Key) (Head, error)
	// NodeSets returns those of an environment, by name.
	NodeSets(ctx context.Context, environment string) ([]Head, error)
	// Statuses returns those of an environment by name or, given a name, only that one.
	Statuses(ctx context.Context, environment, only string) ([]Status, error)
	PutNodeSet(ctx context.Context, head Head) error
	DeleteNodeSet(ctx context.Context, key document.Key) error
}

// Census counts machines. Total is UpToDate + OutOfDate - Missing.
type Census struct {
	Total    int                  `json:"total"`
	ByState  map[MachineState]int `json:"byState"`
	UpToDate int                  `json:"upToDate"`
	// OutOfDate counts those that a rollout would run, the retiring included, and the missing.
	OutOfDate int `json:"outOfDate"`
	// Missing counts the VMs that a pool lacks. They are not machines yet, so no search finds them.
	Missing int `json:"missing"`
	// Drifted leaves out the retiring, which nothing corrects.
	Drifted int `json:"drifted"`
	Held    int `json:"held"`
	// Unreachable counts those that did not answer the last run of any kind, and those whose VM is in trouble.
	Unreachable int `json:"unreachable"`
	// Waiting counts the out-of-date machines whose state is neither failed nor unreachable.
	Waiting int `json:"-"`
}

// Add counts the machines of another census too.
func (c *Census) Add(other Census) {
	if c.ByState == nil {
		c.ByState = map[MachineState]int{}
	}
	for state, count := range other.ByState {
		c.ByState[state] += count
	}
	c.Total += other.Total
	c.UpToDate += other.UpToDate
	c.OutOfDate += other.OutOfDate
	c.Missing += other.Missing
	c.Drifted += other.Drifted
	c.Held += other.Held
	c.Unreachable += other.Unreachable
	c.Waiting += other.Waiting
}

// Status is how a node set stands.
type Status struct {
	Name     string `json:"name"`
	Machines Census `json:"machines"`
	// Latest is what is under way, or else the last rollout that was no job. It has counts in place of machines.
	Latest *rollout.Rollout `json:"latest"`
}
