package fleet

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// An edit of a node set's policy supersedes the rollout or job that has yet to
// begin. The successor ships the same to the same machines, so that it brings
// along no saved change that nobody has asked to roll out.

// outmoded returns what is under way or queued with another policy than the draft would give it.
func outmoded(ctx context.Context, tx Tx, set *setDraft) ([]*Record, error) {
	if set.after == nil || set.before.Shared == set.head.Shared {
		return nil, nil
	}
	turns, err := tx.Turns(ctx, set.key)
	return slices.DeleteFunc(turns, func(active *Record) bool { return active.Ending != "" || active.Follows(set.after.Policy) }), err
}

// planPolicies says what the draft's policies mean for the rollouts that are under way.
func planPolicies(ctx context.Context, tx Tx, d *draft) error {
	for _, set := range d.sets {
		records, err := outmoded(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, active := range records {
			switch at := d.input.Documents[set.key].At("spec", "rollout"); {
			case set.judgement.decision.Starts() && active.GivesWay():
			case active.Begun():
				d.report.Warnf(at, "rollout %d of %s has begun, and keeps the policy that it had; cancel it if this one must hold at once", active.Version, set.key.Name)
			default:
				d.planOf(set.key).StartsRollout = true
				d.report.Warnf(at, "rollout %d of %s has yet to begin; one that does the same under this policy takes its place", active.Version, set.key.Name)
			}
		}
	}
	return nil
}

// heedPolicy follows the triggers, whose own rollout has the new policy already.
func (s *Service) heedPolicy(ctx context.Context, tx Tx, set *setDraft) error {
	records, err := outmoded(ctx, tx, set)
	for _, stale := range slices.DeleteFunc(records, (*Record).Begun) {
		earlier, err := tx.Rollout(ctx, set.key, stale.Version) // whose turn may have moved
		if err != nil {
			return err
		}
		if err := s.restart(ctx, tx, set, earlier); err != nil {
			return err
		}
	}
	return err
}

func (s *Service) restart(ctx context.Context, tx Tx, set *setDraft, earlier *Record) error {
	if err := tx.LoadMachines(ctx, &earlier.Rollout); err != nil {
		return err
	}
	// The author stays, and so still cannot approve. An approval does not: it was given to the earlier policy.
	successor := &Record{Frozen: earlier.Frozen, Rollout: earlier.Rollout}
	successor.Version, successor.CreatedAt, successor.Policy = 0, s.config.Now(), earlier.PolicyFrom(set.after.Policy)
	successor.Phase, successor.Reason, successor.Wait, successor.Approval = "", "", nil, nil
	machines, err := s.rebatch(ctx, tx, successor, set.after)
	if err != nil {
		return err
	}
	phase, reason := earlier.Phase, earlier.Reason
	successor.SetMachines(machines)
	if err := addRollout(ctx, tx, successor); err != nil {
		return err
	}
	if err := s.supersede(ctx, tx, earlier, fmt.Sprintf("Rollout %d superseded it, because the rollout policy changed.", successor.Version)); err != nil {
		return err
	}
	if err := s.changeRollout(ctx, tx, successor, func() error {
		if phase != rollout.Paused {
			return s.release(ctx, tx, successor)
		}
		successor.Phase, successor.Reason = phase, reason
		return nil
	}); err != nil {
		return err
	}
	if err := handOverTriggers(ctx, tx, earlier, successor); err != nil {
		return err
	}
	return recordRollout(ctx, tx, "start", successor)
}

// rebatch returns a record's machines in the batches of its policy.
func (s *Service) rebatch(ctx context.Context, tx Tx, record *Record, current *revision.Revision) ([]rollout.Machine, error) {
	machines := slices.Clone(record.Machines)
	for i := range machines {
		machines[i].Batch, machines[i].Canary = 0, false
	}
	shipped, err := s.readRevision(ctx, tx, record.Frozen.Revision)
	if err != nil {
		return nil, err
	} else if shipped.Pool == nil || record.Job != nil || record.Kind() == rollout.KindCorrection {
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
			nodes = append(nodes, moveOf(visit))
		default:
			moves = append(moves, moveOf(visit))
		}
	}
	r, err := readRoster(ctx, tx, record.Key())
	if err != nil {
		return nil, err
	}
	record.SetMachines(append(skipped, r.assignBatches(goalOf(shipped), moves, nodes, record.Policy)...))
	r.noteDisks(&record.Rollout, shipped.Pool, record.DeletesDisks)
	if record.Decision != nil {
		summary := *record.Decision
		summary.Budget = budgetOf(&record.Rollout, shipped)
		record.Decision = &summary
	}
	return record.Machines, nil
}

// adoptBudgets has a pool's rollout ship today's maxSurge and maxUnavailable, which the planner reads from its revision.
func adoptBudgets(ctx context.Context, tx Tx, record *Record, shipped, current *revision.Revision) (*revision.Revision, error) {
	if shipped.Pool.Identity != current.Pool.Identity || shipped.Pool.MovesDisks() != current.Pool.MovesDisks() {
		return shipped, nil // today's are for another way of replacing, and might leave this one no room
	}
	adopted, budgeted := *shipped, *shipped.Pool
	budgeted.MaxSurge, budgeted.MaxUnavailable = current.Pool.MaxSurge, current.Pool.MaxUnavailable
	adopted.Pool, adopted.Policy = &budgeted, current.Policy
	blobs := blob.Batch{}
	head, _, err := encodeRevision(&adopted, blobs)
	if err != nil {
		return nil, err
	}
	record.Frozen.Revision, record.Revision = head.Revision, string(head.Revision)
	return &adopted, tx.PutBlobs(ctx, blobs)
}

// handOverTriggers has the triggers name the successor wherever they named the rollout that it replaces.
func handOverTriggers(ctx context.Context, tx Tx, earlier, successor *Record) error {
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
