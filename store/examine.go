package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Health is what Examine finds of a database that can be used.
type Health struct {
	// Root is as Store.Root returns it, or nil if no server has used the database.
	Root []byte
	// Outdated is set if a server would upgrade the schema.
	Outdated bool
}

// Examine reads a database, which a server may have open, and returns why none could use it.
func Examine(ctx context.Context, at Location) (health Health, err error) {
	if _, err := os.Stat(at.file()); at.URL == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return health, nil
	} else if at.URL == "" && err != nil {
		return health, fmt.Errorf("%w; run this as the server's user", err)
	}
	db, err := connect(ctx, at)
	if err != nil {
		return health, fmt.Errorf("open %s: %w", at, err)
	}
	defer db.close()
	if at.URL == "" {
		var verdict string
		if err := db.readers.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); verdict != "ok" {
			if err != nil {
				verdict = err.Error()
			}
			return health, fmt.Errorf("%s cannot be read (%s); if this user may read and write it, it is damaged: put a backup in its place with rollcall restore", at, verdict)
		}
	}
	var isUsed bool // asking an empty one for its schema would write to it
	query := `WITH texts (owner, name) AS (` + db.listTexts + `) SELECT EXISTS (SELECT 1 FROM texts WHERE owner = 'document_references')`
	if err := db.readers.QueryRowContext(ctx, query).Scan(&isUsed); err != nil || !isUsed {
		return health, err
	}
	schema, _, err := db.schema(ctx)
	if err == nil {
		health.Outdated, err = schema.HasPending(ctx)
	}
	if err == nil {
		err = db.view(ctx, func(t *tx) (err error) {
			health.Root, err = setting[[]byte](ctx, t, "root")
			return err
		})
	}
	if err != nil {
		return health, fmt.Errorf("%s: %w", at, err)
	}
	return health, nil
}
