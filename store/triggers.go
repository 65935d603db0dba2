package store

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

func (t *tx) TriggerState(ctx context.Context, set document.Key) (state.TriggerState, error) {
	return one(ctx, t, fromJSON[state.TriggerState], nil, `SELECT details FROM trigger_states`+ofSet, set.Environment, set.Name)
}

func (t *tx) PutTriggerState(ctx context.Context, set document.Key, state state.TriggerState) error {
	state.Serial++
	return t.exec(ctx, `
		INSERT INTO trigger_states (environment, node_set, due, stalled, details) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (environment, node_set) DO UPDATE SET due = excluded.due, stalled = excluded.stalled, details = excluded.details`,
		set.Environment, set.Name, state.Due, state.Stalled(), asJSON{state})
}

func (t *tx) DeleteTriggerState(ctx context.Context, set document.Key) error {
	return t.exec(ctx, `DELETE FROM trigger_states`+ofSet, set.Environment, set.Name)
}

func (t *tx) DueTriggers(ctx context.Context) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `SELECT environment, node_set FROM trigger_states WHERE due ORDER BY environment, node_set`)
}

func (t *tx) StalledTriggers(ctx context.Context, environment string) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `SELECT environment, node_set FROM trigger_states WHERE environment = $1 AND stalled ORDER BY node_set`, environment)
}
