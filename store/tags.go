package store

import (
	"context"
	"strconv"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

func (t *tx) Tag(ctx context.Context, stream, name string) (state.Tag, error) {
	absent := fault.New(fault.NotFound, "ImageStream %.300s has no tag %.300s.", stream, name)
	return one(ctx, t, fromJSON[state.Tag], absent, `SELECT details FROM image_tags WHERE stream = $1 AND name = $2`, stream, name)
}

func (t *tx) Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[state.Tag], error) {
	return listing[state.Tag]{
		into: fromJSON[state.Tag], fields: `details`, from: `image_tags WHERE stream = $1`,
		key: "name", keyOf: func(tag state.Tag) string { return tag.Name },
	}.page(ctx, t, page, stream)
}

func (t *tx) DueTags(ctx context.Context, now time.Time, limit int) ([]state.Tag, error) {
	return all(ctx, t, fromJSON[state.Tag],
		`SELECT details FROM image_tags WHERE next_lookup > 0 AND next_lookup <= $1 ORDER BY next_lookup LIMIT $2`, millis{&now}, limit)
}

func (t *tx) PutTag(ctx context.Context, tag state.Tag) error {
	return t.exec(ctx, `
		INSERT INTO image_tags (stream, name, next_lookup, details) VALUES ($1, $2, $3, $4)
		ON CONFLICT (stream, name) DO UPDATE SET next_lookup = excluded.next_lookup, details = excluded.details`,
		tag.Stream, tag.Name, millis{&tag.NextLookup}, asJSON{tag})
}

func (t *tx) DeleteTag(ctx context.Context, stream, name string) error {
	return t.exec(ctx, `DELETE FROM image_tags WHERE stream = $1 AND name = $2`, stream, name)
}

func (t *tx) AddMove(ctx context.Context, stream, tag string, move state.Move) error {
	return t.exec(ctx, `INSERT INTO tag_moves (stream, tag, number, ref, via, author, moved_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		stream, tag, move.Number, move.Ref, move.Via, move.By, millis{&move.At})
}

func (t *tx) DeleteMoves(ctx context.Context, before time.Time) error {
	return t.exec(ctx, `
		DELETE FROM tag_moves WHERE moved_at < $1
		AND number < (SELECT MAX(number) FROM tag_moves latest WHERE latest.stream = tag_moves.stream AND latest.tag = tag_moves.tag)`, millis{&before})
}

func (t *tx) Moves(ctx context.Context, stream, tag string, page paging.Request) (paging.Page[state.Move], error) {
	return listing[state.Move]{
		into:   func(m *state.Move) []any { return []any{&m.Number, &m.Ref, &m.Via, &m.By, millis{&m.At}} },
		fields: `number, ref, via, author, moved_at`, from: `tag_moves WHERE stream = $1 AND tag = $2`,
		key: "number", keyOf: func(m state.Move) string { return strconv.Itoa(m.Number) }, newestFirst: true,
	}.page(ctx, t, page, stream, tag)
}
