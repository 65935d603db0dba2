package rollouts

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/sources"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// Launch starts the rollout that the triggers have decided on, and saves their state with it.
func (c *Core) Launch(
	ctx context.Context, tx state.Tx, set document.Key, triggers state.TriggerState, decision trigger.Decision, o decisions.Order,
) (*rollout.Rollout, error) {
	o.Kind, o.Message, o.Causes = rollout.KindRollout, decision.Message, decision.Causes
	started, err := c.Start(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	triggers.Images, triggers.Problem = decision.Images, ""
	snapshot := trigger.Snapshot{Digest: triggers.Digest, Images: decision.Images}
	triggers.Shipped = &state.Shipped{Version: started.Version, Revision: blob.Hash(started.Revision), Snapshot: snapshot}
	return started, tx.PutTriggerState(ctx, set, triggers)
}

// suspendTriggers goes with every rollback. It leaves the documents alone, and
// puts back the images that triggers have laid over them.
func (c *Core) suspendTriggers(ctx context.Context, tx state.Tx, rollback *state.Record) error {
	triggers, err := tx.TriggerState(ctx, rollback.Key())
	if err != nil {
		return err
	}
	earlier, err := c.revisions.Read(ctx, tx, rollback.Frozen.Revision)
	if err != nil {
		return err
	}
	triggers.Images = trigger.RollBack(triggers.Images, triggers.Written, earlier.Images())
	triggers.Shipped = &state.Shipped{Version: rollback.Version, Revision: rollback.Frozen.Revision, Snapshot: trigger.Snapshot{Images: triggers.Images}}
	triggers.Due = !triggers.CompiledWith(triggers.Images)
	if triggers.Triggers.ConfigChange || len(triggers.Triggers.Images) > 0 {
		triggers.Suspended = &state.Suspension{Version: rollback.Version, At: c.config.Now()}
	}
	return tx.PutTriggerState(ctx, rollback.Key(), triggers)
}

// TriggerStatus is how a node set's triggers stand.
type TriggerStatus struct {
	Paused       bool                 `json:"paused"`
	ConfigChange bool                 `json:"configChange"`
	Images       []ImageTriggerStatus `json:"images"`
	Schedules    []document.Schedule  `json:"schedules,omitempty"`
	Suspended    *state.Suspension    `json:"suspended,omitempty"`
	// Due says that a change waits for the rollout that is under way.
	Due bool `json:"due"`
	// Problem is why the triggers can start no rollout.
	Problem string `json:"problem,omitempty"`
}

// ImageTriggerStatus is one target of an image trigger.
type ImageTriggerStatus struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Automatic bool   `json:"automatic"`
	// Image is the one in effect, and Latest that of the tag.
	Image  string `json:"image"`
	Latest string `json:"latest"`
	// Overruled says that Latest was applied, and then rolled back or replaced by an edit.
	Overruled bool `json:"overruled"`
}

// Behind returns the targets to which a rollout with Force and Latest would bring another image.
func (t TriggerStatus) Behind() []ImageTriggerStatus {
	return slices.DeleteFunc(slices.Clone(t.Images), func(image ImageTriggerStatus) bool { return image.Latest == "" || image.Latest == image.Image })
}

// Triggers returns how a node set's triggers stand.
func (s *Service) Triggers(ctx context.Context, set document.Key) (TriggerStatus, error) {
	return permit.View(ctx, s.config.Store, "read triggers", set, func(tx state.Tx) (TriggerStatus, error) {
		state, latest, err := s.core().ReadTriggers(ctx, tx, set)
		status := TriggerStatus{
			Paused: state.Paused, ConfigChange: state.Triggers.ConfigChange, Images: []ImageTriggerStatus{},
			Schedules: state.Schedules, Suspended: state.Suspended, Due: state.Due && state.Suspended == nil, Problem: state.Problem,
		}
		for _, following := range state.Triggers.Images {
			for _, target := range following.To {
				image := ImageTriggerStatus{From: following.From, To: target, Automatic: following.Automatic}
				image.Image, image.Latest = state.Images.Value(target, state.Written[target]), latest[following.From]
				image.Overruled = image.Latest != "" && image.Latest != image.Image && image.Latest == state.Images[target].Last
				status.Images = append(status.Images, image)
			}
		}
		return status, err
	})
}

// ReadTriggers returns a node set's state, and the image that it may take of each tag that it follows.
func (c *Core) ReadTriggers(ctx context.Context, tx state.Tx, set document.Key) (state state.TriggerState, latest map[string]string, err error) {
	if _, err := tx.NodeSet(ctx, set); err != nil {
		return state, nil, err
	}
	if state, err = tx.TriggerState(ctx, set); err != nil {
		return state, nil, err
	}
	shared, err := inputs.Upstream(ctx, tx, set)
	if err != nil {
		return state, nil, err
	}
	promoted, err := inputs.PromotedTags(ctx, tx, &state, shared)
	if err != nil {
		return state, nil, err
	}
	latest = map[string]string{}
	for _, following := range state.Triggers.Images {
		stream, name := following.Source()
		tag, err := sources.TagIfAny(ctx, tx, stream, name)
		if err != nil {
			return state, nil, err
		}
		latest[following.From] = tag.Image
		if version, isShared := promoted[inputs.TagKey(following.From)]; isShared {
			latest[following.From] = version.Image
		}
	}
	return state, latest, nil
}

// Stall is a node set whose triggers start nothing until a person acts.
type Stall struct {
	NodeSet document.Key
	Reason  string
}

// StalledTriggers returns those of an environment that the actor may read, by name.
func (s *Service) StalledTriggers(ctx context.Context, environment string) ([]Stall, error) {
	return permit.View(ctx, s.config.Store, "read stalled triggers", permit.Anywhere, func(tx state.Tx) (stalls []Stall, err error) {
		sets, err := tx.StalledTriggers(ctx, permit.InEnvironment(environment).Environment)
		for _, set := range slices.DeleteFunc(sets, func(set document.Key) bool { return permit.Hidden(ctx, set) }) {
			state, err := tx.TriggerState(ctx, set)
			if err != nil {
				return nil, err
			}
			stalls = append(stalls, Stall{set, cmp.Or(state.Problem, "Suspended since a rollback, until someone resumes them.")})
		}
		return stalls, err
	})
}
