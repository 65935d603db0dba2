package plans

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/trigger"
)

// Every draft has the triggers of its node sets judged, and saving it starts their
// rollouts in the same transaction. So a plan can say what starts, and no crash
// comes between a change and its rollouts. Where another rollout is in the way,
// the state is marked as due instead.

// Judgement is what a draft means for one node set's triggers.
type Judgement struct {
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
func (d *drafter) gatherTriggers(ctx context.Context, tx state.Tx) error {
	d.input.Images = map[document.Key]inventory.Images{}
	for _, set := range d.Sets {
		doc := d.Documents[set.Key]
		if doc == nil {
			continue
		}
		triggers, err := tx.TriggerState(ctx, set.Key)
		if err != nil {
			return err
		}
		spec := doc.Spec.(*document.NodeSet)
		triggers.Automation, triggers.Written = spec.Automation, spec.ImageTargets()
		triggers.Images = trigger.Settle(triggers.Images, triggers.Written)
		set.Judgement = &Judgement{State: triggers}
		if in := d.change.Requested; in != nil && in.Set == set.Key {
			set.Judgement.Requested, set.Judgement.Decision = in, in.Decision
		} else if err := d.judge(ctx, tx, set); err != nil {
			return err
		}
		if set.Judgement.Decision.Starts() {
			triggers.Images = set.Judgement.Decision.Images
		}
		d.input.Images[set.Key] = triggers.Images
		set.Judgement.State.Compiled = trigger.Values(triggers.Written, triggers.Images)
	}
	return nil
}

// judge decides as a request with the defaults would. Before compiling, that finds
// new images; after it, a change of configuration too.
func (d *drafter) judge(ctx context.Context, tx state.Tx, set *SetDraft) (err error) {
	j := set.Judgement
	j.Decision, j.State.Due, j.State.Problem = trigger.Decision{}, false, ""
	if j.State.Paused || !j.State.Triggers.ConfigChange && !slices.ContainsFunc(j.State.Triggers.Images, isAutomatic) {
		return nil
	}
	j.active, err = tx.ActiveRollout(ctx, set.Key)
	if err != nil {
		return err
	}
	candidate, err := d.Candidate(ctx, tx, set.Key.Name, &j.State, func(from string) (string, error) {
		if promoted, isShared := set.promoted.tags[inputs.TagKey(from)]; isShared {
			return promoted.Image, nil
		}
		stream, name, _ := strings.Cut(from, ":")
		return d.imageOf(ctx, tx, stream, name)
	})
	if err != nil {
		return err
	}
	decision, err := trigger.Decide(candidate, trigger.Request{Latest: true})
	switch {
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
func (d *drafter) planTriggers(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		j := set.Judgement
		if j == nil {
			continue
		}
		j.State.Digest = ""
		if j.State.Triggers.ConfigChange {
			j.State.Digest = set.Digest()
		}
		if j.Requested == nil {
			if err := d.judge(ctx, tx, set); err != nil {
				return err
			}
		}
		if j.Decision.Starts() && j.active != nil && j.active.Frozen.Revision == set.Head.Revision {
			// The rollout that waits ships the same.
			j.State.Images, j.State.Due, j.Decision = j.Decision.Images, true, trigger.Decision{}
		}
		d.explainTriggers(set)
	}
	return nil
}

func (d *drafter) explainTriggers(set *SetDraft) {
	j := set.Judgement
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

// Candidate returns the input of a decision. resolve gives the image of a STREAM:TAG.
func (c *Core) Candidate(
	ctx context.Context, tx state.Tx, name string, triggers *state.TriggerState, resolve func(from string) (string, error),
) (trigger.NodeSet, error) {
	set := trigger.NodeSet{
		Name: name, Paused: triggers.Paused, Triggers: triggers.Triggers, Suspended: triggers.Suspended != nil,
		Written: triggers.Written, Images: triggers.Images, Digest: triggers.Digest, Resolve: resolve,
	}
	shipped := triggers.Shipped
	if shipped == nil {
		return set, nil
	}
	if shipped.Digest == "" && triggers.Triggers.ConfigChange {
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
