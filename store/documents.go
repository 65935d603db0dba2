package store

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

const (
	versionFields   = `kind, environment, name, version, author, saved_at, text_hash, text_hash = '', sealed, from_commit`
	currentVersions = `documents JOIN document_versions USING (kind, environment, name, version)`
	hasKey          = ` WHERE kind = $1 AND environment = $2 AND name = $3`
)

func versionColumns(v *state.Version) []any {
	return []any{&v.Key.Kind, &v.Key.Environment, &v.Key.Name, &v.Number, &v.Author, millis{&v.At}, &v.Text, &v.Deleted, &v.Sealed, asJSON{&v.Commit}}
}

func keyArgs(key document.Key, more ...any) []any {
	return append([]any{key.Kind, key.Environment, key.Name}, more...)
}

func noDocument(key document.Key) error {
	return fault.New(fault.NotFound, "There is no %.300s.", key)
}

func (t *tx) Version(ctx context.Context, key document.Key, number int) (state.Version, error) {
	if number == 0 {
		return one(ctx, t, versionColumns, noDocument(key), `SELECT `+versionFields+` FROM `+currentVersions+hasKey, keyArgs(key)...)
	}
	return one(ctx, t, versionColumns, fault.New(fault.NotFound, "%.300s has no version %d.", key, number),
		`SELECT `+versionFields+` FROM document_versions`+hasKey+` AND version = $4`, keyArgs(key, number)...)
}

func (t *tx) Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[state.Version], error) {
	return listing[state.Version]{
		into: versionColumns, fields: versionFields, from: `document_versions` + hasKey,
		key: "version", keyOf: func(v state.Version) string { return strconv.Itoa(v.Number) }, newestFirst: true,
	}.page(ctx, t, page, keyArgs(key)...)
}

func (t *tx) CurrentVersions(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[state.Version], error) {
	return listing[state.Version]{
		into: versionColumns, fields: versionFields, from: currentVersions + ` WHERE kind = $1 AND environment = $2`,
		key: "name", keyOf: func(v state.Version) string { return v.Key.Name },
	}.page(ctx, t, page, kind, environment)
}

func (t *tx) AddVersion(ctx context.Context, v *state.Version) (err error) {
	if v.Number, err = number(ctx, t, `SELECT COALESCE(MAX(version), 0) + 1 FROM document_versions`+hasKey, keyArgs(v.Key)...); err != nil {
		return err
	}
	if err := t.exec(ctx, `
		INSERT INTO document_versions (kind, environment, name, version, author, saved_at, text_hash, sealed, from_commit)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, keyArgs(v.Key, v.Number, v.Author, millis{&v.At}, v.Text, v.Sealed, asJSON{v.Commit})...); err != nil {
		return err
	}
	if v.Deleted {
		return t.exec(ctx, `DELETE FROM documents`+hasKey, keyArgs(v.Key)...)
	}
	return t.exec(ctx, `
		INSERT INTO documents (kind, environment, name, version) VALUES ($1, $2, $3, $4)
		ON CONFLICT (kind, environment, name) DO UPDATE SET version = excluded.version`, keyArgs(v.Key, v.Number)...)
}

func (t *tx) Environments(ctx context.Context) ([]string, error) {
	return all(ctx, t, itself[string], `
		SELECT environment FROM documents WHERE environment <> ''
		UNION SELECT environment FROM machines WHERE retired_from <> ''
		UNION SELECT '`+document.DefaultEnvironment+`' ORDER BY 1`)
}

func referrerColumns(r *state.Referrer) []any {
	return []any{&r.Kind, &r.Environment, &r.Name, &r.Needed}
}

func (t *tx) References(ctx context.Context, from document.Key) (document.References, error) {
	rows, err := all(ctx, t, referrerColumns, `SELECT to_kind, to_environment, to_name, needed FROM document_references`+hasKey, keyArgs(from)...)
	references := document.References{}
	for _, row := range rows {
		references[row.Key] = row.Needed
	}
	return references, err
}

func (t *tx) SetReferences(ctx context.Context, from document.Key, to document.References) error {
	if err := t.exec(ctx, `DELETE FROM document_references`+hasKey, keyArgs(from)...); err != nil {
		return err
	}
	return each(ctx, t, `
		INSERT INTO document_references (kind, environment, name, to_kind, to_environment, to_name, needed)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, slices.Collect(maps.Keys(to)),
		func(key document.Key) []any { return keyArgs(from, keyArgs(key, to[key])...) })
}

func (t *tx) Referrers(ctx context.Context, to document.Key) ([]state.Referrer, error) {
	return all(ctx, t, referrerColumns, `
		SELECT kind, environment, name, needed FROM document_references
		WHERE to_kind = $1 AND to_environment = $2 AND to_name = $3 ORDER BY kind, name, environment`, keyArgs(to)...)
}
