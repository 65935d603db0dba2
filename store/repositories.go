package store

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

const (
	repositoryFields = `details, name, due_at`
	holdingFields    = `kind, environment, name, repository, file, only_hosts, released`
)

func repositoryColumns(r *state.Repository) []any { return []any{asJSON{r}, &r.Name, millis{&r.Due}} }

func holdingColumns(h *state.Holding) []any {
	return []any{&h.Kind, &h.Environment, &h.Name, &h.Repository, &h.File, &h.OnlyHosts, &h.Released}
}

func (t *tx) Repository(ctx context.Context, name string) (state.Repository, error) {
	return one(ctx, t, repositoryColumns, noDocument(document.KindRepository.Key("", name)),
		`SELECT `+repositoryFields+` FROM repositories WHERE name = $1`, name)
}

func (t *tx) Repositories(ctx context.Context) ([]state.Repository, error) {
	return all(ctx, t, repositoryColumns, `SELECT `+repositoryFields+` FROM repositories ORDER BY name`)
}

func (t *tx) DueRepositories(ctx context.Context, now time.Time) ([]string, error) {
	return all(ctx, t, itself[string], `SELECT name FROM repositories WHERE due_at <= $1 ORDER BY due_at`, millis{&now})
}

func (t *tx) PutRepository(ctx context.Context, r state.Repository) error {
	return t.exec(ctx, `
		INSERT INTO repositories (`+repositoryFields+`) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET details = excluded.details, due_at = excluded.due_at`, asJSON{r}, r.Name, millis{&r.Due})
}

func (t *tx) DeleteRepository(ctx context.Context, name string) error {
	return t.exec(ctx, `DELETE FROM repositories WHERE name = $1`, name)
}

func (t *tx) Holding(ctx context.Context, key document.Key) (state.Holding, error) {
	return one(ctx, t, holdingColumns, nil, `SELECT `+holdingFields+` FROM holdings`+hasKey, keyArgs(key)...)
}

func (t *tx) Holdings(ctx context.Context, repository string) ([]state.Holding, error) {
	return all(ctx, t, holdingColumns, `SELECT `+holdingFields+` FROM holdings WHERE repository = $1 ORDER BY kind, name, environment`, repository)
}

func (t *tx) PutHoldings(ctx context.Context, holdings ...state.Holding) error {
	return each(ctx, t, `
		INSERT INTO holdings (`+holdingFields+`) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (kind, environment, name) DO UPDATE
		SET repository = excluded.repository, file = excluded.file, only_hosts = excluded.only_hosts, released = excluded.released`,
		holdings, func(h state.Holding) []any { return keyArgs(h.Key, h.Repository, h.File, h.OnlyHosts, h.Released) })
}

func (t *tx) DeleteHoldings(ctx context.Context, keys ...document.Key) error {
	return each(ctx, t, `DELETE FROM holdings`+hasKey, keys, func(key document.Key) []any { return keyArgs(key) })
}
