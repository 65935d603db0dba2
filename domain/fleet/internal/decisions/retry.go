package decisions

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// resolveRetry returns the rollout with only the machines that are to run again.
func (c *Core) resolveRetry(ctx context.Context, tx state.Tx, st *standing, version int) (*Resolution, error) {
	record, err := tx.Rollout(ctx, st.set, version)
	if err != nil {
		return nil, err
	}
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return nil, err
	}
	if record.Former {
		return nil, fault.New(fault.Conflict, "Rollout %d belongs to an earlier %s, which was deleted; start a new rollout.", version, st.set)
	}
	if !record.Retryable() {
		return nil, state.CannotBe(record, "retried")
	}
	if record.Job.HasPasswords() {
		return nil, fault.New(fault.Conflict, "Job %d of %s took a password, which was not kept; run its template again.", version, st.set)
	}
	if err := refuseIfOvertaken(ctx, tx, record); err != nil {
		return nil, err
	}
	own, err := c.cargoOf(ctx, tx, record)
	if err != nil {
		return nil, err
	}
	return decideRetry(st, own, record)
}

func decideRetry(st *standing, own *cargo, record *state.Record) (*Resolution, error) {
	if err := refuseIfNoLongerPool(own.revision, st.saved); err != nil {
		return nil, err
	}
	if st.triggers.Paused && !record.RollsBackByItself() {
		return nil, trigger.Paused(st.set.Name)
	}
	if !record.Begun() && !record.Follows(st.saved.Policy) {
		return nil, fault.New(fault.Conflict,
			"Rollout %d of %s never began, and the rollout policy has changed since; start a new one.", record.Version, st.set)
	}
	var again []rollout.Machine
	for _, visit := range record.Machines {
		if visit.State.Finished() {
			continue
		}
		visit.State, visit.Message, visit.StartedAt = rollout.StatePending, "", time.Time{}
		if hold := state.HoldOn(st.named, visit.Name, visit.Successor); hold != nil {
			visit.State, visit.Message = rollout.StateSkipped, hold.String()
		}
		again = append(again, visit)
	}
	record.SetMachines(again)
	if own.revision.Pool != nil {
		st.roster.NoteDisks(&record.Rollout, own.revision.Pool, record.DeletesDisks && st.saved.Pool.DataDisks == document.DisksDelete)
	}
	summary := rollout.Summary{
		Kind: rollout.KindRetry, Ships: rollout.ShipsOwn, Untouched: st.untouchedBy(&record.Rollout), Budget: BudgetOf(&record.Rollout, own.revision),
		Reason: fmt.Sprintf("It ships the revision of rollout %d again, to the machines that did not finish.", record.Version),
	}
	if record.Decision != nil {
		summary.Writers = record.Decision.Writers
	}
	record.Decision = &summary
	return &Resolution{Record: record, cargo: own, before: st.appliedTo(&record.Rollout)}, nil
}

// refuseIfOvertaken keeps a retry from undoing a later rollout, or from running beside one.
func refuseIfOvertaken(ctx context.Context, tx state.Tx, record *state.Record) error {
	if err := state.RefuseIfActive(ctx, tx, record.Key()); err != nil {
		return err
	}
	latest, err := tx.LastRollout(ctx, record.Key(), paging.Newest)
	if latest != nil && latest.Version > record.Version {
		return fault.New(fault.Conflict, "Rollout %d of %s came after this one, and a retry would undo it; start a new rollout.", latest.Version, record.Key())
	}
	return err
}
