package store

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/blob"
)

// blobsPerWrite keeps each write of a large batch short, so that others get their turn.
const blobsPerWrite = 2000

// Stage implements state.Store.
func (s *Store) Stage(ctx context.Context, blobs blob.Batch) error {
	missing := maps.Clone(blobs)
	if err := s.view(ctx, func(t *tx) error {
		stored, err := allIn(ctx, t, itself[blob.Hash], `SELECT hash FROM blobs WHERE hash IN`, slices.Sorted(maps.Keys(blobs)))
		for _, hash := range stored {
			delete(missing, hash)
		}
		return err
	}); err != nil {
		return err
	}
	for hashes := range slices.Chunk(slices.Sorted(maps.Keys(missing)), blobsPerWrite) {
		if err := s.update(ctx, func(t *tx) error { return t.putBlobs(ctx, blobs, hashes) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) PutBlobs(ctx context.Context, blobs blob.Batch) error {
	return t.putBlobs(ctx, blobs, slices.Collect(maps.Keys(blobs)))
}

func (t *tx) putBlobs(ctx context.Context, blobs blob.Batch, hashes []blob.Hash) error {
	return together(ctx, t, `INSERT INTO blobs (hash, content) VALUES ($1, $2) ON CONFLICT DO NOTHING`, hashes, nil,
		func(hash blob.Hash) []any { return []any{hash, blobs[hash]} })
}

type blobRow struct {
	hash    blob.Hash
	content []byte
}

func blobColumns(r *blobRow) []any { return []any{&r.hash, &r.content} }

func (t *tx) Blobs(ctx context.Context, hashes []blob.Hash) (blob.Batch, error) {
	rows, err := allIn(ctx, t, blobColumns, `SELECT hash, content FROM blobs WHERE hash IN`,
		slices.Sorted(slices.Values(hashes))) // which is the order that they were staged in
	found := make(blob.Batch, len(rows))
	for _, r := range rows {
		found[r.hash] = r.content
	}
	return found, err
}
