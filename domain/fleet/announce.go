package fleet

import (
	"context"

	"rollcall/domain/document"
)

// dueAnnouncements has the node sets that see a pool compiled, once its rollout has ended.
func (s *Service) dueAnnouncements(ctx context.Context) (visits []visit, _ error) {
	pools, err := view(ctx, s, anywhere, func(tx Tx) ([]document.Key, error) { return tx.UnannouncedPools(ctx) })
	for _, pool := range pools {
		visits = append(visits, visit{pool.String(), func(ctx context.Context) error { return s.announce(ctx, pool) }})
	}
	return visits, err
}

// announce ends the announcement even if the pool itself no longer compiles.
func (s *Service) announce(ctx context.Context, pool document.Key) error {
	return s.applyAround(ctx, recompiling(pool).alsoSaving(func(ctx context.Context, tx Tx) error {
		head, err := tx.NodeSet(ctx, pool)
		if err != nil || !head.Unannounced {
			return err
		}
		head.Unannounced = false
		return tx.PutNodeSet(ctx, head)
	}))
}
