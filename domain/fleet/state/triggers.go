package state

import (
	"context"
	"maps"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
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
	// Promotions returns that of every node set which has one.
	Promotions(ctx context.Context) (Promotions, error)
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
	Shipped   *Shipped          `json:"shipped,omitempty"`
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
	// Reviewed is the plan with which a pipeline last saved the node set.
	Reviewed *Reviewed `json:"reviewed,omitempty"`

	// Inputs points to the versions of the shared inputs that the node set was last compiled from.
	Inputs blob.Hash `json:"inputs,omitempty"`
	// Promoted points to the images that a promotion lets its triggers take.
	Promoted blob.Hash `json:"promoted,omitempty"`
	// Unpromoted is why an automatic promotion last failed.
	Unpromoted string `json:"unpromoted,omitempty"`
	// Skipped has, by an appointment's ID, why its job could not start the last time.
	Skipped map[string]string `json:"skipped,omitempty"`
}

// Promotions are by the node set that is promoted to.
type Promotions map[document.Key]*document.Promotion

// Reviewed is what a reviewed plan gave a node set.
type Reviewed struct {
	Plan    string          `json:"plan"`
	Digest  string          `json:"digest"`
	Commits rollout.Commits `json:"commits,omitempty"`
	// After is the last rollout before it.
	After int `json:"after"`
}

// Shipped is the rollout with which triggers compare.
type Shipped struct {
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
func (t *TriggerState) Stalled() bool { return t.Suspended != nil || t.Problem != "" }

// CompiledWith reports whether the node set's revision has these images.
func (t *TriggerState) CompiledWith(images inventory.Images) bool {
	return maps.Equal(t.Compiled, trigger.Values(t.Written, images))
}
