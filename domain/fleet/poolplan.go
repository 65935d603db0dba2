package fleet

import (
	"context"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// gatherMembers reads the members of the affected pools, and refuses to leave any without its pool.
func (s *Service) gatherMembers(ctx context.Context, tx Tx, d *draft) (err error) {
	d.input.PoolMembers = map[document.Key][]inventory.Member{}
	for _, set := range d.sets {
		if set.roster, err = readRoster(ctx, tx, set.key); err != nil {
			return err
		}
		if doc := d.input.Documents[set.key]; doc != nil && doc.Spec.(*document.NodeSet).Pool != nil {
			d.input.PoolMembers[set.key] = set.roster.those((*Member).listed)
		} else if err := s.refuseIfPoolInUse(ctx, tx, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) refuseIfPoolInUse(ctx context.Context, tx Tx, set *setDraft) error {
	if count := len(set.roster.members); count > 0 {
		return fault.New(fault.Conflict, "%s is a pool with %s; scale it to zero first, with pool.min and pool.replicas at 0.", set.key, english.Plural(count, "VM", "VMs"))
	}
	active, err := tx.ActiveRollout(ctx, set.key)
	if active == nil {
		return err
	}
	if shipped, err := s.readRevision(ctx, tx, active.Frozen.Revision); err != nil || shipped.Pool == nil {
		return err
	}
	return refuseIfActive(ctx, tx, set.key)
}

// planPool works out a pool's machines and its part of the plan. Its head and references are set already.
func (s *Service) planPool(ctx context.Context, tx Tx, d *draft, set *setDraft, plan *NodeSetPlan) (err error) {
	r := set.roster
	for _, member := range r.members {
		set.references[document.KindCloud.Key("", member.Built.Cloud)] = true
	}
	stored := func(name string) *Machine {
		return d.known[ipam.Holder{Environment: set.key.Environment, Machine: name}]
	}
	if set.machines, set.head.Missing, err = r.rows(set.after, stored, d.blobs); err != nil {
		return err
	}
	before := &revision.Revision{}
	if set.before.Revision != "" {
		if before, err = s.readRevision(ctx, tx, set.before.Revision); err != nil {
			return err
		}
	}
	plan.Machines = r.difference(before, set.after)
	warnOfDisks(d, set.key, plan.Machines)
	plan.Untouched = countUntouched(r.members, func(member *Member) string { return member.Name }, plan.Machines)
	return warnOfKeptDisks(ctx, tx, d, set, before.Pool)
}

// difference returns what a revision asks of the members that the one before it did not.
func (r *roster) difference(before, after *revision.Revision) []MachinePlan {
	type demand struct {
		pool.Move
		class string
		disks string
	}
	demandOf := func(goal pool.Goal, move pool.Move, of *revision.Revision) demand {
		disks := r.fateOfDisks(move, of.Pool, of.Pool.DataDisks == document.DisksDelete)
		if move.Successor == "" {
			return demand{Move: move, disks: disks}
		}
		return demand{move, goal.ClassOf(move.Zone), disks}
	}
	asked, moved, plans := map[demand]bool{}, map[string]bool{}, []MachinePlan{}
	if before.Pool != nil {
		goal := goalOf(before)
		for _, move := range r.moves(before, nil) {
			asked[demandOf(goal, move, before)] = true
		}
	}
	goal := goalOf(after)
	for _, move := range r.moves(after, nil) {
		if moved[move.Name], moved[move.Successor] = true, true; !asked[demandOf(goal, move, after)] {
			plans = append(plans, r.explain(move, after))
		}
	}
	if before.Pool == nil {
		return plans
	}
	stays := func(member *Member) bool { return !moved[member.Name] }
	before, after = r.join(before, stays), r.join(after, stays)
	for i, host := range after.Inventory.Hosts {
		if old := before.Inventory.Hosts[i]; before.Fingerprint(old) != after.Fingerprint(host) {
			changes := revision.Diff(revision.Machine{Revision: before, Host: old}, revision.Machine{Revision: after, Host: host})
			plans = append(plans, newMachinePlan(host.Name, rollout.Reconfigure, changes...))
		}
	}
	return plans
}

// explain names the fields behind a move.
func (r *roster) explain(move pool.Move, compiled *revision.Revision) MachinePlan {
	var changes []revision.Change
	switch member := r.named(move.Name); move.Motive {
	case pool.ForClass:
		changes = compiled.Pool.Outdated(member.classIn(compiled.Pool))
	case pool.ForZones:
		changes = []revision.Change{{Field: "pool.zones", Before: member.Zone, After: move.Zone}}
	case pool.ForIdentity:
		changes = []revision.Change{{Field: "pool.identity", Before: string(document.IdentityChanging), After: string(compiled.Pool.Identity)}}
	case pool.ForReplicas:
		changes = []revision.Change{{Field: "pool.replicas", Before: strconv.Itoa(len(r.members)), After: strconv.Itoa(compiled.Pool.Replicas)}}
	default:
		changes = []revision.Change{{Field: "unfinished rollout"}}
	}
	plan := newMachinePlan(move.Name, move.Action, changes...)
	plan.DataDisks = r.fateOfDisks(move, compiled.Pool, compiled.Pool.DataDisks == document.DisksDelete)
	if plan.Zone = move.Zone; move.Action == rollout.Replace {
		plan.Successor = move.Successor
	}
	return plan
}

// pendingIn returns what a rollout of a node set would do to some of its machines, and the VMs that it would create.
func (s *Service) pendingIn(ctx context.Context, tx Tx, head Head, machines []*Machine) ([]MachinePlan, error) {
	r, err := readRoster(ctx, tx, head.Key)
	if err != nil {
		return nil, err
	} else if len(r.members)+head.Missing == 0 {
		return pendingFor(ctx, tx, machines)
	}
	current, err := s.readRevision(ctx, tx, head.Revision)
	if err != nil {
		return nil, err
	}
	plans, moved := []MachinePlan{}, map[string]bool{}
	for _, move := range r.moves(current, nil) {
		plans, moved[move.Name], moved[move.Successor] = append(plans, r.explain(move, current)), true, true
	}
	others, err := pendingFor(ctx, tx, slices.DeleteFunc(slices.Clone(machines), func(machine *Machine) bool { return moved[machine.Name] }))
	return append(plans, others...), err
}

// pendingOn returns what a rollout would do to one machine, or nil.
func (s *Service) pendingOn(ctx context.Context, tx Tx, machine *Machine) (*MachinePlan, error) {
	head, err := tx.NodeSet(ctx, machine.Set())
	if err != nil && !fault.Is(err, fault.NotFound) { // a retiring machine may outlast its set
		return nil, err
	}
	plans, err := s.pendingIn(ctx, tx, head, []*Machine{machine})
	if i := slices.IndexFunc(plans, func(plan MachinePlan) bool { return plan.Name == machine.Name || plan.Successor == machine.Name }); i >= 0 {
		return &plans[i], err
	}
	return nil, err
}
