package fleet

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/trigger"
)

// Every draft has the triggers of its node sets judged, and saving it starts their
// rollouts in the same transaction. So a plan can say what starts, and no crash
// comes between a change and its rollouts. Where another rollout is in the way,
// the state is marked as due instead.

// judgement is what a draft means for one node set's triggers.
type judgement struct {
	state    TriggerState
	decision trigger.Decision
	// requested is set when a person has asked for the rollout, and the decision is theirs.
	requested *instantiation
	// active is the rollout that is under way, if any.
	active *Record
	// shipped says that the edit is a scaling, which leaves nothing for a later rollout.
	shipped bool
}

// gatherTriggers finds the images with which to compile, which are new ones if their triggers fire.
func (s *Service) gatherTriggers(ctx context.Context, tx Tx, d *draft) error {
	d.input.Images = map[document.Key]inventory.Images{}
	for _, set := range d.sets {
		doc := d.input.Documents[set.key]
		if doc == nil {
			continue
		}
		state, err := tx.TriggerState(ctx, set.key)
		if err != nil {
			return err
		}
		spec := doc.Spec.(*document.NodeSet)
		state.Automation, state.Written = spec.Automation, spec.ImageTargets()
		state.Images = trigger.Settle(state.Images, state.Written)
		set.judgement = &judgement{state: state}
		if in := d.instantiation; in != nil && in.set == set.key {
			set.judgement.requested, set.judgement.decision = in, in.decision
		} else if err := s.judge(ctx, tx, d, set); err != nil {
			return err
		}
		if set.judgement.decision.Starts() {
			state.Images = set.judgement.decision.Images
		}
		d.input.Images[set.key], set.judgement.state.Compiled = state.Images, trigger.Values(state.Written, state.Images)
	}
	return s.gatherOrder(ctx, tx, d)
}

// gatherOrder reads rollout.after along every chain that leaves the compiled node sets, for finding cycles.
func (s *Service) gatherOrder(ctx context.Context, tx Tx, d *draft) error {
	d.input.After = map[document.Key][]string{}
	var queue []document.Key
	follow := func(environment string, after []string) {
		for _, name := range after {
			queue = append(queue, document.KindNodeSet.Key(environment, name))
		}
	}
	for _, doc := range d.input.Documents.Sorted(document.KindNodeSet) {
		follow(doc.Key().Environment, doc.Spec.(*document.NodeSet).Rollout.After)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if _, read := d.input.After[key]; read || d.input.Documents[key] != nil {
			continue
		}
		if stored, err := s.currentRevision(ctx, tx, key); err == nil {
			d.input.After[key] = stored.Policy.After
			follow(key.Environment, stored.Policy.After)
		} else if !fault.Is(err, fault.NotFound) { // which compiling reports, with its place
			return err
		}
	}
	return nil
}

// judge decides as a request with the defaults would. Before compiling, that finds
// new images; after it, a change of configuration too.
func (s *Service) judge(ctx context.Context, tx Tx, d *draft, set *setDraft) (err error) {
	j := set.judgement
	j.decision, j.state.Due, j.state.Problem = trigger.Decision{}, false, ""
	if j.state.Paused || !j.state.Triggers.ConfigChange && !slices.ContainsFunc(j.state.Triggers.Images, isAutomatic) {
		return nil
	}
	if j.active, err = tx.ActiveRollout(ctx, set.key); err != nil {
		return err
	}
	candidate, err := s.candidate(ctx, tx, set.key.Name, &j.state, func(from string) (string, error) {
		stream, name, _ := strings.Cut(from, ":")
		return d.tags.image(ctx, tx, stream, name)
	})
	if err != nil {
		return err
	}
	switch decision, err := trigger.Decide(candidate, trigger.Request{Latest: true}); {
	case fault.Is(err, fault.Internal):
		return err
	case err != nil:
		j.state.Problem = err.Error()
	case givesWay(j.active):
		j.decision = decision
	default:
		j.state.Due = decision.Starts()
	}
	return nil
}

func isAutomatic(following document.ImageTrigger) bool { return following.Automatic }

// givesWay reports whether a trigger may take the place of what is under way: nothing, or a rollout that has yet to begin.
func givesWay(active *Record) bool {
	return active == nil || active.GivesWay()
}

// planTriggers judges the compiled node sets, and says in the plan which of them start a rollout.
func (s *Service) planTriggers(ctx context.Context, tx Tx, d *draft) error {
	for _, set := range d.sets {
		j := set.judgement
		if j == nil {
			continue
		}
		if j.state.Digest = ""; j.state.Triggers.ConfigChange {
			j.state.Digest = set.after.Digest()
		}
		if j.requested == nil {
			if err := s.judge(ctx, tx, d, set); err != nil {
				return err
			}
		}
		if j.decision.Starts() && j.active != nil && j.active.Frozen.Revision == set.head.Revision {
			// The rollout that waits ships the same.
			j.state.Images, j.state.Due, j.decision = j.decision.Images, true, trigger.Decision{}
		}
		j.explain(d, set)
	}
	return nil
}

