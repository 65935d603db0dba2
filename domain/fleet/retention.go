package fleet

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	pruneEvery = 6 * time.Hour
	// successesKept lets a node set roll back from its last good rollout to the one before, however old they are.
	successesKept = 2
)

// Retention is how long the past is kept. Zero is for ever.
type Retention struct {
	// Logs is for the logs of rollouts. History is for rollouts, earlier versions of documents and the audit log.
	Logs, History time.Duration
}

// RetentionTx deletes the past.
type RetentionTx interface {
	// SetsWithRollouts includes node sets that were deleted.
	SetsWithRollouts(ctx context.Context) ([]document.Key, error)
	DeleteLog(ctx context.Context, r *rollout.Rollout) error
	DeleteRollout(ctx context.Context, r *rollout.Rollout) error
	// DeleteVersions deletes those that were replaced before a moment, but none of a Secret that a stored rollout ships.
	DeleteVersions(ctx context.Context, replacedBefore time.Time) error
	DeleteEntries(ctx context.Context, before time.Time) error
}

// Prune deletes what is older than the server's retention, and the content that
// only that used. It spares what a rollback or a retry needs. It is for admins.
func (s *Service) Prune(ctx context.Context) error {
	if err := access.Require(ctx, access.Admin); err != nil {
		return err
	}
	return errors.Join(s.pruneHistory(ctx), s.pruneMoves(ctx), s.pruneMirrors(ctx))
}

func (s *Service) pruneHistory(ctx context.Context) error {
	if s.config.Retention.History > 0 {
		if err := s.rememberAllSecrets(ctx); err != nil {
			return err
		}
	}
	sets, err := view(ctx, s, anywhere, func(tx Tx) ([]document.Key, error) { return tx.SetsWithRollouts(ctx) })
	for _, set := range sets {
		if err := s.pruneRollouts(ctx, set); err != nil {
			return err
		}
	}
	if err != nil || s.config.Retention.History == 0 {
		return err
	}
	before := s.config.Now().Add(-s.config.Retention.History)
	if err := s.config.Store.Update(ctx, func(tx Tx) error {
		if err := tx.DeleteVersions(ctx, before); err != nil {
			return err
		}
		return tx.DeleteEntries(ctx, before)
	}); err != nil {
		return err
	}
	return s.config.Store.Sweep(ctx)
}

// pruneRollouts writes once for each rollout, so that it holds up nobody for long.
func (s *Service) pruneRollouts(ctx context.Context, set document.Key) error {
	var deletions []func(Tx) error
	err := s.config.Store.View(ctx, func(tx Tx) error {
		records, err := paging.All(func(page paging.Request) (paging.Page[*Record], error) { return tx.Rollouts(ctx, set, page) })
		for _, r := range expendable(records) {
			past := func(kept time.Duration) bool { return kept > 0 && s.config.Now().Sub(r.FinishedAt) > kept }
			if past(s.config.Retention.History) {
				deletions = append(deletions, func(tx Tx) error { return tx.DeleteRollout(ctx, r) })
			} else if past(s.config.Retention.Logs) {
				if lines, err := tx.Lines(ctx, r, LogQuery{Limit: 1}); err != nil {
					return err
				} else if len(lines) > 0 {
					deletions = append(deletions, func(tx Tx) error { return tx.DeleteLog(ctx, r) })
				}
			}
		}
		return err
	})
	for _, deletion := range deletions {
		if err := s.config.Store.Update(ctx, deletion); err != nil {
			return err
		}
	}
	return err
}

// expendable returns those of a node set's rollouts, given newest first, that
// nothing needs. Numbering needs the newest; a retry and the triggers, the newest
// that is no job; and a rollback, the last successful ones and those that it went back to.
func expendable(records []*Record) (unneeded []*rollout.Rollout) {
	rollouts, successes, needed := 0, 0, map[int]bool{}
	for i, record := range records {
		keep := i == 0 || record.Phase.Active() || needed[record.Version]
		if record.Job == nil && !record.Former {
			rollouts++
			keep = keep || rollouts == 1
			if record.Phase == rollout.Succeeded && successes < successesKept {
				keep = true
				if record.Good() && record.Rollback == nil && !record.mends() {
					successes++
				}
			}
		}
		if !keep {
			unneeded = append(unneeded, &record.Rollout)
		} else if record.Rollback != nil {
			needed[record.Rollback.ToVersion] = true
		}
	}
	return unneeded
}
