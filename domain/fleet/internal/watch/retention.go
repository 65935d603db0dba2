package watch

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

const pruneEvery = 6 * time.Hour

// Prune deletes what is older than the server's retention, and the content that
// only that used. It spares what a rollback or a retry needs. It is for admins.
func (s *Service) Prune(ctx context.Context) (err error) {
	defer permit.Doing(&err, "prune", permit.Anywhere)
	if err := access.Require(ctx, access.Admin); err != nil {
		return err
	}
	return errors.Join(s.pruneStored(ctx), s.sources.PruneMirrors(ctx))
}

func (s *Service) pruneStored(ctx context.Context) error {
	return errors.Join(s.pruneHistory(ctx), s.sources.PruneMoves(ctx))
}

func (s *Service) pruneHistory(ctx context.Context) error {
	if s.config.Retention.History > 0 {
		if err := s.play.RememberAllSecrets(ctx); err != nil {
			return err
		}
	}
	sets, err := permit.View(ctx, s.config.Store, "list node sets to prune", permit.Anywhere, func(tx state.Tx) ([]document.Key, error) {
		return tx.SetsWithRollouts(ctx)
	})
	for _, set := range sets {
		if err := s.pruneRollouts(ctx, set); err != nil {
			return err
		}
	}
	if err != nil || s.config.Retention.History == 0 {
		return err
	}
	before := s.config.Now().Add(-s.config.Retention.History)
	err = s.config.Store.Update(ctx, func(tx state.Tx) error {
		if err := tx.DeleteVersions(ctx, before); err != nil {
			return err
		}
		return tx.DeleteEntries(ctx, before)
	})
	if err != nil {
		return err
	}
	return s.config.Store.Sweep(ctx)
}

// pruneRollouts writes once for each rollout, so that it holds up nobody for long.
func (s *Service) pruneRollouts(ctx context.Context, set document.Key) error {
	var deletions []func(state.Tx) error
	err := s.config.Store.View(ctx, func(tx state.Tx) error {
		records, err := paging.All(func(page paging.Request) (paging.Page[*state.Record], error) { return tx.Rollouts(ctx, set, page) })
		if err != nil {
			return err
		}
		needed, err := s.decisions.NeededRollouts(ctx, tx, set)
		if err != nil {
			return err
		}
		rehearsals, err := s.oldRehearsals(ctx, tx, set, records)
		if err != nil {
			return err
		}
		for _, old := range rehearsals {
			deletions = append(deletions, func(tx state.Tx) error { return tx.DeleteRollout(ctx, &old.Rollout) })
		}
		for i, record := range records {
			r := &record.Rollout
			age := s.config.Now().Sub(r.FinishedAt)
			switch kept := s.config.Retention; {
			case i == 0 || r.Phase.Active() || needed[r.Version]: // numbering needs the newest
			case kept.History > 0 && age > kept.History:
				deletions = append(deletions, func(tx state.Tx) error { return tx.DeleteRollout(ctx, r) })
			case kept.Logs > 0 && age > kept.Logs:
				lines, err := tx.Lines(ctx, r, state.LogQuery{Limit: 1})
				if err != nil {
					return err
				}
				if len(lines) > 0 {
					deletions = append(deletions, func(tx state.Tx) error { return tx.DeleteLog(ctx, r) })
				}
			}
		}
		return nil
	})
	for _, deletion := range deletions {
		if err := s.config.Store.Update(ctx, deletion); err != nil {
			return err
		}
	}
	return err
}