func (j *judgement) explain(d *draft, set *setDraft) {
	at := d.input.Documents[set.key].At("spec", "triggers")
	switch {
	case j.decision.Starts():
		d.planOf(set.key).StartsRollout = true
	case j.state.Problem != "":
		d.report.Warnf(at, "no rollout starts. %s", j.state.Problem)
	case j.state.Due:
		d.report.Warnf(at, "rollout %d of %s is under way; this change is rolled out when that has ended", j.active.Version, set.key.Name)
	case j.state.Suspended != nil && set.head.Revision != set.before.Revision:
		d.report.Warnf(at, "the triggers of %s are suspended since its rollback; resume them, or roll out by hand", set.key.Name)
	}
}

// planOf returns a node set's part of the plan, and adds that if it has none.
func (d *draft) planOf(set document.Key) *NodeSetPlan {
	i, found := slices.BinarySearchFunc(d.plan.NodeSets, set, func(plan NodeSetPlan, key document.Key) int {
		return document.KindNodeSet.Key(plan.Environment, plan.Name).Compare(key)
	})
	if !found {
		d.plan.NodeSets = slices.Insert(d.plan.NodeSets, i, NodeSetPlan{Name: set.Name, Environment: set.Environment, Machines: []MachinePlan{}})
	}
	return &d.plan.NodeSets[i]
}

// saveTriggers comes last in saving a draft, so that rollouts find all else in place.
func (s *Service) saveTriggers(ctx context.Context, tx Tx, d *draft) error {
	if err := d.tags.save(ctx, tx); err != nil {
		return err
	}
	for _, set := range inRolloutOrder(d.sets) {
		if set.judgement == nil {
			if err := tx.DeleteTriggerState(ctx, set.key); err != nil {
				return err
			}
		} else if err := s.carryOut(ctx, tx, d, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) carryOut(ctx context.Context, tx Tx, d *draft, set *setDraft) (err error) {
	j := set.judgement
	if stored, err := tx.TriggerState(ctx, set.key); err != nil {
		return err
	} else if stored.Serial != j.state.Serial {
		return errOvertaken
	} else if author := access.ActorOf(ctx).Name; !stored.Due || author != SystemName {
		j.state.Author = author
	}
	if err := noteWriters(ctx, tx, d, set); err != nil {
		return err
	}
	if err := tx.PutTriggerState(ctx, set.key, j.state); err != nil {
		return err
	}
	switch in := j.requested; {
	case in != nil:
		in.started, err = s.launch(ctx, tx, set.key, j.state, j.decision, order{Intent: in.intent})
	case j.decision.Starts():
		err = s.launchTriggered(ctx, tx, d, set)
	}
	if err != nil {
		return err
	}
	return s.heedPolicy(ctx, tx, set)
}

// launchTriggered lets the change be saved even if its rollout is refused.
func (s *Service) launchTriggered(ctx context.Context, tx Tx, d *draft, set *setDraft) error {
	j := set.judgement
	if active, err := tx.ActiveRollout(ctx, set.key); err != nil {
		return err
	} else if !givesWay(active) {
		return errOvertaken
	}
	_, err := s.launch(ctx, tx, set.key, j.state, j.decision, order{author: j.state.Author, triggered: true})
	if !fault.IsRefusal(err) {
		return err
	}
	j.state.Images, j.state.Problem, d.planOf(set.key).StartsRollout = j.decision.Images, err.Error(), false
	d.plan.Warnings = append(d.plan.Warnings, "No rollout starts. "+err.Error())
	return tx.PutTriggerState(ctx, set.key, j.state)
}

// inRolloutOrder puts each node set behind those that it comes after, so that its rollout finds theirs.
func inRolloutOrder(sets []*setDraft) []*setDraft {
	unplaced := make(map[document.Key]*setDraft, len(sets))
	for _, set := range sets {
		unplaced[set.key] = set
	}
	var ordered []*setDraft
	var place func(key document.Key)
	place = func(key document.Key) {
		set := unplaced[key]
		if set == nil {
			return
		}
		if delete(unplaced, key); set.after != nil {
			for _, name := range set.after.Policy.After {
				place(document.KindNodeSet.Key(key.Environment, name))
			}
		}
		ordered = append(ordered, set)
	}
	for _, set := range sets {
		place(set.key)
	}
	return ordered
}
