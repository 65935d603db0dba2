package fleet

import (
	"context"
	"errors"
	"fmt"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// announceMembers compiles the node sets that see a pool, once its rollout has ended.
func (s *Service) announceMembers(ctx context.Context) error {
	pools, err := view(ctx, s, anywhere, func(tx Tx) ([]document.Key, error) { return tx.UnannouncedPools(ctx) })
	for _, set := range pools {
		_, failure := s.Apply(ctx, recompiling(set))
		if fault.IsRefusal(failure) {
			failure = s.announceApart(ctx, set)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", set, failure))
		}
	}
	return err
}

// announceApart compiles each node set by itself, so that one which no longer compiles
// holds up no other. That one learns of the members from the edit that mends it.
func (s *Service) announceApart(ctx context.Context, pool document.Key) error {
	var announced Head
	referrers, err := view(ctx, s, pool, func(tx Tx) (_ []Referrer, err error) {
		if announced, err = tx.NodeSet(ctx, pool); err != nil {
			return nil, err
		}
		return tx.Referrers(ctx, pool)
	})
	if err != nil {
		return err
	}
	for _, referrer := range referrers {
		if referrer.Key != pool {
			if err := s.recompile(ctx, recompilingAlone(referrer.Key)); err != nil {
				return err
			}
		}
	}
	// The pool comes last, since saving it ends the announcement. If it has changed meanwhile, the next round starts again.
	unchanged := func(ctx context.Context, tx Tx) (bool, error) {
		head, err := tx.NodeSet(ctx, pool)
		return head == announced, err
	}
	if err := s.recompile(ctx, Edit{target: pool, change: func(ctx context.Context, tx Tx, _ *fault.Report) (change, error) {
		if same, err := unchanged(ctx, tx); !same {
			return change{}, err
		}
		return change{recompile: []document.Key{pool}, alone: true}, nil
	}}); err != nil {
		return err
	}
	return s.update(ctx, pool, func(tx Tx) error {
		if same, err := unchanged(ctx, tx); !same {
			return err
		}
		announced.Unannounced = false // although the pool itself does not compile
		return tx.PutNodeSet(ctx, announced)
	})
}

// recompilingAlone is recompiling, less the node sets that see this one.
func recompilingAlone(set document.Key) Edit {
	return Edit{target: set, change: func(context.Context, Tx, *fault.Report) (change, error) {
		return change{recompile: []document.Key{set}, alone: true}, nil
	}}
}
