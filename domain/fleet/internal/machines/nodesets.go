package machines

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
	"rollcall/domain/revision"
)

// Statuses returns how each node set of an environment stands, by name.
func (s *Service) Statuses(ctx context.Context, environment string) ([]state.Status, error) {
	return permit.View(ctx, s.config.Store, "count the machines of every node set", permit.Anywhere, func(tx state.Tx) ([]state.Status, error) {
		statuses, err := tx.Statuses(ctx, permit.InEnvironment(environment).Environment, "")
		statuses = slices.DeleteFunc(statuses, func(status state.Status) bool {
			return permit.Hidden(ctx, document.KindNodeSet.Key(environment, status.Name))
		})
		return natural.SortedBy(statuses, func(status state.Status) string { return status.Name }), err
	})
}

// Status returns how one node set stands.
func (s *Service) Status(ctx context.Context, key document.Key) (state.Status, error) {
	return permit.View(ctx, s.config.Store, "count machines", key, func(tx state.Tx) (state.Status, error) {
		if _, err := tx.NodeSet(ctx, key); err != nil {
			return state.Status{}, err
		}
		statuses, err := tx.Statuses(ctx, key.Environment, key.Name)
		if err != nil {
			return state.Status{}, err
		}
		return statuses[0], nil
	})
}

// Revision returns what a node set compiles to or, given a version, what that rollout shipped.
func (s *Service) Revision(ctx context.Context, key document.Key, version int) (*revision.Revision, error) {
	return permit.View(ctx, s.config.Store, "read a revision", key, func(tx state.Tx) (*revision.Revision, error) {
		if version == 0 {
			return s.revisions.Saved(ctx, tx, key)
		}
		record, err := tx.Rollout(ctx, key, version)
		if err != nil {
			return nil, err
		}
		return s.revisions.Read(ctx, tx, record.Frozen.Revision)
	})
}
