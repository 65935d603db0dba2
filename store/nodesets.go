package store

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

const selectHeads = `SELECT environment, name, revision_hash, shared_hash, missing, unannounced FROM node_sets WHERE environment = $1`

func headColumns(h *state.Head) []any {
	h.Key.Kind = document.KindNodeSet
	return []any{&h.Key.Environment, &h.Key.Name, &h.Revision, &h.Shared, &h.Missing, &h.Unannounced}
}

func (t *tx) NodeSet(ctx context.Context, key document.Key) (state.Head, error) {
	return one(ctx, t, headColumns, noDocument(key), selectHeads+` AND name = $2`, key.Environment, key.Name)
}

func (t *tx) NodeSets(ctx context.Context, environment string) ([]state.Head, error) {
	return all(ctx, t, headColumns, selectHeads+` ORDER BY name`, environment)
}

func (t *tx) PutNodeSet(ctx context.Context, head state.Head) error {
	return t.exec(ctx, `
		INSERT INTO node_sets (environment, name, revision_hash, shared_hash, missing, unannounced) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (environment, name) DO UPDATE SET revision_hash = excluded.revision_hash, shared_hash = excluded.shared_hash,
			missing = excluded.missing, unannounced = excluded.unannounced`,
		head.Key.Environment, head.Key.Name, head.Revision, head.Shared, head.Missing, head.Unannounced)
}

func (t *tx) DeleteNodeSet(ctx context.Context, key document.Key) error {
	return t.exec(ctx, `DELETE FROM node_sets WHERE environment = $1 AND name = $2`, key.Environment, key.Name)
}

func setKeyColumns(key *document.Key) []any {
	key.Kind = document.KindNodeSet
	return []any{&key.Environment, &key.Name}
}
