package fleet

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	pruneEvery = 6 * time.Hour
	// milestonesKept lets a node set roll back from the end of its good line to the one before, however old they are.
	milestonesKept = 2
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
		if err != nil {
			return err
		}
		needed, err := s.neededRollouts(ctx, tx, set)
		for i, record := range records {
			r := &record.Rollout
			if err != nil || i == 0 || r.Phase.Active() || needed[r.Version] { // numbering needs the newest
				continue
			}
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

// neededRollouts returns the versions on which decisions depend: the latest, those that are live on some
// machine, the end of the good line with all that has happened since, and whatever took those off the line.
func (s *Service) neededRollouts(ctx context.Context, tx Tx, set document.Key) (map[int]bool, error) {
	st, err := s.readStanding(ctx, tx, set)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := s.findLive(ctx, tx, st)
	needed := map[int]bool{st.latest(): true}
	for _, revision := range live {
		needed[revision.version] = true
	}
	for _, milestone := range st.Line[max(len(st.Line)-milestonesKept, 0):] {
		needed[milestone.First.Version], needed[milestone.Last.Version], needed[milestone.Saved] = true, true, true
	}
	for _, r := range append(st.Beyond, st.Trial, st.Scaling, st.Resizing) {
		if r != nil {
			needed[r.Version] = true
		}
	}
	earlier := false // than a rollback, which would otherwise be back on the line
	for _, record := range st.records {
		if earlier && record.Rollback != nil {
			needed[record.Version], needed[record.Rollback.ToVersion] = true, true
		}
		earlier = earlier || needed[record.Version]
	}
	return needed, err
}
