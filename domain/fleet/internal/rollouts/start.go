package rollouts

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Start is how every rollout and job begins: it decides, and stores the decision. It returns nil if there is no drift to correct.
func (c *Core) Start(ctx context.Context, tx state.Tx, set document.Key, o decisions.Order) (*rollout.Rollout, error) {
	resolved, err := c.decisions.Resolve(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	if err := resolved.CheckReviewed(o.Decision); err != nil {
		return nil, err
	}
	record := resolved.Record
	if o.Kind == rollout.KindCorrection && len(record.Machines) == 0 {
		return nil, nil
	}
	blobs, err := resolved.Encode()
	if err != nil {
		return nil, err
	}
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return nil, err
	}
	if err := c.bind(ctx, tx, record); err != nil {
		return nil, err
	}
	if err := addRollout(ctx, tx, record); err != nil {
		return nil, err
	}
	for _, waiting := range resolved.Superseded {
		if err := c.supersede(ctx, tx, waiting, fmt.Sprintf("Rollout %d superseded it while it was waiting.", record.Version)); err != nil {
			return nil, err
		}
	}
	if record.Urgent() {
		isInTheWay := func(r *state.Record) bool {
			return r.Phase == rollout.Running && (!record.AwaitsRehearsal() || record.Rehearsal.ID != r.RehearsalID())
		}
		if err := c.stopRehearsal(ctx, tx, set, fmt.Sprintf("It made way for rollout %d (%s).", record.Version, record.Message), isInTheWay); err != nil {
			return nil, err
		}
	}
	if err := c.Change(ctx, tx, record, func() error { return c.release(ctx, tx, record) }); err != nil {
		return nil, err
	}
	if record.Urgent() {
		if err := c.passTurn(ctx, tx, record); err != nil {
			return nil, err
		}
	}
	if record.Rollback != nil {
		if err := c.suspendTriggers(ctx, tx, record); err != nil {
			return nil, err
		}
	}
	if o.Kind == rollout.KindReplace {
		if err := access.Record(ctx, tx, "replace machine", o.Machine, set.String()); err != nil {
			return nil, err
		}
	}
	return &record.Rollout, audit(ctx, tx, "start", record)
}

// addRollout numbers a new record, and saves it with its machines.
func addRollout(ctx context.Context, tx state.Tx, record *state.Record) error {
	if err := tx.PutRollout(ctx, record); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}

func (c *Core) supersede(ctx context.Context, tx state.Tx, waiting *state.Record, reason string) error {
	return c.Change(ctx, tx, waiting, func() error { return c.End(ctx, tx, waiting, rollout.Cancelled, reason) })
}

// passTurn tells the others in a node set's queue where they stand, now that one has ended or gone ahead.
func (c *Core) passTurn(ctx context.Context, tx state.Tx, moved *state.Record) error {
	turns, err := tx.Turns(ctx, moved.Key())
	if err != nil {
		return err
	}
	rehearsals, err := tx.ActiveRehearsals(ctx, moved.Key())
	for _, other := range slices.Concat(turns, rehearsals) {
		if other.Version == moved.Version || other.Begun() || other.Phase == rollout.Paused || other.Ending != "" {
			continue
		}
		if err := c.Change(ctx, tx, other, func() error { return c.release(ctx, tx, other) }); err != nil {
			return err
		}
	}
	return err
}

// release lets a rollout go on, as far as its guards allow. Call it within Change.
func (c *Core) release(ctx context.Context, tx state.Tx, record *state.Record) error {
	around, err := c.Surroundings(ctx, tx, record)
	if err != nil {
		return err
	}
	record.SetWait(rollout.Gate(&record.Rollout, around))
	if record.Wait == nil {
		record.Reason = ""
	}
	if around.Turn != nil {
		return nil
	}
	return c.wake(ctx, tx, record)
}

func audit(ctx context.Context, tx state.Tx, verb string, record *state.Record) error {
	if record.IsRehearsal() {
		return access.Record(ctx, tx, verb+" rehearsal", record.Key().String(), "rehearsal "+record.RehearsalID())
	}
	noun := "rollout"
	if record.Job != nil {
		noun = "job"
	}
	return access.Record(ctx, tx, verb+" "+noun, record.Key().String(), fmt.Sprintf("version %d, %s", record.Version, record.Message))
}

// rollBackFailure starts the rollback that a failed rollout's policy asks for. A failed rollback stops.
func (c *Core) rollBackFailure(ctx context.Context, tx state.Tx, failed *state.Record) error {
	if failed.Phase != rollout.Failed || !failed.Policy.RollsBack() || failed.Kind() != rollout.KindRollout {
		return nil
	}
	line := rollout.Line{At: c.config.Now()}
	back := decisions.Order{Intent: decisions.Intent{Kind: rollout.KindRollback}, Author: permit.SystemName, Failed: failed}
	started, err := c.Start(ctx, tx, failed.Key(), back)
	switch {
	case fault.IsRefusal(err): // which must not keep the failed rollout from ending
		line.Text = "No rollback starts. " + err.Error()
	case err != nil:
		return err
	default:
		line.Text = fmt.Sprintf("Rollout %d rolls back to version %d.", started.Version, started.Rollback.ToVersion)
	}
	return tx.AddLines(ctx, &failed.Rollout, []rollout.Line{line})
}
