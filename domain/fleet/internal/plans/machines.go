package plans

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/parallel"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// planMachines works out, for every affected set, its machines' new rows and its part of the plan.
func (d *drafter) planMachines(ctx context.Context, tx state.Tx) error {
	listed := map[ipam.Holder]bool{}
	for _, set := range d.Sets {
		for _, member := range set.roster.Members {
			listed[ipam.Holder{Environment: set.Key.Environment, Machine: member.Name}] = true
		}
		if set.After != nil {
			for _, host := range set.After.Inventory.Hosts {
				listed[ipam.Holder{Environment: set.Key.Environment, Machine: host.Name}] = true
			}
		}
	}
	leaving := map[document.Key][]string{}
	for holder, machine := range d.known {
		if _, elsewhere := d.input.Members[holder]; !listed[holder] && !elsewhere && !machine.Retiring() {
			leaving[machine.Set()] = append(leaving[machine.Set()], machine.Name)
		}
	}
	for _, set := range d.Sets {
		plan := newNodeSetPlan(set.Key)
		if set.After != nil {
			if err := d.planHosts(ctx, tx, set, &plan); err != nil {
				return err
			}
		}
		retiring, err := tx.MachinesNamed(ctx, set.Key.Environment, leaving[set.Key])
		if err != nil {
			return err
		}
		slices.SortFunc(retiring, func(a, b *state.Machine) int { return cmp.Compare(a.Name, b.Name) })
		for _, machine := range retiring {
			machine.State = state.Retiring
			set.Machines = append(set.Machines, machine)
			plan.Machines = append(plan.Machines, NewMachinePlan(machine.Name, rollout.Remove))
		}
		if len(plan.Machines) > 0 || set.Head.Revision != set.Before.Revision {
			*d.PlanOf(set.Key) = plan
		}
	}
	return nil
}

func (d *drafter) planHosts(ctx context.Context, tx state.Tx, set *SetDraft, plan *NodeSetPlan) error {
	head, encoded, err := d.revisions.EncodeAfter(set.Before, set.After, d.Blobs)
	if err != nil {
		return err
	}
	set.Head, set.Encoding, set.References = head, encoded, d.Documents[set.Key].References()
	d.addIndirectReferences(set)
	for _, group := range set.After.Inventory.Groups {
		set.References[document.KindGroup.Key(set.Key.Environment, group.Name)] = false
	}
	if set.After.Pool != nil {
		return d.planPool(ctx, tx, set, plan)
	}
	var pending []comparison
	for _, host := range set.After.Inventory.Hosts {
		desired := encoded.SnapshotOf(host.Name)
		stored := d.known[ipam.Holder{Environment: set.Key.Environment, Machine: host.Name}]
		joins := stored == nil || stored.Retiring()
		if joins || stored.NodeSet != set.Key.Name || stored.Desired.Host != desired.Host || stored.Desired.Fingerprint != desired.Fingerprint {
			set.Machines = append(set.Machines, state.NewMachine(set.After, host, desired))
		}
		sameHost := stored != nil && stored.Desired.Host == desired.Host
		if sameHost && !joins {
			delete(d.Blobs, desired.Host) // stored already
		}
		switch {
		case joins:
			plan.Machines = append(plan.Machines, NewMachinePlan(host.Name, rollout.Create))
		case stored.Desired.Fingerprint != desired.Fingerprint:
			pending = append(pending, comparison{before: stored.Desired, after: revision.Machine{Revision: set.After, Host: host}, sameHost: sameHost})
		default:
			plan.Untouched++
		}
	}
	changed, err := compare(ctx, tx, pending)
	plan.Machines = append(plan.Machines, changed...)
	return err
}

// comparison is a machine as it was stored, and as it is to be.
type comparison struct {
	before state.Snapshot
	after  revision.Machine
	// sameHost says that only what the hosts share has changed, so the stored host need not be read.
	sameHost bool
}

func compare(ctx context.Context, source blob.Source, comparisons []comparison) ([]MachinePlan, error) {
	snapshots := make([]state.Snapshot, len(comparisons))
	for i, comparison := range comparisons {
		if snapshots[i] = comparison.before; comparison.sameHost {
			snapshots[i].Host = ""
		}
	}
	before, err := revisions.ReadSnapshots(ctx, source, snapshots...)
	if err != nil {
		return nil, err
	}
	pairs := make([][2]revision.Machine, len(comparisons))
	for i, comparison := range comparisons {
		before[i].Host = cmp.Or(before[i].Host, comparison.after.Host)
		pairs[i] = [2]revision.Machine{before[i], comparison.after}
	}
	return parallel.Map(pairs, func(pair [2]revision.Machine) MachinePlan {
		return NewMachinePlan(pair[1].Host.Name, rollout.Reconfigure, revision.Diff(pair[0], pair[1])...)
	}), nil
}
