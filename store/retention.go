package store

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
	"rollcall/migrations"
)

func (t *tx) SetsWithRollouts(ctx context.Context) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `SELECT DISTINCT environment, node_set FROM rollouts`)
}

func (t *tx) DeleteLog(ctx context.Context, r *rollout.Rollout) error {
	return t.exec(ctx, `DELETE FROM log_lines`+ofRollout, rolloutArgs(r)...)
}

func (t *tx) DeleteRollout(ctx context.Context, r *rollout.Rollout) error {
	return t.exec(ctx, `DELETE FROM rollouts`+ofRollout+` AND NOT `+isActive, rolloutArgs(r)...)
}

func (t *tx) DeleteVersions(ctx context.Context, replacedBefore time.Time) error {
	type version struct {
		document.Key
		number int
	}
	shipped, err := t.AllFrozen(ctx)
	if err != nil {
		return err
	}
	needed := map[version]bool{}
	for _, frozen := range shipped {
		for name, number := range frozen.Secrets {
			needed[version{document.KindSecret.Key("", name), number}] = true
		}
	}
	old, err := all(ctx, t, func(v *version) []any { return []any{&v.Kind, &v.Environment, &v.Name, &v.number} }, `
		SELECT kind, environment, name, version FROM document_versions v WHERE version < (
			SELECT MAX(version) FROM document_versions WHERE kind = v.kind AND environment = v.environment AND name = v.name AND saved_at < $1)`,
		millis{&replacedBefore})
	if err != nil {
		return err
	}
	return each(ctx, t, `DELETE FROM document_versions`+hasKey+` AND version = $4`, slices.DeleteFunc(old, func(v version) bool { return needed[v] }),
		func(v version) []any { return keyArgs(v.Key, v.number) })
}

// DeleteEntries leaves the newest, so that no ID is used twice.
func (t *tx) DeleteEntries(ctx context.Context, before time.Time) error {
	return t.exec(ctx, `DELETE FROM audit_entries WHERE recorded_at < $1 AND id < (SELECT MAX(id) FROM audit_entries)`, millis{&before})
}

// blobsPerSweep keeps the write that deletes them short.
const blobsPerSweep = 50_000

// Sweep implements state.Store. It takes any hash in any text of our tables for a reference,
// so a table that is added later cannot have its blobs swept from under it.
func (s *Store) Sweep(ctx context.Context) error {
	m := marker{listTexts: s.listTexts, used: map[blob.Hash]bool{}}
	// Reading every blob that is in use is slow, and so is done while others write.
	err := s.view(ctx, func(t *tx) error { return m.mark(ctx, t) })
	for err == nil && len(m.unused()) > 0 {
		err = s.update(ctx, func(t *tx) error {
			if err := m.mark(ctx, t); err != nil { // what has come into use since
				return err
			}
			hashes := m.unused()
			if err := each(ctx, t, `DELETE FROM blobs WHERE hash = $1`, hashes[:min(len(hashes), blobsPerSweep)], func(hash blob.Hash) []any {
				delete(m.used, hash)
				return []any{hash}
			}); err != nil {
				return err
			}
			return t.NextGeneration(ctx) // so that an apply which has staged one of them starts again
		})
	}
	return err
}

// marker finds out which blobs are in use.
type marker struct {
	listTexts string
	tx        *tx
	used      map[blob.Hash]bool // has every stored blob
}

func (m marker) unused() []blob.Hash {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.used)), func(hash blob.Hash) bool { return m.used[hash] })
}

// Blobs implements blob.Source, and so sees the chunks of long content too.
func (m marker) Blobs(ctx context.Context, hashes []blob.Hash) (blob.Batch, error) {
	for _, hash := range hashes {
		m.used[hash] = true
	}
	return m.tx.Blobs(ctx, hashes)
}

// mark follows every hash in the tables, and in the content that those lead to, unless it has before.
func (m marker) mark(ctx context.Context, t *tx) error {
	m.tx = t
	stored, err := all(ctx, t, itself[blob.Hash], `SELECT hash FROM blobs`)
	if err != nil {
		return err
	}
	for _, hash := range stored {
		if !m.used[hash] {
			m.used[hash] = false
		}
	}
	queue, err := m.roots(ctx)
	for len(queue) > 0 && err == nil {
		next := queue[:min(len(queue), longestList)]
		var contents [][]byte
		contents, err = blob.ReadAll(ctx, m, next)
		queue = queue[len(next):]
		for _, content := range contents {
			queue = append(queue, m.newHashesIn(content)...)
		}
	}
	return err
}

func (m marker) newHashesIn(text []byte) (hashes []blob.Hash) {
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }) {
		if used, stored := m.used[blob.Hash(word)]; stored && !used {
			m.used[blob.Hash(word)], hashes = true, append(hashes, blob.Hash(word))
		}
	}
	return hashes
}

// holdNoHashes are the tables that are too large to search for nothing.
var holdNoHashes = []string{"blobs", "log_lines", "audit_entries", "rollout_machines", "effect_shapes", "effect_looks", "changed_paths"}

func (m marker) roots(ctx context.Context) (hashes []blob.Hash, _ error) {
	columns, err := all(ctx, m.tx, func(c *[2]string) []any { return []any{&c[0], &c[1]} }, m.listTexts)
	texts, own := map[string][]string{}, migrations.Tables()
	for _, column := range columns {
		if table := column[0]; slices.Contains(own, table) && !slices.Contains(holdNoHashes, table) {
			texts[table] = append(texts[table], `COALESCE("`+column[1]+`", '')`)
		}
	}
	for table, columns := range texts {
		rows, err := all(ctx, m.tx, itself[[]byte], `SELECT `+strings.Join(columns, ` || ' ' || `)+` FROM `+table)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			hashes = append(hashes, m.newHashesIn(row)...)
		}
	}
	return hashes, err
}
