package play

import (
	"context"
	"fmt"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/secret"
)

// Scrub masks the earlier values of secrets in what the first release stored, which masked only the current ones.
// A server calls it before it serves. It does the work once for a database, goes on where it was
// interrupted, and reports whether there was anything to look at.
func (s *Service) Scrub(ctx context.Context) (scrubbed bool, _ error) {
	ctx = permit.AsSystem(ctx)
	err := s.scrubOnce(ctx, permit.Anywhere, func() error {
		sets, err := s.core().everySet(ctx)
		for _, set := range sets {
			if err := s.scrubOnce(ctx, set, func() error { return s.scrubSet(ctx, set) }); err != nil {
				return fmt.Errorf("mask earlier secrets in the logs of %s: %w", set, err)
			}
		}
		scrubbed = len(sets) > 0
		return err
	})
	return scrubbed, err
}

func (s *Service) scrubOnce(ctx context.Context, key document.Key, scrub func() error) error {
	done, err := permit.View(ctx, s.config.Store, "read whether logs are masked", permit.Anywhere, func(tx state.Tx) (bool, error) {
		return tx.Scrubbed(ctx, key)
	})
	if err != nil || done {
		return err
	}
	if err := scrub(); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error { return tx.SetScrubbed(ctx, key) })
}

func (s *Service) scrubSet(ctx context.Context, set document.Key) error {
	values, err := s.core().allSecrets(ctx, set, nil)
	if err != nil || len(values) == 0 {
		return err
	}
	s.config.Logger.InfoContext(ctx, "masking earlier secrets in stored logs", "environment", set.Environment, "nodeSet", set.Name)
	masker := secret.Hiding(values)
	records, err := permit.View(ctx, s.config.Store, "read rollouts to mask", set, func(tx state.Tx) ([]*state.Record, error) {
		return paging.All(func(page paging.Request) (paging.Page[*state.Record], error) { return tx.Rollouts(ctx, set, page) })
	})
	if err != nil {
		return err
	}
	for _, record := range records {
		for last, more := 0, true; more; more = last > 0 {
			if err := s.config.Store.Update(ctx, func(tx state.Tx) (err error) {
				last, err = tx.MaskLog(ctx, set, record.Version, last, masker.Replace)
				return err
			}); err != nil {
				return err
			}
		}
	}
	if err := s.scrubFacts(ctx, set, masker); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error { return tx.MaskMessages(ctx, set, masker.Replace) })
}

func (s *Service) scrubFacts(ctx context.Context, set document.Key, masker *secret.Masker) error {
	machines, err := permit.View(ctx, s.config.Store, "read facts to mask", set, func(tx state.Tx) ([]*state.Machine, error) { return tx.MachinesOf(ctx, set) })
	for _, machine := range machines {
		if err := s.config.Store.Update(ctx, func(tx state.Tx) error {
			sealed, err := tx.SealedFacts(ctx, set.Environment, []string{machine.Name})
			if len(sealed) == 0 {
				return err
			}
			shown, err := tx.Facts(ctx, set.Environment, machine.Name)
			if err != nil {
				return err
			}
			for i, fact := range shown.Values {
				shown.Values[i].Value = masked(fact.Value, masker)
			}
			return tx.PutFacts(ctx, set.Environment, sealed[0], shown)
		}); err != nil {
			return err
		}
	}
	return err
}
