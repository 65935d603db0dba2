package actions

import (
	"cmp"
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// Request asks for a rollout.
type Request struct {
	// Latest takes the images that the set's triggers follow.
	Latest bool
	// Force starts a rollout whether or not a trigger calls for one.
	Force           bool
	ExcludeTriggers []string
	Selection
	// Revision, if set, is the saved one that was reviewed. The request is stale with any other.
	Revision string
	// Plan, Commit, NoFetch and Pushed are as in an Intent.
	Plan, Commit string
	NoFetch      bool
	Pushed       bool
}

// instantiation is a request for a rollout while it is being judged.
type instantiation struct {
	*Core
	set    document.Key
	intent decisions.Intent
	// revision is that of the request.
	revision string
	fetched  news
	// serial is that of the state on which the decision rests.
	serial   int
	decision trigger.Decision
	started  *rollout.Rollout
}

var errRejudge = fault.New(fault.Stale, "The node set has changed since the request was judged.")

// Instantiate starts a rollout of a node set, or returns nil if nothing calls for
// one. To select machines, a plan or a commit is to force it. Of several requests for
// one change, one starts the rollout and the others find nothing to do.
func (s *Service) Instantiate(ctx context.Context, set document.Key, request Request) (_ *rollout.Rollout, err error) {
	defer permit.Doing(&err, "start a rollout", set)
	if err := permit.MayChange(ctx, set); err != nil {
		return nil, err
	}
	intent := decisions.Intent{
		Kind: rollout.KindRollout, All: request.All, Limit: request.Limit,
		Plan: request.Plan, Commit: request.Commit, NoFetch: request.NoFetch || request.Revision != "", Pushed: request.Pushed,
	}
	if err := intent.Check(); err != nil {
		return nil, err
	}
	return s.instantiate(ctx, set, request, intent)
}

func (s *Service) instantiate(ctx context.Context, set document.Key, request Request, intent decisions.Intent) (*rollout.Rollout, error) {
	fetched, err := s.fetch(ctx, set, intent)
	if err != nil {
		return nil, err
	}
	request.Force = request.Force || intent.All || len(intent.Limit) > 0 || intent.Plan != "" || intent.Commit != ""
	if !request.Force && len(fetched) > 0 {
		if started, err := s.leaveToTriggers(ctx, set, fetched); started != nil || err != nil {
			return started, err
		}
		fetched = nil
	}
	in := &instantiation{Core: s.core(), set: set, intent: intent, revision: request.Revision, fetched: fetched}
	err = in.judge(ctx, request, func(newImages bool) error {
		if !newImages && len(fetched) == 0 {
			return s.config.Store.Update(ctx, func(tx state.Tx) error { return in.startAsCompiled(ctx, tx) })
		}
		_, err := s.edits.Service().Apply(permit.WithEveryRight(ctx), in.edit(newImages))
		return err
	})
	if err != nil {
		return nil, err
	}
	return in.started, nil
}

// rolloutOrder has a forced rollout decided as if its new images and commits had been saved.
func (s *Service) rolloutOrder(ctx context.Context, set document.Key, intent decisions.Intent) (decisions.Order, error) {
	fetched, err := s.fetch(ctx, set, intent)
	if err != nil {
		return decisions.Order{}, err
	}
	in := &instantiation{Core: s.core(), set: set, intent: intent, fetched: fetched}
	o := in.order()
	err = in.judge(ctx, Request{Force: true, Latest: intent.Latest}, func(newImages bool) error {
		if !newImages && len(fetched) == 0 {
			return nil
		}
		plan, err := s.plans.Service().Plan(permit.WithEveryRight(ctx), in.edit(newImages))
		if err == nil {
			o.Unsaved = plan.Revisions[set]
		}
		return err
	})
	return o, err
}

func (in *instantiation) order() decisions.Order {
	return decisions.Order{Intent: in.intent, Unbound: in.revision == "" && in.intent.Commit == "" && !in.intent.Attended}
}

// edit saves what is new. Images also reach the node sets that see this one.
func (in *instantiation) edit(newImages bool) plans.Edit {
	edit := plans.WithCommits(plans.NewEdit(in.set, in.change), in.fetched)
	if newImages {
		return edit
	}
	return only(in.set, edit)
}

// judge puts a request to the triggers, and calls act if they call for a rollout.
func (in *instantiation) judge(ctx context.Context, request Request, act func(newImages bool) error) error {
	var triggers state.TriggerState
	load := func() (trigger.NodeSet, error) {
		return permit.View(ctx, in.config.Store, "judge triggers", in.set, func(tx state.Tx) (candidate trigger.NodeSet, err error) {
			var latest map[string]string
			if triggers, latest, err = in.rollouts.ReadTriggers(ctx, tx, in.set); err != nil {
				return candidate, err
			}
			if err := in.checkRevision(ctx, tx); err != nil {
				return candidate, err
			}
			return in.plans.Candidate(ctx, tx, in.set.Name, &triggers, func(from string) (string, error) { return latest[from], nil })
		})
	}
	asked := trigger.Request{Latest: request.Latest, Force: request.Force, Exclude: request.ExcludeTriggers}
	_, err := trigger.Instantiate(in.set.Name, asked, load, func(decision trigger.Decision) error {
		in.serial, in.decision = triggers.Serial, decision
		return act(!triggers.CompiledWith(decision.Images))
	})
	return err
}

func (in *instantiation) checkRevision(ctx context.Context, tx state.Tx) error {
	head, err := tx.NodeSet(ctx, in.set)
	if err == nil && in.revision != "" && in.revision != string(head.Revision) {
		return fault.New(fault.Stale, "%s has been saved again since that revision; review what is pending now.", in.set)
	}
	return err
}

// state returns the stored state, if it is still the one that was judged.
func (in *instantiation) state(ctx context.Context, tx state.Tx) (state.TriggerState, error) {
	state, err := tx.TriggerState(ctx, in.set)
	if err == nil && state.Serial != in.serial {
		return state, errRejudge
	}
	return state, cmp.Or(err, in.checkRevision(ctx, tx))
}

func (in *instantiation) startAsCompiled(ctx context.Context, tx state.Tx) error {
	state, err := in.state(ctx, tx)
	if err != nil {
		return err
	}
	return in.begin(ctx, tx, state)
}

func (in *instantiation) begin(ctx context.Context, tx state.Tx, state state.TriggerState) (err error) {
	in.started, err = in.rollouts.Launch(ctx, tx, in.set, state, in.decision, in.order())
	return err
}

// change has the node set compiled with its new images and commits. Saving that starts the rollout.
func (in *instantiation) change(ctx context.Context, tx state.Tx, _ *fault.Report) (plans.Change, error) {
	_, err := in.state(ctx, tx)
	return plans.Change{Recompile: []document.Key{in.set}, Requested: &plans.Requested{Set: in.set, Decision: in.decision, Start: in.begin}}, err
}

// Selection is the machines that a rollout runs. By default, those that are out of date.
type Selection struct {
	All   bool
	Limit []string
}
