package store

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

func (t *tx) Feed(ctx context.Context, key document.Key) (state.Feed, error) {
	feed, err := one(ctx, t, fromJSON[state.Feed], nil, `SELECT details FROM feeds`+hasKey, keyArgs(key)...)
	feed.Key = key
	return feed, err
}

func (t *tx) DueFeeds(ctx context.Context, now time.Time) ([]document.Key, error) {
	return all(ctx, t, func(key *document.Key) []any { return []any{&key.Kind, &key.Environment, &key.Name} },
		`SELECT kind, environment, name FROM feeds WHERE due_at <= $1 ORDER BY due_at`, millis{&now})
}

func (t *tx) FailingFeeds(ctx context.Context, environment string) ([]state.Feed, error) {
	return all(ctx, t, fromJSON[state.Feed], `SELECT details FROM feeds WHERE failing AND environment IN ($1, '') ORDER BY kind, name`, environment)
}

func (t *tx) PutFeed(ctx context.Context, feed state.Feed) error {
	return t.exec(ctx, `
		INSERT INTO feeds (kind, environment, name, due_at, failing, details) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (kind, environment, name) DO UPDATE SET due_at = excluded.due_at, failing = excluded.failing, details = excluded.details`,
		keyArgs(feed.Key, millis{&feed.Due}, feed.Error != "", asJSON{feed})...)
}

func (t *tx) DeleteFeed(ctx context.Context, key document.Key) error {
	return t.exec(ctx, `DELETE FROM feeds`+hasKey, keyArgs(key)...)
}
