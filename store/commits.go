package store

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/fleet/state"
)

func (t *tx) Reading(ctx context.Context, playbook string) (state.Reading, error) {
	return one(ctx, t, func(r *state.Reading) []any { return []any{&r.SourceKey, asJSON{&r.Commit}, millis{&r.At}} }, nil,
		`SELECT source_key, details, read_at FROM playbook_commits WHERE playbook = $1`, playbook)
}

func (t *tx) PutReading(ctx context.Context, playbook string, r state.Reading) error {
	return t.exec(ctx, `
		INSERT INTO playbook_commits (playbook, source_key, details, read_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (playbook) DO UPDATE SET source_key = excluded.source_key, details = excluded.details, read_at = excluded.read_at`,
		playbook, r.SourceKey, asJSON{r.Commit}, millis{&r.At})
}

func (t *tx) DeleteReading(ctx context.Context, playbook string) error {
	return t.exec(ctx, `DELETE FROM playbook_commits WHERE playbook = $1`, playbook)
}

func (t *tx) SharedInUse(ctx context.Context) ([]blob.Hash, error) {
	return all(ctx, t, itself[blob.Hash], `
		SELECT shared_hash FROM node_sets
		UNION SELECT applied_shared_hash FROM machines WHERE applied_shared_hash <> ''
		UNION SELECT retired_from FROM machines WHERE retired_from <> ''`)
}

func (t *tx) AllFrozen(ctx context.Context) ([]state.Frozen, error) {
	shipped, err := all(ctx, t, fromJSON[state.Frozen], `SELECT DISTINCT frozen FROM rollouts`)
	if err != nil {
		return nil, err
	}
	states, err := all(ctx, t, fromJSON[state.TriggerState], `SELECT details FROM trigger_states`)
	for _, state := range states {
		if state.Baseline != nil {
			shipped = append(shipped, *state.Baseline)
		}
	}
	return withLive(shipped), err
}

func withLive(shipped []state.Frozen) []state.Frozen {
	for _, frozen := range shipped {
		shipped = append(shipped, frozen.Live...)
	}
	return shipped
}
