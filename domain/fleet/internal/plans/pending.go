package plans

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// MachinePending returns what a rollout would do to a machine, or nil if it is up to date.
func (s *Service) MachinePending(ctx context.Context, environment, name string) (*MachinePlan, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) (*MachinePlan, error) {
		return s.pendingOn(ctx, tx, machine)
	})
}

// Pending returns what a rollout would do now: the difference between what is
// saved and what each machine was last given.
func (s *Service) Pending(ctx context.Context, key document.Key) (NodeSetPlan, error) {
	return permit.View(ctx, s.config.Store, "work out what is pending", key, func(tx state.Tx) (NodeSetPlan, error) {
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
		saved, err := revisions.ReadShared(ctx, tx, head.Shared)
		if err != nil {
			return NodeSetPlan{}, err
		}
		named := state.Named(machines)
		for i, plan := range plans {
			if hold := state.HoldOn(named, plan.Name, plan.Successor); hold != nil {
				plans[i].Skipped = hold.String()
			} else if machine := named[plan.Name]; machine != nil && machine.Retiring() && saved.RemovePlaybook == nil {
				plans[i].Skipped = "The node set has no removePlaybook, so it stays until it is forgotten."
			}
		}
		untouched := CountUntouched(machines, func(machine *state.Machine) string { return machine.Name }, plans)
		return NodeSetPlan{Name: key.Name, Environment: key.Environment, Machines: plans, Untouched: untouched, Revision: string(head.Revision)}, nil
	})
}

// pendingFor returns a plan for each of the machines that is out of date.
func pendingFor(ctx context.Context, tx state.Tx, machines []*state.Machine) ([]MachinePlan, error) {
	plans := []MachinePlan{}
	var changed []*state.Machine
	var desired []state.Snapshot
	for _, machine := range machines {
		switch {
		case machine.UpToDate:
		case machine.Applied.Host == "" || machine.Retiring():
			plans = append(plans, NewMachinePlan(machine.Name, machine.Action()))
		default:
			changed = append(changed, machine)
			desired = append(desired, machine.Desired)
		}
	}
	after, err := revisions.ReadSnapshots(ctx, tx, desired...)
	if err != nil {
		return nil, err
	}
	comparisons := make([]comparison, len(changed))
	for i, machine := range changed {
		comparisons[i] = comparison{before: machine.Applied, after: after[i]}
	}
	compared, err := compare(ctx, tx, comparisons)
	for i := range compared {
		if changed[i].Applied.Fingerprint == state.UnknownFingerprint {
			compared[i].Reasons = append(compared[i].Reasons, "unfinished run")
		}
	}
	return slices.Concat(plans, compared), err
}

// pendingIn returns what a rollout of a node set would do to some of its machines, and the VMs that it would create.
func (s *Service) pendingIn(ctx context.Context, tx state.Tx, head state.Head, machines []*state.Machine) ([]MachinePlan, error) {
	r, err := pools.Read(ctx, tx, head.Key)
	if err != nil {
		return nil, err
	}
	if len(r.Members)+head.Missing == 0 {
		return pendingFor(ctx, tx, machines)
	}
	current, err := s.revisions.Read(ctx, tx, head.Revision)
	if err != nil {
		return nil, err
	}
	plans, moved := []MachinePlan{}, map[string]bool{}
	for _, move := range r.Moves(current, nil) {
		plans = append(plans, explainMove(r, move, current))
		moved[move.Name], moved[move.Successor] = true, true
	}
	others, err := pendingFor(ctx, tx, slices.DeleteFunc(slices.Clone(machines), func(machine *state.Machine) bool { return moved[machine.Name] }))
	return append(plans, others...), err
}

// pendingOn returns what a rollout would do to one machine, or nil.
func (s *Service) pendingOn(ctx context.Context, tx state.Tx, machine *state.Machine) (*MachinePlan, error) {
	head, err := tx.NodeSet(ctx, machine.Set())
	if err != nil && !fault.Is(err, fault.NotFound) { // a retiring machine may outlast its set
		return nil, err
	}
	plans, err := s.pendingIn(ctx, tx, head, []*state.Machine{machine})
	if i := slices.IndexFunc(plans, func(plan MachinePlan) bool { return plan.Name == machine.Name || plan.Successor == machine.Name }); i >= 0 {
		return &plans[i], err
	}
	return nil, err
}
