package edits

import (
	"context"
	"errors"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// saveTriggers stores how each node set's triggers stand, and starts the rollouts that they ask for.
func (s *Service) saveTriggers(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, set := range inRolloutOrder(d.Sets) {
		if err := s.carryOut(ctx, tx, d, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) carryOut(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) error {
	j := set.Judgement
	if j == nil {
		return tx.DeleteTriggerState(ctx, set.Key)
	}
	stored, err := tx.TriggerState(ctx, set.Key)
	if err != nil {
		return err
	}
	if stored.Serial != j.State.Serial {
		return errOvertaken
	}
	if author := access.ActorOf(ctx).Name; !stored.Due || author != permit.SystemName {
		j.State.Author = author
	}
	forgetReviewed(ctx, d, set)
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
	active, err := tx.ActiveRollout(ctx, set.Key)
	if err != nil {
		return err
	}
	if !plans.GivesWay(active) {
		return errOvertaken
	}
	_, err = s.rollouts.Launch(ctx, tx, set.Key, j.State, j.Decision, decisions.Order{Author: j.State.Author, Triggered: true})
	if !fault.IsRefusal(err) {
		return err
	}
	j.State.Images, j.State.Problem = j.Decision.Images, err.Error()
	d.PlanOf(set.Key).StartsRollout = false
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
		delete(unplaced, key)
		if set.After != nil {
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
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil || triggers.Suspended == nil {
			return err
		}
		triggers.Suspended, triggers.Due, triggers.Author = nil, true, access.ActorOf(ctx).Name
		if err := tx.PutTriggerState(ctx, set, triggers); err != nil {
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
			triggers, stateErr := tx.TriggerState(ctx, set)
			active, activeErr := tx.ActiveRollout(ctx, set)
			if err := errors.Join(stateErr, activeErr); err != nil {
				return nil, err
			}
			if active == nil || !triggers.CompiledWith(triggers.Images) {
				visits = append(visits, pace.Visit{Source: set.String(), Do: func(ctx context.Context) error { return c.recompile(ctx, set) }})
			}
		}
		return visits, err
	})
}

// recompile has a node set's triggers judged. If that is refused, it shows why
// on the set's triggers and gives up. The edit that corrects the set is judged like any other.
func (c *Core) recompile(ctx context.Context, set document.Key) error {
	_, reason := c.Service().Apply(ctx, plans.Recompile(set))
	if !fault.IsRefusal(reason) {
		return reason
	}
	return permit.Update(ctx, c.config.Store, "note a trigger problem", set, func(tx state.Tx) error {
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil {
			return err
		}
		triggers.Due, triggers.Problem = false, reason.Error()
		return tx.PutTriggerState(ctx, set, triggers)
	})
}

// noteWriters records who is saving a change to what a node set's machines get, and who moved the tags whose images it takes.
func noteWriters(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) (err error) {
	j := set.Judgement
	j.State.Writers, err = permit.WritersSoFar(ctx, tx, set.Key, j.State)
	if err != nil {
		return err
	}
	changes, err := d.ChangesMachines(ctx, tx, set)
	if !changes || j.Shipped {
		return err
	}
	latest, err := tx.LastRollout(ctx, set.Key, paging.Newest)
	if err != nil {
		return err
	}
	after := 0
	if latest != nil {
		after = latest.Version
	}
	j.State.Writers[access.ActorOf(ctx).Name] = after
	for _, writer := range d.Writers {
		j.State.Writers[writer] = after
	}
	for target, image := range j.Decision.Images {
		if image.Last == j.State.Images[target].Last {
			continue
		}
		stream, name, _ := strings.Cut(image.From, ":")
		tag, err := sources.TagIfAny(ctx, tx, stream, name)
		if err != nil {
			return err
		}
		j.State.Writers[tag.By] = after
	}
	delete(j.State.Writers, permit.SystemName)
	delete(j.State.Writers, "")
	return nil
}
