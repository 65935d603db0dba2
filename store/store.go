// Package store keeps Rollcall's state in SQLite or PostgreSQL, behind the interfaces that the
// domain declares, and queues its jobs in the same database.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"rollcall/domain/access"
	"rollcall/domain/fleet/state"
)

// Store is an open database.
type Store struct {
	*database
	lock  *flock.Flock
	queue *queue
}

// Open opens a database for a server, and creates or upgrades it as needed.
func Open(ctx context.Context, at Location, logger *slog.Logger) (*Store, error) {
	lock, err := lockFolder(at.Folder)
	if err != nil {
		return nil, err
	}
	s := &Store{lock: lock}
	if s.database, err = connect(ctx, at); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", at, err), lock.Close())
	}
	if err := s.upgrading(ctx, func() (err error) {
		if err = s.upgrade(ctx, math.MaxInt64); err == nil {
			err = s.indexOlderMachines(ctx)
		}
		if err == nil {
			s.queue, err = newQueue(ctx, s.jobs, logger)
		}
		return err
	}); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", at, err), s.Close())
	}
	return s, nil
}

func lockFolder(folder string) (*flock.Flock, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using %s; stop it, or choose another folder with --data", folder)
	}
	return lock, nil
}

// Close closes the database and frees its folder.
func (s *Store) Close() error {
	if s.lock != nil {
		defer s.lock.Close()
	}
	return s.close()
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.view(ctx, func(t *tx) error {
		_, err := t.Generation(ctx)
		return err
	})
}

// View implements state.Store.
func (s *Store) View(ctx context.Context, read func(state.Tx) error) error {
	return s.view(ctx, func(t *tx) error { return read(t) })
}

// Update implements state.Store.
func (s *Store) Update(ctx context.Context, write func(state.Tx) error) error {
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

func (s *Store) update(ctx context.Context, write func(*tx) error) error {
	return s.database.update(ctx, func(t *tx) error {
		t.queue = s.queue
		return write(t)
	})
}
