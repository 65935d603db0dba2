package engine

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// reconsider takes back what was decided only where that has become the riskier way: disks are
// kept if the documents now say so, and a job that waited does not bring back what has been rolled back.
func (w *worker) reconsider(ctx context.Context, tx state.Tx, record *state.Record) error {
	if record.Job != nil && !record.Begun() && !record.IsRehearsal() {
		return w.reconsiderJob(ctx, tx, record)
	}
	if !record.DeletesDisks {
		return nil
	}
	saved, err := w.revisions.Saved(ctx, tx, w.set)
	if err != nil || saved.Pool.DataDisks == document.DisksDelete {
		return err
	}
	shipped, err := w.revisions.Read(ctx, tx, record.Frozen.Revision)
	if err != nil {
		return err
	}
	members, err := pools.Read(ctx, tx, w.set)
	if err != nil {
		return err
	}
	members.NoteDisks(&record.Rollout, shipped.Pool, false)
	w.log.add(rollout.Line{At: w.config.Now(), Text: "The pool's document now keeps data disks, so those that are left become spares."})
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}

func (w *worker) reconsiderJob(ctx context.Context, tx state.Tx, record *state.Record) error {
	resolved, err := w.decisions.Reconsider(ctx, tx, record)
	if fault.IsRefusal(err) {
		failWith(record, err.Error())
		return nil
	}
	if resolved == nil {
		return err
	}
	again := resolved.Record
	record.Frozen, record.Revision, record.Digest = again.Frozen, again.Revision, again.Digest
	record.Decision.Ships, record.Decision.Reason = again.Decision.Ships, again.Decision.Reason
	record.SetMachines(again.Machines)
	if err := tx.DeleteRolloutMachines(ctx, &record.Rollout); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}
