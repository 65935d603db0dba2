package fleet

import (
	"context"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Difference is what a rollout changes.
type Difference struct {
	NodeSetPlan
	// Pool is what changes for a pool as a whole.
	Pool []revision.Change `json:"pool,omitempty"`
}

// CompareRollouts returns what lies between the revisions that two rollouts of a node set shipped.
func (s *Service) CompareRollouts(ctx context.Context, set document.Key, from, to int) (Difference, error) {
	return view(ctx, s, set, func(tx Tx) (Difference, error) {
		var shipped [2]*revision.Revision
		for i, version := range []int{from, to} {
			record, err := tx.Rollout(ctx, set, version)
			if err == nil {
				shipped[i], err = s.readRevision(ctx, tx, record.Frozen.Revision)
			}
			if err != nil {
				return Difference{}, err
			}
		}
		return differenceOf(shipped[0], shipped[1]), nil
	})
}

func newDifference(set document.Key) Difference {
	return Difference{NodeSetPlan: NodeSetPlan{Name: set.Name, Environment: set.Environment, Machines: []MachinePlan{}}}
}

func differenceOf(before, after *revision.Revision) Difference {
	difference := newDifference(after.Key())
	if before.Pool != nil && after.Pool != nil {
		difference.Pool = poolChanges(before, after)
		return difference
	}
	left := machinesOf(before)
	for _, host := range after.Inventory.Hosts {
		switch earlier, existed := left[host.Name]; {
		case !existed:
			difference.Machines = append(difference.Machines, newMachinePlan(host.Name, rollout.Create))
		case before.Fingerprint(earlier.Host) == after.Fingerprint(host):
			difference.Untouched++
		default:
			changes := revision.Diff(earlier, revision.Machine{Revision: after, Host: host})
			difference.Machines = append(difference.Machines, newMachinePlan(host.Name, rollout.Reconfigure, changes...))
		}
		delete(left, host.Name)
	}
	for _, host := range before.Inventory.Hosts {
		if _, removed := left[host.Name]; removed {
			difference.Machines = append(difference.Machines, newMachinePlan(host.Name, rollout.Remove))
		}
	}
	return difference
}

func machinesOf(shipped *revision.Revision) map[string]revision.Machine {
	machines := make(map[string]revision.Machine, len(shipped.Inventory.Hosts))
	for _, host := range shipped.Inventory.Hosts {
		machines[host.Name] = revision.Machine{Revision: shipped, Host: host}
	}
	return machines
}

// poolChanges compares two pools without their members, which come and go by themselves.
func poolChanges(before, after *revision.Revision) []revision.Change {
	var changes []revision.Change
	add := func(more ...revision.Change) {
		for _, change := range more {
			if !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	if before.Pool.Replicas != after.Pool.Replicas {
		add(revision.Change{Field: "pool.replicas", Before: strconv.Itoa(before.Pool.Replicas), After: strconv.Itoa(after.Pool.Replicas)})
	}
	for _, deployment := range before.Pool.Deployments {
		for _, change := range after.Pool.Outdated(&deployment.Class) {
			add(revision.Change(change))
		}
	}
	for _, deployment := range after.Pool.Deployments {
		if before.Pool.In(deployment.Zone) == nil {
			add(revision.Change{Field: "pool.zones", After: deployment.Zone})
		} else {
			add(revision.Diff(before.StandIn(deployment.Zone), after.StandIn(deployment.Zone))...)
		}
	}
	return changes
}

// RolloutPlan returns what a rollout has yet to do: for each machine that it has
// not finished, the difference between what that was last given and what is shipped.
// It is what an approver consents to.
func (s *Service) RolloutPlan(ctx context.Context, set document.Key, version int) (Difference, error) {
	return view(ctx, s, set, func(tx Tx) (Difference, error) {
		difference := newDifference(set)
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return difference, err
		}
		shipped, err := s.readRevision(ctx, tx, record.Frozen.Revision)
		if err != nil {
			return difference, err
		}
		if difference.Machines, difference.Untouched, err = planUnfinished(ctx, tx, record, shipped); err != nil || shipped.Pool == nil || record.Job != nil {
			return difference, err
		}
		good, err := tx.LastRollout(ctx, set, version, rollout.Succeeded)
		if good == nil {
			return difference, err
		}
		earlier, err := s.readRevision(ctx, tx, good.Frozen.Revision)
		if err == nil && earlier.Pool != nil {
			difference.Pool = poolChanges(earlier, shipped)
		}
		return difference, err
	})
}

func planUnfinished(ctx context.Context, tx Tx, record *Record, shipped *revision.Revision) (plans []MachinePlan, untouched int, err error) {
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return nil, 0, err
	}
	stored, err := tx.MachinesOf(ctx, record.Key())
	if err != nil {
		return nil, 0, err
	}
	members, wanted := byName(stored), machinesOf(shipped)
	plans = []MachinePlan{}
	var comparisons []comparison
	for _, visit := range record.Machines {
		member := members[visit.Name]
		switch after, isShipped := wanted[visit.Name]; {
		case visit.State.Finished():
		case visit.Action == rollout.Reconfigure && isShipped && member != nil && member.Applied.Host != "":
			comparisons = append(comparisons, comparison{before: member.Applied, after: after})
		default:
			plans = append(plans, newMachinePlan(visit.Name, visit.Action))
		}
		delete(members, visit.Name)
	}
	compared, err := compare(ctx, tx, comparisons)
	return append(plans, compared...), len(members), err
}
