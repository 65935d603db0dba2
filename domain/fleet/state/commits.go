package state

import (
	"context"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/revision"
)

// Reading is what was found in the repository of a playbook.
type Reading struct {
	revision.Commit
	// At is when it was found. A later reading that finds the same is not stored.
	At time.Time `json:"readAt,omitzero"`
	// SourceKey is the playbook's at the time.
	SourceKey string `json:"-"`

	// Unreachable is set if Problem is that the repository gave no answer.
	Unreachable bool `json:"-"`
}

// CommitTx stores the readings of playbooks, and finds what pins commits.
type CommitTx interface {
	// Reading returns a zero one if there is none.
	Reading(ctx context.Context, playbook string) (Reading, error)
	PutReading(ctx context.Context, playbook string, reading Reading) error
	DeleteReading(ctx context.Context, playbook string) error
	// SharedInUse returns the shared part of each revision that a node set has, or that a machine was given or retired from.
	SharedInUse(ctx context.Context) ([]blob.Hash, error)
	// AllFrozen returns what the stored rollouts and jobs ship.
	AllFrozen(ctx context.Context) ([]Frozen, error)
}
