package plans

import (
	"context"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// gatherMembers reads the members of the affected pools, and refuses to leave any without its pool.
func (d *drafter) gatherMembers(ctx context.Context, tx state.Tx) (err error) {
	d.input.PoolMembers = map[document.Key][]inventory.Member{}
	for _, set := range d.Sets {
		set.roster, err = pools.Read(ctx, tx, set.Key)
		if err != nil {
			return err
		}
		if err := d.refuseIfStranded(set); err != nil {
			return err
		}
		if doc := d.Documents[set.Key]; doc != nil && doc.Spec.(*document.NodeSet).Pool != nil {
			d.input.PoolMembers[set.Key] = set.roster.Those((*state.Member).Listed)
		} else if err := d.refuseIfPoolInUse(ctx, tx, set); err != nil {
			return err
		} else if err := d.warnOfSpareDisks(ctx, tx, set); err != nil {
			return err
		}
	}
	return nil
}

func (d *drafter) refuseIfPoolInUse(ctx context.Context, tx state.Tx, set *SetDraft) error {
	if count := len(set.roster.Members); count > 0 {
		return fault.New(fault.Conflict, "%s is a pool with %s; scale it to zero first, with pool.min and pool.replicas at 0.",
			set.Key, english.Plural(count, "VM", "VMs"))
	}
	active, err := tx.ActiveRollout(ctx, set.Key)
	if active == nil {
		return err
	}
	shipped, err := d.revisions.Read(ctx, tx, active.Frozen.Revision)
	if err != nil || shipped.Pool == nil {
		return err
	}
	return state.ErrUnderWay(active)
}

// planPool works out a pool's machines and its part of the plan. Its head and references are set already.
func (d *drafter) planPool(ctx context.Context, tx state.Tx, set *SetDraft, plan *NodeSetPlan) (err error) {
	r := set.roster
	for _, member := range r.Members {
		set.References[document.KindCloud.Key("", member.Built.Cloud)] = true
	}
	stored := func(name string) *state.Machine {
		return d.known[ipam.Holder{Environment: set.Key.Environment, Machine: name}]
	}
	set.Machines, set.Head.Missing, err = r.Rows(set.After, stored, d.Blobs)
	if err != nil {
		return err
	}
	before := &revision.Revision{}
	if set.Before.Revision != "" {
		before, err = d.revisions.Read(ctx, tx, set.Before.Revision)
		if err != nil {
			return err
		}
	}
	plan.Machines = poolDifference(r, before, set.After)
	d.warnOfDisks(set.Key, plan.Machines)
	d.warnOfNames(set)
	plan.Untouched = CountUntouched(r.Members, func(member *state.Member) string { return member.Name }, plan.Machines)
	return d.warnOfKeptDisks(ctx, tx, set, before.Pool)
}

// warnOfNames gives one example of the VMs that could not be built under their names.
func (d *drafter) warnOfNames(set *SetDraft) {
	for _, move := range set.roster.Moves(set.After, nil) {
		if problem := pools.NameProblem(set.Key, set.After.Pool, move); problem != "" {
			d.report.Warnf(d.Documents[set.Key].At("metadata", "name"), "%s", problem)
			return
		}
	}
}

// warnOfSpareDisks names the disks that stay in the cloud when a pool is deleted, or becomes a list of nodes.
func (d *drafter) warnOfSpareDisks(ctx context.Context, tx state.Tx, set *SetDraft) error {
	spares, err := tx.SpareDisks(ctx, set.Key)
	if err != nil || len(spares) == 0 || set.Before.Revision == "" {
		return err
	}
	before, err := d.revisions.Read(ctx, tx, set.Before.Revision)
	if err != nil || before.Pool == nil {
		return err
	}
	for _, spare := range spares {
		d.report.Warnf(fault.Position{}, "%s leaves %s; they stay until you delete them, so do that before you delete the cloud", set.Key, spare.Describe())
	}
	return nil
}

// poolDifference returns what a revision asks of the members that the one before it did not.
func poolDifference(r *pools.Roster, before, after *revision.Revision) []MachinePlan {
	type demand struct {
		pool.Move
		class string
		disks string
	}
	demandOf := func(goal pool.Goal, move pool.Move, of *revision.Revision) demand {
		disks := r.FateOfDisks(move, of.Pool, of.Pool.DataDisks == document.DisksDelete)
		if move.Successor == "" {
			return demand{Move: move, disks: disks}
		}
		return demand{move, goal.ClassOf(move.Zone), disks}
	}
	asked, moved, plans := map[demand]bool{}, map[string]bool{}, []MachinePlan{}
	if before.Pool != nil {
		goal := pools.GoalOf(before)
		for _, move := range r.Moves(before, nil) {
			asked[demandOf(goal, move, before)] = true
		}
	}
	goal := pools.GoalOf(after)
	for _, move := range r.Moves(after, nil) {
		moved[move.Name], moved[move.Successor] = true, true
		if !asked[demandOf(goal, move, after)] {
			plans = append(plans, explainMove(r, move, after))
		}
	}
	if before.Pool == nil {
		return plans
	}
	stays := func(member *state.Member) bool { return !moved[member.Name] }
	before, after = r.Join(before, stays), r.Join(after, stays)
	for i, host := range after.Inventory.Hosts {
		if old := before.Inventory.Hosts[i]; before.Fingerprint(old) != after.Fingerprint(host) {
			changes := revision.Diff(revision.Machine{Revision: before, Host: old}, revision.Machine{Revision: after, Host: host})
			plans = append(plans, NewMachinePlan(host.Name, rollout.Reconfigure, changes...))
		}
	}
	return plans
}

// explainMove names the fields behind a move.
func explainMove(r *pools.Roster, move pool.Move, compiled *revision.Revision) MachinePlan {
	var changes []revision.Change
	switch member := r.Named(move.Name); move.Motive {
	case pool.ForClass:
		changes = compiled.Pool.Outdated(member.ClassIn(compiled.Pool))
	case pool.ForZones:
		changes = []revision.Change{{Field: "pool.zones", Before: member.Zone, After: move.Zone}}
	case pool.ForIdentity:
		changes = []revision.Change{{Field: "pool.identity", Before: string(document.IdentityChanging), After: string(compiled.Pool.Identity)}}
	case pool.ForReplicas:
		changes = []revision.Change{{Field: "pool.replicas", Before: strconv.Itoa(len(r.Members)), After: strconv.Itoa(compiled.Pool.Replicas)}}
	default:
		changes = []revision.Change{{Field: "unfinished rollout"}}
	}
	plan := NewMachinePlan(move.Name, move.Action, changes...)
	plan.DataDisks = r.FateOfDisks(move, compiled.Pool, compiled.Pool.DataDisks == document.DisksDelete)
	plan.Zone = move.Zone
	if move.Action == rollout.Replace {
		plan.Successor = move.Successor
	}
	return plan
}
