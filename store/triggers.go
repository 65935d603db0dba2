package store

import (
	"context"
	"strconv"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// detailsColumn reads a row of one JSON column.
func detailsColumn[T any](value *T) []any { return []any{asJSON{value}} }

func (t *tx) TriggerState(ctx context.Context, set document.Key) (fleet.TriggerState, error) {
	return one(ctx, t, detailsColumn[fleet.TriggerState], nil, `SELECT details FROM trigger_states`+ofSet, set.Environment, set.Name)
}

func (t *tx) PutTriggerState(ctx context.Context, set document.Key, state fleet.TriggerState) error {
	state.Serial++
	return t.exec(ctx, `
		INSERT INTO trigger_states (environment, node_set, due, stalled, details) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (environment, node_set) DO UPDATE SET due = excluded.due, stalled = excluded.stalled, details = excluded.details`,
		set.Environment, set.Name, state.Due, state.Stalled(), asJSON{state})
}

func (t *tx) DeleteTriggerState(ctx context.Context, set document.Key) error {
	return t.exec(ctx, `DELETE FROM trigger_states`+ofSet, set.Environment, set.Name)
}

func setKeyColumns(key *document.Key) []any {
	key.Kind = document.KindNodeSet
	return []any{&key.Environment, &key.Name}
}

func (t *tx) DueTriggers(ctx context.Context) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `SELECT environment, node_set FROM trigger_states WHERE due ORDER BY environment, node_set`)
}

func (t *tx) StalledTriggers(ctx context.Context, environment string) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `SELECT environment, node_set FROM trigger_states WHERE environment = $1 AND stalled ORDER BY node_set`, environment)
}

func (t *tx) Tag(ctx context.Context, stream, name string) (fleet.Tag, error) {
	absent := fault.New(fault.NotFound, "ImageStream %.300s has no tag %.300s.", stream, name)
	return one(ctx, t, detailsColumn[fleet.Tag], absent, `SELECT details FROM image_tags WHERE stream = $1 AND name = $2`, stream, name)
}

func (t *tx) Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[fleet.Tag], error) {
	return listing[fleet.Tag]{
		into: detailsColumn[fleet.Tag], fields: `details`, from: `image_tags WHERE stream = $1`,
		key: "name", keyOf: func(tag fleet.Tag) string { return tag.Name },
	}.page(ctx, t, page, stream)
}

func (t *tx) DueTags(ctx context.Context, now time.Time, limit int) ([]fleet.Tag, error) {
	return all(ctx, t, detailsColumn[fleet.Tag],
		`SELECT details FROM image_tags WHERE next_lookup > 0 AND next_lookup <= $1 ORDER BY next_lookup LIMIT $2`, millis{&now}, limit)
}

func (t *tx) PutTag(ctx context.Context, tag fleet.Tag) error {
	return t.exec(ctx, `
		INSERT INTO image_tags (stream, name, next_lookup, details) VALUES ($1, $2, $3, $4)
		ON CONFLICT (stream, name) DO UPDATE SET next_lookup = excluded.next_lookup, details = excluded.details`,
		tag.Stream, tag.Name, millis{&tag.NextLookup}, asJSON{tag})
}

func (t *tx) DeleteTag(ctx context.Context, stream, name string) error {
	return t.exec(ctx, `DELETE FROM image_tags WHERE stream = $1 AND name = $2`, stream, name)
}

func (t *tx) AddMove(ctx context.Context, stream, tag string, move fleet.Move) error {
	return t.exec(ctx, `INSERT INTO tag_moves (stream, tag, number, ref, via, author, moved_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		stream, tag, move.Number, move.Ref, move.Via, move.By, millis{&move.At})
}

func (t *tx) Moves(ctx context.Context, stream, tag string, page paging.Request) (paging.Page[fleet.Move], error) {
	return listing[fleet.Move]{
		into:   func(m *fleet.Move) []any { return []any{&m.Number, &m.Ref, &m.Via, &m.By, millis{&m.At}} },
		fields: `number, ref, via, author, moved_at`, from: `tag_moves WHERE stream = $1 AND tag = $2`,
		key: "number", keyOf: func(m fleet.Move) string { return strconv.Itoa(m.Number) }, newestFirst: true,
	}.page(ctx, t, page, stream, tag)
}
