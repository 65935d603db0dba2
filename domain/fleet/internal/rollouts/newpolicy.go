package rollouts

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// RestartUnderNewPolicy supersedes what has yet to begin, after an edit of the policy. A successor ships the same to the same
// machines, so that it brings along no saved change that nobody has asked to roll out. Call it after the triggers have acted.
func (c *Core) RestartUnderNewPolicy(ctx context.Context, tx state.Tx, set *plans.SetDraft) error {
	records, err := plans.UnderOldPolicy(ctx, tx, set)
	for _, stale := range slices.DeleteFunc(records, (*state.Record).Begun) {
		earlier, err := tx.Rollout(ctx, set.Key, stale.Version) // whose turn may have moved
		if err != nil {
			return err
		}
		if err := c.restart(ctx, tx, set, earlier); err != nil {
			return err
		}
	}
	return err
}

func (c *Core) restart(ctx context.Context, tx state.Tx, set *plans.SetDraft, earlier *state.Record) error {
	if err := tx.LoadMachines(ctx, &earlier.Rollout); err != nil {
		return err
	}
	// The author stays, and so still cannot approve. An approval does not: it was given to the earlier policy.
	successor := &state.Record{Frozen: earlier.Frozen, Rollout: earlier.Rollout}
	successor.Version, successor.CreatedAt, successor.Policy = 0, c.config.Now(), earlier.PolicyFrom(set.After.Policy)
	successor.Phase, successor.Reason, successor.Wait, successor.Approval = "", "", nil, nil
	machines, err := c.rebatch(ctx, tx, successor, set.After)
	if err != nil {
		return err
	}
	phase, reason := earlier.Phase, earlier.Reason
	successor.SetMachines(machines)
	if err := c.bind(ctx, tx, successor); err != nil {
		return err
	}
	if err := addRollout(ctx, tx, successor); err != nil {
		return err
	}
	if err := c.supersede(ctx, tx, earlier, fmt.Sprintf("Rollout %d superseded it, because the rollout policy changed.", successor.Version)); err != nil {
		return err
	}
	if err := c.Change(ctx, tx, successor, func() error {
		if phase != rollout.Paused {
			return c.release(ctx, tx, successor)
		}
		successor.Phase, successor.Reason = phase, reason
		return nil
	}); err != nil {
		return err
	}
	if err := handOverTriggers(ctx, tx, earlier, successor); err != nil {
		return err
	}
	return audit(ctx, tx, "start", successor)
}

// rebatch returns a record's machines in the batches of its policy.
func (c *Core) rebatch(ctx context.Context, tx state.Tx, record *state.Record, current *revision.Revision) ([]rollout.Machine, error) {
	machines := slices.Clone(record.Machines)
	for i := range machines {
		machines[i].Batch, machines[i].Canary = 0, false
	}
	shipped, err := c.revisions.Read(ctx, tx, record.Frozen.Revision)
	if err != nil {
		return nil, err
	}
	if shipped.Pool == nil || record.Job != nil || record.Kind() == rollout.KindCorrection {
		return rollout.AssignBatches(machines, record.Policy), nil
	}
	if shipped, err = adoptBudgets(ctx, tx, record, shipped, current); err != nil {
		return nil, err
	}
	var skipped []rollout.Machine
	var moves, nodes []pool.Move
	for _, visit := range machines {
		switch {
		case visit.State == rollout.StateSkipped:
			skipped = append(skipped, visit)
		case visit.Zone == "":
			nodes = append(nodes, pools.MoveOf(visit))
		default:
			moves = append(moves, pools.MoveOf(visit))
		}
	}
	r, err := pools.Read(ctx, tx, record.Key())
	if err != nil {
		return nil, err
	}
	record.SetMachines(append(skipped, r.AssignBatches(pools.GoalOf(shipped), moves, nodes, record.Policy)...))
	r.NoteDisks(&record.Rollout, shipped.Pool, record.DeletesDisks)
	if record.Decision != nil {
		summary := *record.Decision
		summary.Budget = decisions.BudgetOf(&record.Rollout, shipped)
		record.Decision = &summary
	}
	return record.Machines, nil
}

// adoptBudgets has a pool's rollout ship today's maxSurge and maxUnavailable, which the planner reads from its revision.
func adoptBudgets(ctx context.Context, tx state.Tx, record *state.Record, shipped, current *revision.Revision) (*revision.Revision, error) {
	if shipped.Pool.Identity != current.Pool.Identity || shipped.Pool.MovesDisks() != current.Pool.MovesDisks() {
		return shipped, nil // today's are for another way of replacing, and might leave this one no room
	}
	adopted, budgeted := *shipped, *shipped.Pool
	budgeted.MaxSurge, budgeted.MaxUnavailable = current.Pool.MaxSurge, current.Pool.MaxUnavailable
	adopted.Pool, adopted.Policy = &budgeted, current.Policy
	blobs := blob.Batch{}
	head, err := revisions.Encode(&adopted, blobs)
	if err != nil {
		return nil, err
	}
	record.Frozen.Revision, record.Revision = head.Revision, string(head.Revision)
	return &adopted, tx.PutBlobs(ctx, blobs)
}

// handOverTriggers has the triggers name the successor wherever they named the rollout that it replaces.
func handOverTriggers(ctx context.Context, tx state.Tx, earlier, successor *state.Record) error {
	state, err := tx.TriggerState(ctx, earlier.Key())
	if err != nil {
		return err
	}
	if state.Shipped != nil && state.Shipped.Version == earlier.Version {
		state.Shipped.Version, state.Shipped.Revision = successor.Version, successor.Frozen.Revision
	}
	if state.Suspended != nil && state.Suspended.Version == earlier.Version {
		state.Suspended.Version = successor.Version
	}
	return tx.PutTriggerState(ctx, earlier.Key(), state)
}
