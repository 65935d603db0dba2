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
		INSERT INTO trigger_states (environment, node_set, due, stalled, promoted, details) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (environment, node_set) DO UPDATE
		SET due = excluded.due, stalled = excluded.stalled, promoted = excluded.promoted, details = excluded.details`,
		set.Environment, set.Name, state.Due, state.Stalled(), state.Promotion != nil, asJSON{state})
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

func (t *tx) Promotions(ctx context.Context) (state.Promotions, error) {
	type row struct {
		set     document.Key
		details struct{ Promotion *document.Promotion }
	}
	rows, err := all(ctx, t, func(r *row) []any { return append(setKeyColumns(&r.set), asJSON{&r.details}) },
		`SELECT environment, node_set, details FROM trigger_states WHERE promoted`)
	promotions := state.Promotions{}
	for _, r := range rows {
		promotions[r.set] = r.details.Promotion
	}
	return promotions, err
}
