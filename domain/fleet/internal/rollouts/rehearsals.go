package rollouts

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

func readRehearsal(ctx context.Context, tx state.Tx, set document.Key, id string) (*state.Record, error) {
	record, err := tx.Rollout(ctx, set, rollout.RehearsalVersion(id))
	if fault.Is(err, fault.NotFound) {
		return nil, fault.New(fault.NotFound, "%.300s has no rehearsal %.40q.", set, id)
	}
	return record, err
}

// Rehearsal returns one with what it has found. A viewer gets only the task and the path of each effect.
func (s *Service) Rehearsal(ctx context.Context, set document.Key, id string) (*rehearsal.Rehearsal, error) {
	return permit.View(ctx, s.config.Store, "read rehearsal", set, func(tx state.Tx) (*rehearsal.Rehearsal, error) {
		record, err := readRehearsal(ctx, tx, set, id)
		if err != nil {
			return nil, err
		}
		digest, err := s.savedDigest(ctx, tx, set, record)
		if err != nil {
			return nil, err
		}
		shown, err := present(ctx, tx, record, digest)
		if err == nil && !record.Phase.Active() {
			shown.Report, err = reportOf(ctx, tx, record)
		}
		return shown, err
	})
}

// AwaitRehearsal is Rehearsal, once that has ended.
func (s *Service) AwaitRehearsal(ctx context.Context, set document.Key, id string) (*rehearsal.Rehearsal, error) {
	for {
		shown, err := s.Rehearsal(ctx, set, id)
		if err != nil || !shown.Phase.Active() {
			return shown, err
		}
		if !pace.Sleep(ctx, PollEvery) {
			return nil, context.Cause(ctx)
		}
	}
}

// Rehearsals lists a node set's, newest first, each with its summary in place of its effects.
func (s *Service) Rehearsals(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*rehearsal.Rehearsal], error) {
	return permit.View(ctx, s.config.Store, "list rehearsals", set, func(tx state.Tx) (none paging.Page[*rehearsal.Rehearsal], err error) {
		records, err := tx.Rehearsals(ctx, set, page)
		if err == nil && records.Total == 0 {
			_, err = tx.NodeSet(ctx, set)
		}
		if err != nil {
			return none, err
		}
		digest, err := s.savedDigest(ctx, tx, set, records.Items...)
		if err != nil {
			return none, err
		}
		return paging.Map(records, func(record *state.Record) (*rehearsal.Rehearsal, error) { return present(ctx, tx, record, digest) })
	})
}

// savedDigest is empty for a node set that is not saved. It spares the work if one of some records has it.
func (s *Service) savedDigest(ctx context.Context, tx state.Tx, set document.Key, records ...*state.Record) (string, error) {
	head, err := tx.NodeSet(ctx, set)
	if fault.Is(err, fault.NotFound) || len(records) == 0 {
		return "", nil
	}
	if i := slices.IndexFunc(records, func(r *state.Record) bool { return r.Frozen.Revision == head.Revision }); i >= 0 {
		return records[i].Digest, nil
	}
	saved, err := s.revisions.Saved(ctx, tx, set)
	if err != nil {
		return "", err
	}
	return saved.Digest(), nil
}

// present leaves the report empty.
func present(ctx context.Context, tx state.Tx, r *state.Record, savedDigest string) (*rehearsal.Rehearsal, error) {
	shown := &rehearsal.Rehearsal{
		ID: r.RehearsalID(), Environment: r.Environment, NodeSet: r.NodeSet, Phase: r.Phase, Reason: r.Reason, Author: r.Author,
		Revision: r.Revision, Unsaved: r.Frozen.Unsaved, Current: r.Digest == savedDigest,
		CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, FinishedAt: r.FinishedAt, Report: rehearsal.NewReport(),
	}
	if r.Rehearsal != nil {
		shown.Summary = r.Rehearsal.Summary
	}
	err := tx.CountMachines(ctx, &r.Rollout)
	shown.Progress.Machines, shown.Progress.Answered = r.Count()-r.Count(rollout.StateSkipped), r.Count(rollout.StateDone, rollout.StateFailed)
	if err == nil && r.Phase == rollout.Running {
		shown.Progress.Answered, shown.Progress.Task, err = tx.Answers(ctx, &r.Rollout)
	}
	return shown, err
}

// CancelRehearsal stops one, and the rollout that waits for it.
func (s *Service) CancelRehearsal(ctx context.Context, set document.Key, id string) (*rehearsal.Rehearsal, error) {
	if err := permit.MayChange(ctx, set); err != nil {
		return nil, err
	}
	shown, err := s.Rehearsal(ctx, set, id)
	if err != nil {
		return nil, err
	}
	if !shown.Phase.Active() && shown.Phase != rollout.Cancelled {
		return nil, fault.New(fault.Conflict, "Rehearsal %s of %s has ended, so it cannot be cancelled.", shown.ID, set)
	}
	if _, err := s.Cancel(ctx, set, rollout.RehearsalVersion(id)); err != nil {
		return nil, err
	}
	return s.Rehearsal(ctx, set, id)
}
