package plans

import (
	"context"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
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
	return permit.View(ctx, s.config.Store, "compare rollouts", set, func(tx state.Tx) (Difference, error) {
		var shipped [2]*revision.Revision
		for i, version := range []int{from, to} {
			record, err := tx.Rollout(ctx, set, version)
			if err != nil {
				return Difference{}, err
			}
			shipped[i], err = s.revisions.Read(ctx, tx, record.Frozen.Revision)
			if err != nil {
				return Difference{}, err
			}
		}
		return differenceOf(shipped[0], shipped[1]), nil
	})
}

// NewDifference returns that of a node set in which nothing changes.
func NewDifference(set document.Key) Difference { return Difference{NodeSetPlan: newNodeSetPlan(set)} }

func differenceOf(before, after *revision.Revision) Difference {
	difference := NewDifference(after.Key())
	if before.Pool != nil && after.Pool != nil {
		difference.Pool = PoolChanges(before, after)
		return difference
	}
	left := revisions.MachinesIn(before)
	for _, host := range after.Inventory.Hosts {
		switch earlier, existed := left[host.Name]; {
		case !existed:
			difference.Machines = append(difference.Machines, NewMachinePlan(host.Name, rollout.Create))
		case before.Fingerprint(earlier.Host) == after.Fingerprint(host):
			difference.Untouched++
		default:
			changes := revision.Diff(earlier, revision.Machine{Revision: after, Host: host})
			difference.Machines = append(difference.Machines, NewMachinePlan(host.Name, rollout.Reconfigure, changes...))
		}
		delete(left, host.Name)
	}
	for _, host := range before.Inventory.Hosts {
		if _, removed := left[host.Name]; removed {
			difference.Machines = append(difference.Machines, NewMachinePlan(host.Name, rollout.Remove))
		}
	}
	return difference
}

// PoolChanges compares two pools without their members, which come and go by themselves.
func PoolChanges(before, after *revision.Revision) []revision.Change {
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
	if before.Pool.DataDisks != after.Pool.DataDisks {
		add(revision.Change{Field: "pool.dataDisks", Before: string(before.Pool.DataDisks), After: string(after.Pool.DataDisks)})
	}
	for _, deployment := range before.Pool.Deployments {
		add(after.Pool.Outdated(&deployment.Class)...)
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

// LatestVersion returns that of a node set's last rollout, jobs aside, or 0.
func (s *Service) LatestVersion(ctx context.Context, set document.Key) (int, error) {
	return permit.View(ctx, s.config.Store, "find the latest rollout", set, func(tx state.Tx) (int, error) {
		latest, err := tx.LastRollout(ctx, set, paging.Newest)
		if latest == nil {
			return 0, err
		}
		return latest.Version, err
	})
}
