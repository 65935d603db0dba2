package decisions

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// explainVisits gives each of a rollout's machines its change from what it had: from what last passed
// on it or, if that is what it is going back to, from what a run that did not pass has left there.
func explainVisits(ctx context.Context, tx state.Tx, r *rollout.Rollout, before map[string]prior, shipped *cargo) ([]plans.MachinePlan, error) {
	var snapshots []state.Snapshot
	for _, was := range before {
		snapshots = append(snapshots, was.Snapshot, cmp.Or(was.Attempted, was.Snapshot))
	}
	snapshots = slices.Compact(snapshots)
	stored, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	if err != nil {
		return nil, err
	}
	had := make(map[state.Snapshot]revision.Machine, len(snapshots))
	for i, snapshot := range snapshots {
		had[snapshot] = stored[i]
	}
	gets := map[*revision.Revision]map[string]revision.Machine{}
	plans := make([]plans.MachinePlan, len(r.Machines))
	for i, visit := range r.Machines {
		var changes []revision.Change
		was, own := before[visit.Name], shipped.of(visit.Name)
		for _, old := range []revision.Machine{had[was.Snapshot], had[was.Attempted]} {
			if len(changes) > 0 || old.Host == nil || own == nil || visit.Action == rollout.Remove {
				break
			}
			if gets[own.revision] == nil {
				gets[own.revision] = revisions.MachinesIn(own.revision)
			}
			changes = changesOf(visit, old, gets[own.revision][visit.Name], own.revision)
		}
		plans[i] = planOfVisit(visit, changes)
		if was.Fingerprint == state.UnknownFingerprint {
			plans[i].Reasons = append(plans[i].Reasons, "unfinished run")
		}
		if r.Kind() == rollout.KindCorrection {
			plans[i].Reasons = append(plans[i].Reasons, "drift")
		}
	}
	return plans, nil
}

// changesOf compares a pool's VMs as stand-ins, since a revision need not list them.
func changesOf(visit rollout.Machine, old, updated revision.Machine, shipped *revision.Revision) []revision.Change {
	if shipped.Pool == nil || old.Pool == nil {
		if updated.Host == nil {
			return nil
		}
		return revision.Diff(old, updated)
	}
	zone := cmp.Or(visit.Zone, shipped.Pool.Deployments[0].Zone)
	if old.Pool.In(zone) == nil || shipped.Pool.In(zone) == nil {
		return []revision.Change{{Field: "pool.zones", After: zone}}
	}
	changes := revision.Diff(old.StandIn(zone), shipped.StandIn(zone))
	if visit.Action == rollout.Replace {
		changes = append(shipped.Pool.Outdated(&old.Pool.In(zone).Class), changes...)
	}
	return changes
}

func planOfVisit(visit rollout.Machine, changes []revision.Change) plans.MachinePlan {
	plan := plans.NewMachinePlan(visit.Name, visit.Action, changes...)
	plan.Zone, plan.Successor = visit.Zone, visit.Successor
	if visit.State == rollout.StateSkipped {
		plan.Skipped = visit.Message
	} else {
		plan.DataDisks, plan.LostDisks = visit.DataDisks, visit.Lost()
	}
	if reason := map[pool.Motive]string{
		pool.ForZones: "pool.zones", pool.ForIdentity: "pool.identity", pool.ForReplicas: "pool.replicas",
		pool.ForRepair: "repair", pool.ForRequest: "requested", pool.ForUnfinished: "unfinished rollout",
	}[pool.Motive(visit.Motive)]; reason != "" {
		plan.Reasons = texts.AppendNew(plan.Reasons, reason)
	}
	return plan
}
