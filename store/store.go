// Package store keeps Rollcall's state in SQL, behind the interfaces that the
// domain declares, and queues its jobs in the same database.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // the driver

	"rollcall/domain/access"
	"rollcall/domain/fleet"
	"rollcall/migrations"
)

const readConnections = 16

// Store is an open database.
type Store struct {
	// SQLite takes one writer at a time, and with one connection they queue instead of failing.
	writer, readers *sql.DB
	lock            *flock.Flock
	queue           *queue
}

// Open opens the SQLite database in a folder, and creates or upgrades it as needed.
func Open(ctx context.Context, folder string, logger *slog.Logger) (s *Store, err error) {
	if folder, err = filepath.Abs(folder); err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	s = &Store{lock: flock.New(filepath.Join(folder, "lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using %s; stop it, or choose another folder with --data", folder)
	}
	if err := s.connect(ctx, filepath.Join(folder, "rollcall.db"), logger); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database in %s: %w", folder, err), s.Close())
	}
	return s, nil
}

func (s *Store) connect(ctx context.Context, path string, logger *slog.Logger) (err error) {
	source := "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(5000)&_time_format=sqlite"
	if s.writer, err = sql.Open("sqlite", source+"&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate"); err != nil {
		return err
	}
	if s.readers, err = sql.Open("sqlite", source+"&_pragma=query_only(1)"); err != nil {
		return err
	}
	s.writer.SetMaxOpenConns(1)
	s.readers.SetMaxOpenConns(readConnections)
	schema, err := goose.NewProvider(goose.DialectSQLite3, s.writer, migrations.Files, goose.WithAllowOutofOrder(true))
	if err != nil {
		return err
	}
	if _, err := schema.Up(ctx); err != nil {
		return err
	}
	s.queue, err = newQueue(ctx, riversqlite.New(s.writer), logger)
	return err
}

// Close closes the database and frees its folder.
func (s *Store) Close() (err error) {
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return errors.Join(err, s.lock.Unlock())
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.view(ctx, func(t *tx) error {
		_, err := t.Generation(ctx)
		return err
	})
}

// View implements fleet.Store.
func (s *Store) View(ctx context.Context, read func(fleet.Tx) error) error {
	return s.view(ctx, func(t *tx) error { return read(t) })
}

// Update implements fleet.Store.
func (s *Store) Update(ctx context.Context, write func(fleet.Tx) error) error {
	return s.update(ctx, func(t *tx) error { return write(t) })
}

// ViewAccounts implements access.Store.
func (s *Store) ViewAccounts(ctx context.Context, read func(access.Tx) error) error {
	return s.view(ctx, func(t *tx) error { return read(t) })
}

// UpdateAccounts implements access.Store.
func (s *Store) UpdateAccounts(ctx context.Context, write func(access.Tx) error) error {
	return s.update(ctx, func(t *tx) error { return write(t) })
}

func (s *Store) view(ctx context.Context, read func(*tx) error) error {
	return s.transact(ctx, s.readers, read)
}

func (s *Store) update(ctx context.Context, write func(*tx) error) error {
	return s.transact(ctx, s.writer, write)
}

func (s *Store) transact(ctx context.Context, db *sql.DB, work func(*tx) error) error {
	begun, err := db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer begun.Rollback() //nolint:errcheck // fails only once the transaction is over
	if err := work(&tx{sql: begun, queue: s.queue}); err != nil {
		return err
	}
	return begun.Commit()
}
