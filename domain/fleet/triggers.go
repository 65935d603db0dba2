package fleet

import (
	"context"
	"errors"
	"maps"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// TriggerTx stores how each node set's triggers stand.
type TriggerTx interface {
	// TriggerState is zero for a node set that has none.
	TriggerState(ctx context.Context, set document.Key) (TriggerState, error)
	// PutTriggerState adds one to the Serial.
	PutTriggerState(ctx context.Context, set document.Key, state TriggerState) error
	DeleteTriggerState(ctx context.Context, set document.Key) error
	DueTriggers(ctx context.Context) ([]document.Key, error)
	// StalledTriggers returns the node sets of an environment whose state is Stalled, by name.
	StalledTriggers(ctx context.Context, environment string) ([]document.Key, error)
}

// TriggerState is all that judging a node set's triggers takes, so that its
// document need not be read. It is stored as JSON, so its tags are a format.
type TriggerState struct {
	// Serial tells whether a decision still rests on the stored state.
	Serial int `json:"serial"`

	// These follow from the documents. Digest is there only for a config-change trigger.
	document.Automation
	Written map[string]string `json:"written,omitempty"`
	Digest  string            `json:"digest,omitempty"`

	Images inventory.Images `json:"images,omitempty"`
	// Compiled is the images in the node set's revision. After a rollback they lag behind Images for a moment.
	Compiled  map[string]string `json:"compiled,omitempty"`
	Shipped   *shipment         `json:"shipped,omitempty"`
	Suspended *Suspension       `json:"suspended,omitempty"`

	// Due says that a change has yet to be judged, and Author who made it.
	Due    bool   `json:"due,omitempty"`
	Author string `json:"author,omitempty"`
	// Problem is why the triggers last could start no rollout.
	Problem string `json:"problem,omitempty"`

	// Writers has, for each person who has changed what machines get, the last rollout before they last did. The first release stored none.
	Writers map[string]int `json:"writers"`
	// Baseline is the revision that the machines were last declared to have.
	Baseline *Frozen `json:"baseline,omitempty"`
}

// shipment is the rollout with which triggers compare.
type shipment struct {
	Version  int       `json:"version"`
	Revision blob.Hash `json:"revision"`
	// Its Digest is empty until a config-change trigger needs it.
	trigger.Snapshot
}

// Suspension keeps a node set's triggers from bringing back what a rollback took away.
type Suspension struct {
	// Version is that of the rollback.
	Version int       `json:"version"`
	At      time.Time `json:"at"`
}

// Stalled reports whether the triggers start nothing until a person acts.
func (state *TriggerState) Stalled() bool { return state.Suspended != nil || state.Problem != "" }

func (state *TriggerState) compiledWith(images inventory.Images) bool {
	return maps.Equal(state.Compiled, trigger.Values(state.Written, images))
}

// candidate returns the input of a decision. resolve gives the image of a STREAM:TAG.
func (s *Service) candidate(ctx context.Context, tx Tx, name string, state *TriggerState, resolve func(from string) (string, error)) (trigger.NodeSet, error) {
	set := trigger.NodeSet{
		Name: name, Paused: state.Paused, Triggers: state.Triggers, Suspended: state.Suspended != nil,
		Written: state.Written, Images: state.Images, Digest: state.Digest, Resolve: resolve,
	}
	shipped := state.Shipped
	if shipped == nil {
		return set, nil
	}
	if shipped.Digest == "" && state.Triggers.ConfigChange {
		previous, err := s.readRevision(ctx, tx, shipped.Revision)
		if err != nil {
			return set, err
		}
		shipped.Digest = previous.Digest()
	}
	set.Version, set.Previous = shipped.Version, func() (*trigger.Snapshot, error) { return &shipped.Snapshot, nil }
	return set, nil
}

// launch starts the rollout that the triggers have decided on, and saves their state with it.
func (s *Service) launch(ctx context.Context, tx Tx, set document.Key, state TriggerState, decision trigger.Decision, o order) (*rollout.Rollout, error) {
	o.Kind, o.message, o.causes = rollout.KindRollout, decision.Message, decision.Causes
	started, err := s.start(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	state.Images, state.Problem = decision.Images, ""
	state.Shipped = &shipment{Version: started.Version, Revision: blob.Hash(started.Revision), Snapshot: trigger.Snapshot{Digest: state.Digest, Images: decision.Images}}
	return started, tx.PutTriggerState(ctx, set, state)
}

// suspendTriggers goes with every rollback. It leaves the documents alone, and
// puts back the images that triggers have laid over them.
func (s *Service) suspendTriggers(ctx context.Context, tx Tx, rollback *Record) error {
	state, err := tx.TriggerState(ctx, rollback.Key())
	if err != nil {
		return err
	}
	earlier, err := s.readRevision(ctx, tx, rollback.Frozen.Revision)
	if err != nil {
		return err
	}
	state.Images = trigger.RollBack(state.Images, state.Written, earlier.Images())
	state.Shipped = &shipment{Version: rollback.Version, Revision: rollback.Frozen.Revision, Snapshot: trigger.Snapshot{Images: state.Images}}
	state.Due = !state.compiledWith(state.Images)
	if state.Triggers.ConfigChange || len(state.Triggers.Images) > 0 {
		state.Suspended = &Suspension{Version: rollback.Version, At: s.config.Now()}
	}
	return tx.PutTriggerState(ctx, rollback.Key(), state)
}

// ResumeTriggers ends the suspension that a rollback brought, and judges the
// triggers at once. A saved change that was rolled back goes out again unless it
// has been corrected; an image does not, until its tag moves.
func (s *Service) ResumeTriggers(ctx context.Context, set document.Key) (TriggerStatus, error) {
	err := s.update(ctx, set, func(tx Tx) error {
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
		_, err = s.Apply(asSystem(ctx), recompiling(set))
	}
	if err != nil {
		return TriggerStatus{}, err
	}
	return s.Triggers(ctx, set)
}

// recompiling changes no document. Like every edit, it has the triggers judged.
func recompiling(key document.Key) Edit {
	return Edit{target: key, change: func(context.Context, Tx, *fault.Report) (change, error) {
		return change{recompile: []document.Key{key}}, nil
	}}
}

// dueJudgements takes up the changes that had to wait for a rollout to end.
func (s *Service) dueJudgements(ctx context.Context) ([]visit, error) {
	return view(ctx, s, anywhere, func(tx Tx) (visits []visit, err error) {
		due, err := tx.DueTriggers(ctx)
		for _, set := range due {
			state, stateErr := tx.TriggerState(ctx, set)
			active, activeErr := tx.ActiveRollout(ctx, set)
			if err := errors.Join(stateErr, activeErr); err != nil {
				return nil, err
			}
			if active == nil || !state.compiledWith(state.Images) {
				visits = append(visits, visit{set.String(), func(ctx context.Context) error { return s.recompile(ctx, recompiling(set)) }})
			}
		}
		return visits, err
	})
}

// recompile applies a chore's edit of a node set. If that is refused, it shows why
// on the set's triggers and gives up. The edit that mends the set is judged like any other.
func (s *Service) recompile(ctx context.Context, edit Edit) error {
	_, reason := s.Apply(ctx, edit)
	if !fault.IsRefusal(reason) {
		return reason
	}
	set := edit.target
	return s.update(ctx, set, func(tx Tx) error {
		state, err := tx.TriggerState(ctx, set)
		if err != nil {
			return err
		}
		state.Due, state.Problem = false, reason.Error()
		return tx.PutTriggerState(ctx, set, state)
	})
}
