package fleet

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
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
}

// instantiation is a request for a rollout while it is being judged.
type instantiation struct {
	*Service
	set       document.Key
	selection Selection
	// serial is that of the state on which the decision rests.
	serial   int
	decision trigger.Decision
	started  *rollout.Rollout
}

var errRejudge = fault.New(fault.Stale, "The node set has changed since the request was judged.")

// Instantiate starts a rollout of a node set, or returns nil if nothing calls for
// one. To select machines is to force it. Of several requests for one change, one
// starts the rollout and the others find nothing to do.
func (s *Service) Instantiate(ctx context.Context, set document.Key, request Request) (*rollout.Rollout, error) {
	if err := mayChange(ctx, set); err != nil {
		return nil, err
	}
	in := &instantiation{Service: s, set: set, selection: request.Selection}
	var state TriggerState
	load := func() (trigger.NodeSet, error) {
		return view(ctx, s, set, func(tx Tx) (candidate trigger.NodeSet, err error) {
			var latest map[string]string
			if state, latest, err = s.readTriggers(ctx, tx, set); err != nil {
				return candidate, err
			}
			return s.candidate(ctx, tx, set.Name, &state, func(from string) (string, error) { return latest[from], nil })
		})
	}
	start := func(decision trigger.Decision) error {
		in.serial, in.decision = state.Serial, decision
		if state.compiledWith(decision.Images) {
			return s.config.Store.Update(ctx, func(tx Tx) error { return in.startAsCompiled(ctx, tx) })
		}
		// The new images also reach node sets that see this one, on which the caller needs no rights.
		_, err := s.Apply(access.WithActor(ctx, access.Actor{Name: access.ActorOf(ctx).Name, Role: access.Admin}), Edit{target: set, change: in.change})
		return err
	}
	force := request.Force || request.All || len(request.Limit) > 0
	if _, err := trigger.Instantiate(set.Name, trigger.Request{Latest: request.Latest, Force: force, Exclude: request.ExcludeTriggers}, load, start); err != nil {
		return nil, err
	}
	return in.started, nil
}

// state returns the stored state, if it is still the one that was judged.
func (in *instantiation) state(ctx context.Context, tx Tx) (TriggerState, error) {
	state, err := tx.TriggerState(ctx, in.set)
	if err == nil && state.Serial != in.serial {
		return state, errRejudge
	}
	return state, err
}

func (in *instantiation) startAsCompiled(ctx context.Context, tx Tx) error {
	state, err := in.state(ctx, tx)
	if err != nil {
		return err
	}
	in.started, err = in.launch(ctx, tx, in.set, state, in.decision, "", in.selection)
	return err
}

// change has the node set compiled with its new images. Saving that starts the rollout.
func (in *instantiation) change(ctx context.Context, tx Tx, _ *fault.Report) (change, error) {
	_, err := in.state(ctx, tx)
	return change{recompile: []document.Key{in.set}, instantiation: in}, err
}
