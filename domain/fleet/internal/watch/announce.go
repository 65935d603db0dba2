package watch

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// dueAnnouncements has the node sets that see a pool compiled, once its rollout has ended.
func (s *Service) dueAnnouncements(ctx context.Context) (visits []pace.Visit, _ error) {
	pools, err := permit.View(ctx, s.config.Store, "list pools to announce", permit.Anywhere, func(tx state.Tx) ([]document.Key, error) {
		return tx.UnannouncedPools(ctx)
	})
	for _, pool := range pools {
		visits = append(visits, pace.Visit{Source: pool.String(), Do: func(ctx context.Context) error { return s.announce(ctx, pool) }})
	}
	return visits, err
}

// announce ends the announcement even if the pool itself no longer compiles.
func (s *Service) announce(ctx context.Context, pool document.Key) error {
	return s.edits.ApplyAround(ctx, plans.AlsoSaving(plans.Recompile(pool), func(ctx context.Context, tx state.Tx, _ *plans.Draft) error {
		head, err := tx.NodeSet(ctx, pool)
		if err != nil || !head.Unannounced {
			return err
		}
		head.Unannounced = false
		return tx.PutNodeSet(ctx, head)
	}))
}
