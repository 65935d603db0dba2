package fleet

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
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

// Statuses returns how each node set of an environment stands, by name.
func (s *Service) Statuses(ctx context.Context, environment string) ([]Status, error) {
	return view(ctx, s, anywhere, func(tx Tx) ([]Status, error) {
		statuses, err := tx.Statuses(ctx, inEnvironment(environment).Environment, "")
		return slices.DeleteFunc(statuses, func(status Status) bool { return hidden(ctx, document.KindNodeSet.Key(environment, status.Name)) }), err
	})
}

// Status returns how one node set stands.
func (s *Service) Status(ctx context.Context, key document.Key) (Status, error) {
	return view(ctx, s, key, func(tx Tx) (Status, error) {
		if _, err := tx.NodeSet(ctx, key); err != nil {
			return Status{}, err
		}
		statuses, err := tx.Statuses(ctx, key.Environment, key.Name)
		if err != nil {
			return Status{}, err
		}
		return statuses[0], nil
	})
}

// Revision returns what a node set compiles to or, given a version, what that rollout shipped.
func (s *Service) Revision(ctx context.Context, key document.Key, version int) (*revision.Revision, error) {
	return view(ctx, s, key, func(tx Tx) (*revision.Revision, error) {
		if version == 0 {
			return s.currentRevision(ctx, tx, key)
		}
		record, err := tx.Rollout(ctx, key, version)
		if err != nil {
			return nil, err
		}
		return s.readRevision(ctx, tx, record.Frozen.Revision)
	})
}

// Pending returns what a rollout would do now: the difference between what is
// saved and what each machine was last given.
func (s *Service) Pending(ctx context.Context, key document.Key) (NodeSetPlan, error) {
	return view(ctx, s, key, func(tx Tx) (NodeSetPlan, error) {
		head, err := tx.NodeSet(ctx, key)
		if err != nil {
			return NodeSetPlan{}, err
		}
		machines, err := tx.MachinesOf(ctx, key)
		if err != nil {
			return NodeSetPlan{}, err
		}
		plans, err := s.pendingIn(ctx, tx, head, machines)
		if err != nil {
			return NodeSetPlan{}, err
		}
		saved, err := readShared(ctx, tx, head.Shared)
		if err != nil {
			return NodeSetPlan{}, err
		}
		named := byName(machines)
		for i, plan := range plans {
			if hold := holdOn(named, plan.Name, plan.Successor); hold != nil {
				plans[i].Skipped = hold.String()
			} else if machine := named[plan.Name]; machine != nil && machine.Retiring() && saved.RemovePlaybook == nil {
				plans[i].Skipped = "The node set has no removePlaybook, so it stays until it is forgotten."
			}
		}
		untouched := countUntouched(machines, func(machine *Machine) string { return machine.Name }, plans)
		return NodeSetPlan{Name: key.Name, Environment: key.Environment, Machines: plans, Untouched: untouched, Revision: string(head.Revision)}, nil
	})
}

// pendingFor returns a plan for each of the machines that is out of date.
func pendingFor(ctx context.Context, tx Tx, machines []*Machine) ([]MachinePlan, error) {
	plans := []MachinePlan{}
	var changed []*Machine
	var desired []Snapshot
	for _, machine := range machines {
		switch {
		case machine.UpToDate:
		case machine.Applied.Host == "" || machine.Retiring():
			plans = append(plans, newMachinePlan(machine.Name, machine.action()))
		default:
			changed, desired = append(changed, machine), append(desired, machine.Desired)
		}
	}
	after, err := readSnapshots(ctx, tx, desired...)
	if err != nil {
		return nil, err
	}
	comparisons := make([]comparison, len(changed))
	for i, machine := range changed {
		comparisons[i] = comparison{before: machine.Applied, after: after[i]}
	}
	compared, err := compare(ctx, tx, comparisons)
	for i := range compared {
		if changed[i].Applied.Fingerprint == unknownFingerprint {
			compared[i].Reasons = append(compared[i].Reasons, "unfinished run")
		}
	}
	return slices.Concat(plans, compared), err
}

// refuseIfActive refuses what cannot be done while a node set has a rollout under way.
func refuseIfActive(ctx context.Context, tx Tx, key document.Key) error {
	active, err := tx.ActiveRollout(ctx, key)
	if active != nil {
		return errUnderWay(active)
	}
	return err
}

func errUnderWay(active *Record) error {
	return fault.New(fault.Conflict, "Rollout %d of %s is under way; wait for it to end, or cancel it.", active.Version, active.Key())
}
