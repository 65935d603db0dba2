package store

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

// A rehearsal is stored as a rollout whose version is negative.
const (
	isRehearsal = ` AND version < 0`
	isNumbered  = ` AND version > 0`
)

func (t *tx) NextRehearsal(ctx context.Context, set document.Key) (int, error) {
	return number(ctx, t, `SELECT COALESCE(MIN(version), 0) - 1 FROM rollouts`+ofSet+isRehearsal, set.Environment, set.Name)
}

func (t *tx) Rehearsals(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*state.Record], error) {
	return listing[*state.Record]{
		into: recordColumns, fields: recordFields, from: `rollouts` + ofSet + isRehearsal,
		key: "-version", keyOf: (*state.Record).RehearsalID, newestFirst: true,
	}.page(ctx, t, page, set.Environment, set.Name)
}

func (t *tx) ActiveRehearsals(ctx context.Context, set document.Key) ([]*state.Record, error) {
	return all(ctx, t, recordColumns, selectRecords+ofSet+isRehearsal+` AND `+isActive+` ORDER BY version DESC`, set.Environment, set.Name)
}

func (t *tx) PutEffects(ctx context.Context, r *rollout.Rollout, ledger *rehearsal.Ledger) error {
	if err := each(ctx, t, `INSERT INTO effect_shapes (environment, node_set, version, id, details) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		slices.Sorted(maps.Keys(ledger.Shapes)), func(id string) []any { return rolloutArgs(r, id, asJSON{ledger.Shapes[id]}) }); err != nil {
		return err
	}
	return together(ctx, t, `
		INSERT INTO effect_looks (environment, node_set, version, name, details) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (environment, node_set, version, name) DO UPDATE SET details = excluded.details`, ledger.Looks,
		func(look rehearsal.Look) string { return look.Machine },
		func(look rehearsal.Look) []any { return rolloutArgs(r, look.Machine, asJSON{look}) })
}

type shapeRow struct {
	id    string
	shape rehearsal.Shape
}

func shapeColumns(r *shapeRow) []any { return []any{&r.id, asJSON{&r.shape}} }

func (t *tx) Effects(ctx context.Context, r *rollout.Rollout, machines []string) (*rehearsal.Ledger, error) {
	const selectLooks, selectShapes = `SELECT details FROM effect_looks` + ofRollout, `SELECT id, details FROM effect_shapes` + ofRollout
	ledger := &rehearsal.Ledger{Shapes: map[string]rehearsal.Shape{}}
	var err error
	if machines == nil {
		ledger.Looks, err = all(ctx, t, fromJSON[rehearsal.Look], selectLooks+` ORDER BY name`, rolloutArgs(r)...)
	} else {
		ledger.Looks, err = allIn(ctx, t, fromJSON[rehearsal.Look], selectLooks+` AND name IN`, machines, rolloutArgs(r)...)
	}
	if err != nil {
		return nil, err
	}
	rows, err := allIn(ctx, t, shapeColumns, selectShapes+` AND id IN`, ledger.ShapeIDs(), rolloutArgs(r)...)
	for _, row := range rows {
		ledger.Shapes[row.id] = row.shape
	}
	return ledger, err
}

func (t *tx) AddChangedPaths(ctx context.Context, r *rollout.Rollout, paths []string) error {
	return each(ctx, t, `INSERT INTO changed_paths (environment, node_set, version, path) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, paths,
		func(path string) []any { return rolloutArgs(r, path) })
}

func (t *tx) RolloutsChanging(ctx context.Context, set document.Key, path string, page paging.Request) (paging.Page[*state.Record], error) {
	args := params{set.Environment, set.Name}
	changing := ` AND version IN (SELECT version FROM changed_paths` + ofSet + ` AND ` + args.contains(`LOWER(path)`, strings.ToLower(path)) + `)`
	return listing[*state.Record]{
		into: recordColumns, fields: recordFields, from: `rollouts` + ofSet + changing,
		key: "version", keyOf: func(r *state.Record) string { return strconv.Itoa(r.Version) }, newestFirst: true,
	}.page(ctx, t, page, args...)
}

func (t *tx) Answers(ctx context.Context, r *rollout.Rollout) (machines int, task string, err error) {
	machines, err = number(ctx, t, `SELECT COUNT(*) FROM rollout_machines m`+ofRollout+` AND state <> 'skipped' AND EXISTS (
		SELECT 1 FROM log_lines`+ofRollout+` AND machine = m.name AND status <> 'unreachable')`, rolloutArgs(r)...)
	if err != nil {
		return 0, "", err
	}
	task, err = one(ctx, t, itself[string], nil, `SELECT task FROM log_lines`+ofRollout+` AND task <> '' ORDER BY sequence DESC LIMIT 1`, rolloutArgs(r)...)
	return machines, task, err
}
