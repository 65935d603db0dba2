package plans

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/trigger"
)

// Every draft has the triggers of its node sets judged, and saving it starts their
// rollouts in the same transaction. So a plan can say what starts, and no crash
// comes between a change and its rollouts. Where another rollout is in the way,
// the state is marked as due instead.

// judgement is what a draft means for one node set's triggers.
type judgement struct {
	State    state.TriggerState
	Decision trigger.Decision
	// Requested is set when a person has asked for the rollout, and the decision is theirs.
	Requested *Requested
	// active is the rollout that is under way, if any.
	active *state.Record
	// Shipped says that the edit is a scaling, which leaves nothing for a later rollout.
	Shipped bool
}

// gatherTriggers finds the images with which to compile, which are new ones if their triggers fire.
func (c *Core) gatherTriggers(ctx context.Context, tx state.Tx, d *Draft) error {
	d.Input.Images = map[document.Key]inventory.Images{}
	for _, set := range d.Sets {
		doc := d.Documents[set.Key]
		if doc == nil {
			continue
		}
		state, err := tx.TriggerState(ctx, set.Key)
		if err != nil {
			return err
		}
		spec := doc.Spec.(*document.NodeSet)
		state.Automation, state.Written = spec.Automation, spec.ImageTargets()
		state.Images = trigger.Settle(state.Images, state.Written)
		set.Judgement = &judgement{State: state}
		if in := d.Requested; in != nil && in.Set == set.Key {
			set.Judgement.Requested, set.Judgement.Decision = in, in.Decision
		} else if err := c.judge(ctx, tx, d, set); err != nil {
			return err
		}
		if set.Judgement.Decision.Starts() {
			state.Images = set.Judgement.Decision.Images
		}
		d.Input.Images[set.Key], set.Judgement.State.Compiled = state.Images, trigger.Values(state.Written, state.Images)
	}
	return c.gatherOrder(ctx, tx, d)
}

// gatherOrder reads rollout.after along every chain that leaves the compiled node sets, for finding cycles.
func (c *Core) gatherOrder(ctx context.Context, tx state.Tx, d *Draft) error {
	d.Input.After = map[document.Key][]string{}
	var queue []document.Key
	follow := func(environment string, after []string) {
		for _, name := range after {
			queue = append(queue, document.KindNodeSet.Key(environment, name))
		}
	}
	for _, doc := range d.Documents.Sorted(document.KindNodeSet) {
		follow(doc.Key().Environment, doc.Spec.(*document.NodeSet).Rollout.After)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if _, read := d.Input.After[key]; read || d.Documents[key] != nil {
			continue
		}
		if stored, err := c.revisions.Saved(ctx, tx, key); err == nil {
			d.Input.After[key] = stored.Policy.After
			follow(key.Environment, stored.Policy.After)
		} else if !fault.Is(err, fault.NotFound) { // which compiling reports, with its place
			return err
		}
	}
	return nil
}

// judge decides as a request with the defaults would. Before compiling, that finds
// new images; after it, a change of configuration too.
func (c *Core) judge(ctx context.Context, tx state.Tx, d *Draft, set *SetDraft) (err error) {
	j := set.Judgement
	j.Decision, j.State.Due, j.State.Problem = trigger.Decision{}, false, ""
	if j.State.Paused || !j.State.Triggers.ConfigChange && !slices.ContainsFunc(j.State.Triggers.Images, isAutomatic) {
		return nil
	}
	if j.active, err = tx.ActiveRollout(ctx, set.Key); err != nil {
		return err
	}
	candidate, err := c.Candidate(ctx, tx, set.Key.Name, &j.State, func(from string) (string, error) {
		stream, name, _ := strings.Cut(from, ":")
		return d.Tags.image(ctx, tx, stream, name)
	})
	if err != nil {
		return err
	}
	switch decision, err := trigger.Decide(candidate, trigger.Request{Latest: true}); {
	case fault.Is(err, fault.Internal):
		return err
	case err != nil:
		j.State.Problem = err.Error()
	case GivesWay(j.active):
		j.Decision = decision
	default:
		j.State.Due = decision.Starts()
	}
	return nil
}

