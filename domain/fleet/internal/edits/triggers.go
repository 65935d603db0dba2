package edits

import (
	"context"
	"errors"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
)

// saveTriggers comes last in saving a draft, so that rollouts find all else in place.
func (s *Service) saveTriggers(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	if err := d.Tags.Save(ctx, tx); err != nil {
		return err
	}
	for _, set := range inRolloutOrder(d.Sets) {
		if set.Judgement == nil {
			if err := tx.DeleteTriggerState(ctx, set.Key); err != nil {
				return err
			}
		} else if err := s.carryOut(ctx, tx, d, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) carryOut(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) (err error) {
	j := set.Judgement
	if stored, err := tx.TriggerState(ctx, set.Key); err != nil {
		return err
	} else if stored.Serial != j.State.Serial {
		return errOvertaken
	} else if author := access.ActorOf(ctx).Name; !stored.Due || author != permit.SystemName {
		j.State.Author = author
	}
	if err := noteWriters(ctx, tx, d, set); err != nil {
		return err
	}
	if err := tx.PutTriggerState(ctx, set.Key, j.State); err != nil {
		return err
	}
	switch {
	case j.Requested != nil:
		err = j.Requested.Start(ctx, tx, j.State)
	case j.Decision.Starts():
		err = s.launchTriggered(ctx, tx, d, set)
	}
	if err != nil {
		return err
	}
	return s.rollouts.RestartUnderNewPolicy(ctx, tx, set)
}

// launchTriggered lets the change be saved even if its rollout is refused.
func (s *Service) launchTriggered(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) error {
	j := set.Judgement
	if active, err := tx.ActiveRollout(ctx, set.Key); err != nil {
		return err
	} else if !plans.GivesWay(active) {
		return errOvertaken
	}
	_, err := s.rollouts.Launch(ctx, tx, set.Key, j.State, j.Decision, decisions.Order{Author: j.State.Author, Triggered: true})
	if !fault.IsRefusal(err) {
		return err
	}
	j.State.Images, j.State.Problem, d.PlanOf(set.Key).StartsRollout = j.Decision.Images, err.Error(), false
	d.Plan.Warnings = append(d.Plan.Warnings, "No rollout starts. "+err.Error())
	return tx.PutTriggerState(ctx, set.Key, j.State)
}

// inRolloutOrder puts each node set behind those that it comes after, so that its rollout finds theirs.
func inRolloutOrder(sets []*plans.SetDraft) []*plans.SetDraft {
	unplaced := make(map[document.Key]*plans.SetDraft, len(sets))
	for _, set := range sets {
		unplaced[set.Key] = set
	}
	var ordered []*plans.SetDraft
	var place func(key document.Key)
	place = func(key document.Key) {
		set := unplaced[key]
		if set == nil {
			return
		}
		if delete(unplaced, key); set.After != nil {
			for _, name := range set.After.Policy.After {
				place(document.KindNodeSet.Key(key.Environment, name))
			}
		}
		ordered = append(ordered, set)
	}
	for _, set := range sets {
		place(set.Key)
	}
	return ordered
}

// ResumeTriggers ends the suspension that a rollback brought, and judges the
// triggers at once. A saved change that was rolled back goes out again unless it
// has been corrected; an image does not, until its tag moves.
func (s *Service) ResumeTriggers(ctx context.Context, set document.Key) (rollouts.TriggerStatus, error) {
	err := permit.Update(ctx, s.config.Store, "resume triggers", set, func(tx state.Tx) error {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return err
		}
		state, err := tx.TriggerState(ctx, set)
		if err != nil || state.Suspended == nil {
			return err
		}
		state.Suspended, state.Due, state.Author = nil, true, access.ActorOf(ctx).Name
		if err := tx.PutTriggerState(ctx, set, state); err != nil {
			return err
		}
		return access.Record(ctx, tx, "resume triggers", set.String(), "")
	})
	if err == nil {
		_, err = s.Apply(permit.AsSystem(ctx), plans.Recompile(set))
	}
	if err != nil {
		return rollouts.TriggerStatus{}, err
	}
	return s.rollouts.Service().Triggers(ctx, set)
}

// DueJudgements takes up the changes that had to wait for a rollout to end.
func (c *Core) DueJudgements(ctx context.Context) ([]pace.Visit, error) {
	return permit.View(ctx, c.config.Store, "find due judgements", permit.Anywhere, func(tx state.Tx) (visits []pace.Visit, err error) {
		due, err := tx.DueTriggers(ctx)
		for _, set := range due {
			state, stateErr := tx.TriggerState(ctx, set)
			active, activeErr := tx.ActiveRollout(ctx, set)
			if err := errors.Join(stateErr, activeErr); err != nil {
				return nil, err
			}
			if active == nil || !state.CompiledWith(state.Images) {
				visits = append(visits, pace.Visit{Source: set.String(), Do: func(ctx context.Context) error { return c.recompile(ctx, set) }})
			}
		}
		return visits, err
	})
}

// recompile has a node set's triggers judged. If that is refused, it shows why
// on the set's triggers and gives up. The edit that mends the set is judged like any other.
func (c *Core) recompile(ctx context.Context, set document.Key) error {
	_, reason := c.Service().Apply(ctx, plans.Recompile(set))
	if !fault.IsRefusal(reason) {
		return reason
	}
	return permit.Update(ctx, c.config.Store, "note a trigger problem", set, func(tx state.Tx) error {
		state, err := tx.TriggerState(ctx, set)
		if err != nil {
			return err
		}
		state.Due, state.Problem = false, reason.Error()
		return tx.PutTriggerState(ctx, set, state)
	})
}
