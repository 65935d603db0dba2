package state

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

// EffectTx stores rehearsals, and the effects of every run. A rehearsal is a Record
// that RolloutTx reads and writes by its version, and lists only in ActiveRollouts.
type EffectTx interface {
	// NextRehearsal returns the version for a new one.
	NextRehearsal(ctx context.Context, set document.Key) (int, error)
	// Rehearsals returns the newest first, and ActiveRehearsals the oldest.
	Rehearsals(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*Record], error)
	ActiveRehearsals(ctx context.Context, set document.Key) ([]*Record, error)
	// Answers counts the machines that have run a task, and gives the latest task.
	Answers(ctx context.Context, r *rollout.Rollout) (machines int, task string, err error)

	// PutEffects replaces the looks at the ledger's machines.
	PutEffects(ctx context.Context, r *rollout.Rollout, ledger *rehearsal.Ledger) error
	// Effects returns those of some machines or, for nil, of all.
	Effects(ctx context.Context, r *rollout.Rollout, machines []string) (*rehearsal.Ledger, error)
	AddChangedPaths(ctx context.Context, r *rollout.Rollout, paths []string) error
	// RolloutsChanging returns those that changed a path with some text in it, in any letter case, newest first.
	RolloutsChanging(ctx context.Context, set document.Key, path string, page paging.Request) (paging.Page[*Record], error)
}
