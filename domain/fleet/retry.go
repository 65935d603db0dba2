package fleet

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// Retry runs the unfinished machines of a node set's latest rollout again, with the same version and revision.
func (s *Service) Retry(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.retry(ctx, set, Intent{Kind: rollout.KindRetry, Version: version})
}

func (s *Service) retry(ctx context.Context, set document.Key, intent Intent) (*rollout.Rollout, error) {
	return s.control(ctx, set, intent.Version, access.Operator, "retry", func(tx Tx, record *Record) error {
		resolved, err := s.resolveOrder(ctx, tx, set, order{Intent: intent})
		if err != nil {
			return err
		}
		if err := resolved.checkReviewed(intent.Decision); err != nil {
			return err
		}
		if err := tx.PutRolloutMachines(ctx, &record.Rollout, resolved.record.Machines); err != nil {
			return err
		}
		record.FinishedAt, record.DeletesDisks = time.Time{}, resolved.record.DeletesDisks
		return s.release(ctx, tx, record)
	})
}

// resolveRetry returns the rollout with only the machines that are to run again.
func (s *Service) resolveRetry(ctx context.Context, tx Tx, st *standing, version int) (*resolution, error) {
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
		return nil, refuse(record, "retried")
	}
	if err := refuseIfOvertaken(ctx, tx, record); err != nil {
		return nil, err
	}
	own, err := s.cargoOf(ctx, tx, record)
	if err != nil {
		return nil, err
	}
	return decideRetry(st, own, record)
}

func decideRetry(st *standing, own *cargo, record *Record) (*resolution, error) {
	if err := refuseIfNoLongerPool(own.revision, st.saved); err != nil {
		return nil, err
	}
	if st.triggers.Paused && !record.RollsBackByItself() {
		return nil, trigger.Paused(st.set.Name)
	}
	if !record.Begun() && !record.Follows(st.saved.Policy) {
		return nil, fault.New(fault.Conflict, "Rollout %d of %s never began, and the rollout policy has changed since; start a new one.", record.Version, st.set)
	}
	var again []rollout.Machine
	for _, visit := range record.Machines {
		if visit.State.Finished() {
			continue
		}
		visit.State, visit.Message, visit.StartedAt = rollout.StatePending, "", time.Time{}
		if hold := holdOn(st.named, visit.Name, visit.Successor); hold != nil {
			visit.State, visit.Message = rollout.StateSkipped, hold.String()
		}
		again = append(again, visit)
	}
	record.SetMachines(again)
	if own.revision.Pool != nil {
		st.roster.noteDisks(&record.Rollout, own.revision.Pool, record.DeletesDisks && st.saved.Pool.DataDisks == document.DisksDelete)
	}
	summary := rollout.Summary{
		Kind: rollout.KindRetry, Ships: rollout.ShipsOwn, Untouched: st.untouchedBy(&record.Rollout), Budget: budgetOf(&record.Rollout, own.revision),
		Reason: fmt.Sprintf("It ships the revision of rollout %d again, to the machines that did not finish.", record.Version),
	}
	if record.Decision != nil {
		summary.Writers = record.Decision.Writers
	}
	record.Decision = &summary
	return &resolution{record: record, cargo: own, before: st.appliedTo(&record.Rollout)}, nil
}

// refuseIfOvertaken keeps a retry from undoing a later rollout, or from running beside one.
func refuseIfOvertaken(ctx context.Context, tx Tx, record *Record) error {
	if err := refuseIfActive(ctx, tx, record.Key()); err != nil {
		return err
	}
	latest, err := tx.LastRollout(ctx, record.Key(), paging.Newest)
	if latest != nil && latest.Version > record.Version {
		return fault.New(fault.Conflict, "Rollout %d of %s came after this one, and a retry would undo it; start a new rollout.", latest.Version, record.Key())
	}
	return err
}
