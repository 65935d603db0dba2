package actions

import (
	"context"
	"errors"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Decide returns what Act would do now, or why it would refuse. It changes nothing.
func (s *Service) Decide(ctx context.Context, set document.Key, intent decisions.Intent) (*decisions.Decision, error) {
	if err := permit.MayRead(ctx, set); err != nil {
		return nil, err
	}
	if err := intent.Check(); err != nil {
		return nil, err
	}
	o := decisions.Order{Intent: intent}
	var err error
	switch intent.Kind {
	case rollout.KindRollout:
		o, err = s.rolloutOrder(ctx, set, intent)
	case rollout.KindJob:
		o, err = s.jobOrder(ctx, set, intent)
	case rollout.KindScale:
		err = s.checkScaling(ctx, set, *intent.Replicas)
	default:
	}
	if err != nil {
		return nil, err
	}
	return permit.View(ctx, s.config.Store, "decide an action", set, func(tx state.Tx) (*decisions.Decision, error) {
		resolved, err := s.decisions.Resolve(ctx, tx, set, o)
		if err != nil {
			return nil, err
		}
		around, err := s.rollouts.Surroundings(ctx, tx, resolved.Record)
		if err != nil {
			return nil, err
		}
		return resolved.Present(ctx, tx, around)
	})
}

// Act carries out an intent. It returns nil if there is no drift to correct.
func (s *Service) Act(ctx context.Context, set document.Key, intent decisions.Intent) (started *rollout.Rollout, err error) {
	defer permit.Doing(&err, "start a "+string(intent.Kind), set)
	if err := permit.MayAct(ctx, intent.Needs(), set); err != nil {
		return nil, err
	}
	if err := intent.Check(); err != nil {
		return nil, err
	}
	switch intent.Kind {
	case rollout.KindRollout:
		started, err = s.instantiate(ctx, set, Request{Force: true, Latest: intent.Latest}, intent)
	case rollout.KindJob:
		started, err = s.startJob(ctx, set, intent)
	case rollout.KindRetry:
		err = s.config.Store.Update(ctx, func(tx state.Tx) (err error) {
			started, err = s.rollouts.Retry(ctx, tx, set, intent)
			return err
		})
	case rollout.KindScale:
		started, err = s.scale(ctx, set, intent)
	default:
		err = s.config.Store.Update(ctx, func(tx state.Tx) (err error) {
			started, err = s.rollouts.Start(ctx, tx, set, decisions.Order{Intent: intent})
			return err
		})
	}
	if errors.Is(err, decisions.ErrOtherDecision) {
		err = fault.New(fault.Stale, "%v", decisions.ErrOtherDecision)
	}
	if err != nil {
		return nil, err
	}
	return started, nil
}

// Retry runs the unfinished machines of a node set's latest rollout again, with the same version and revision.
func (s *Service) Retry(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.Act(ctx, set, decisions.Intent{Kind: rollout.KindRetry, Version: version})
}

// RunJob runs a playbook once on the named machines of a node set or, for none, on
// all. It takes the set's lock and obeys its guards, and changes no fingerprint. A
// dry run of the set's own playbooks also marks the machines that have drifted.
func (s *Service) RunJob(ctx context.Context, set document.Key, job rollout.Job, limit []string) (*rollout.Rollout, error) {
	return s.Act(ctx, set, decisions.Intent{Kind: rollout.KindJob, Job: &job, Limit: limit})
}

// CorrectDrift gives each of a node set's drifted machines its live revision again, or returns nil if it has none.
func (s *Service) CorrectDrift(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	return s.Act(ctx, set, decisions.Intent{Kind: rollout.KindCorrection})
}

// RollbackRequest asks for a rollback.
type RollbackRequest struct {
	// ToVersion is by default the end of the good line if a machine has moved past that, and otherwise the one before.
	ToVersion int `json:"toVersion,omitempty"`
	// EarlierSecrets ships the secret values that that rollout did, not the current ones.
	EarlierSecrets bool `json:"earlierSecrets,omitempty"`
}

// Rollback starts a rollout of an earlier one's revision, and leaves the documents
// alone. That reruns the earlier configuration: it cannot undo what no playbook manages.
func (s *Service) Rollback(ctx context.Context, set document.Key, request RollbackRequest) (*rollout.Rollout, error) {
	return s.Act(ctx, set, decisions.Intent{Kind: rollout.KindRollback, ToVersion: request.ToVersion, EarlierSecrets: request.EarlierSecrets})
}

// RollbackPlan returns what a rollback to a version would change on the machines as they are now.
func (s *Service) RollbackPlan(ctx context.Context, set document.Key, version int) (plans.Difference, error) {
	difference := plans.NewDifference(set)
	decision, err := s.Decide(ctx, set, decisions.Intent{Kind: rollout.KindRollback, ToVersion: version})
	if err == nil {
		difference.Machines, difference.Untouched, difference.Pool = decision.Machines, decision.Untouched, decision.Pool
	}
	return difference, err
}

// ReplaceMachine starts a rollout that replaces one VM of a pool, within the pool's budgets.
func (s *Service) ReplaceMachine(ctx context.Context, environment, name string) (*rollout.Rollout, error) {
	machine, err := s.machines.Service().Machine(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	return s.Act(ctx, machine.Set(), decisions.Intent{Kind: rollout.KindReplace, Machine: name})
}
