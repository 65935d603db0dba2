package state

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// RetentionTx deletes the past.
type RetentionTx interface {
	// SetsWithRollouts includes node sets that were deleted.
	SetsWithRollouts(ctx context.Context) ([]document.Key, error)
	DeleteLog(ctx context.Context, r *rollout.Rollout) error
	DeleteRollout(ctx context.Context, r *rollout.Rollout) error
	// DeleteVersions deletes those that were replaced before a moment, but none of a Secret that a stored rollout ships.
	DeleteVersions(ctx context.Context, replacedBefore time.Time) error
	DeleteEntries(ctx context.Context, before time.Time) error
}