func isAutomatic(following document.ImageTrigger) bool { return following.Automatic }

// GivesWay reports whether a trigger may take the place of what is under way: nothing, or a rollout that has yet to begin.
func GivesWay(active *state.Record) bool {
	return active == nil || active.GivesWay()
}

// planTriggers judges the compiled node sets, and says in the plan which of them start a rollout.
func (c *Core) planTriggers(ctx context.Context, tx state.Tx, d *Draft) error {
	for _, set := range d.Sets {
		j := set.Judgement
		if j == nil {
			continue
		}
		if j.State.Digest = ""; j.State.Triggers.ConfigChange {
			j.State.Digest = set.After.Digest()
		}
		if j.Requested == nil {
			if err := c.judge(ctx, tx, d, set); err != nil {
				return err
			}
		}
		if j.Decision.Starts() && j.active != nil && j.active.Frozen.Revision == set.Head.Revision {
			// The rollout that waits ships the same.
			j.State.Images, j.State.Due, j.Decision = j.Decision.Images, true, trigger.Decision{}
		}
		j.explain(d, set)
	}
	return nil
}

func (j *judgement) explain(d *Draft, set *SetDraft) {
	at := d.Documents[set.Key].At("spec", "triggers")
	switch {
	case j.Decision.Starts():
		d.PlanOf(set.Key).StartsRollout = true
	case j.State.Problem != "":
		d.report.Warnf(at, "no rollout starts. %s", j.State.Problem)
	case j.State.Due:
		d.report.Warnf(at, "rollout %d of %s is under way; this change is rolled out when that has ended", j.active.Version, set.Key.Name)
	case j.State.Suspended != nil && set.Head.Revision != set.Before.Revision:
		d.report.Warnf(at, "the triggers of %s are suspended since its rollback; resume them, or roll out by hand", set.Key.Name)
	}
}

// PlanOf returns a node set's part of the plan, and adds that if it has none.
func (d *Draft) PlanOf(set document.Key) *NodeSetPlan {
	i, found := slices.BinarySearchFunc(d.Plan.NodeSets, set, func(plan NodeSetPlan, key document.Key) int {
		return document.KindNodeSet.Key(plan.Environment, plan.Name).Compare(key)
	})
	if !found {
		d.Plan.NodeSets = slices.Insert(d.Plan.NodeSets, i, NodeSetPlan{Name: set.Name, Environment: set.Environment, Machines: []MachinePlan{}})
	}
	return &d.Plan.NodeSets[i]
}

// Candidate returns the input of a decision. resolve gives the image of a STREAM:TAG.
func (c *Core) Candidate(ctx context.Context, tx state.Tx, name string, state *state.TriggerState, resolve func(from string) (string, error)) (trigger.NodeSet, error) {
	set := trigger.NodeSet{
		Name: name, Paused: state.Paused, Triggers: state.Triggers, Suspended: state.Suspended != nil,
		Written: state.Written, Images: state.Images, Digest: state.Digest, Resolve: resolve,
	}
	shipped := state.Shipped
	if shipped == nil {
		return set, nil
	}
	if shipped.Digest == "" && state.Triggers.ConfigChange {
		previous, err := c.revisions.Read(ctx, tx, shipped.Revision)
		if err != nil {
			return set, err
		}
		shipped.Digest = previous.Digest()
	}
	set.Version, set.Previous = shipped.Version, func() (*trigger.Snapshot, error) { return &shipped.Snapshot, nil }
	return set, nil
}

// CountAsShipped keeps the config-change trigger from rolling out the same edit,
// and with it whatever an earlier rollout failed to ship.
func CountAsShipped(ctx context.Context, tx state.Tx, d *Draft, set document.Key) error {
	j := d.Sets[slices.IndexFunc(d.Sets, func(other *SetDraft) bool { return other.Key == set })].Judgement
	stored, err := tx.TriggerState(ctx, set)
	if shipped := j.State.Shipped; shipped != nil && shipped.Digest == stored.Digest {
		shipped.Digest = j.State.Digest
	}
	j.Shipped = true
	j.State.Due, j.Decision = j.State.Due || j.Decision.Starts(), trigger.Decision{}
	return err
}
