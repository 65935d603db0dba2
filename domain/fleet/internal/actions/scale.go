package actions

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Scale saves a new pool.replicas, and starts a rollout that only adds or removes VMs. It does both or neither.
func (s *Service) Scale(ctx context.Context, set document.Key, replicas int) (*rollout.Rollout, error) {
	return s.Act(ctx, set, decisions.Intent{Kind: rollout.KindScale, Replicas: &replicas})
}

// checkScaling refuses a count that the pool's document could not have.
func (s *Service) checkScaling(ctx context.Context, set document.Key, replicas int) error {
	if _, err := s.clouds.Service().Pool(ctx, set); err != nil {
		return err
	}
	_, err := s.plans.Service().Plan(ctx, plans.Scale(set, replicas))
	return err
}

func (s *Service) scale(ctx context.Context, set document.Key, intent decisions.Intent) (started *rollout.Rollout, err error) {
	if _, err := s.clouds.Service().Pool(ctx, set); err != nil {
		return nil, err
	}
	_, err = s.edits.Service().Apply(ctx, plans.AlsoSaving(plans.Scale(set, *intent.Replicas), func(ctx context.Context, tx state.Tx, d *plans.Draft) (err error) {
		if started, err = s.rollouts.Start(ctx, tx, set, decisions.Order{Intent: intent}); err != nil {
			return err
		}
		return plans.CountAsShipped(ctx, tx, d, set)
	}))
	return started, err
}
