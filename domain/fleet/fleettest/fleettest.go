// Package fleettest runs the real fleet.Service on SQLite, with machines and a
// cloud that are only in memory. Nothing moves until a test calls Advance or RunUntil.
// Within synctest.Test, the engine's pauses take no time.
package fleettest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/source"
	"rollcall/store"
)

const databaseFile = "rollcall.db"

// Fleet is a service, and the world that it acts on.
type Fleet struct {
	*fleet.Service
	*World
	T testing.TB
	// Ctx is that of an admin called admin.
	Ctx   context.Context
	Store *store.Store
	// Folder holds the database.
	Folder string
	// elapsed is how far the clock has been moved.
	elapsed atomic.Int64
}

// Epoch is the time until a test moves the clock.
var Epoch = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)

// migrated is an empty database, which is quicker to copy than to make.
var migrated = sync.OnceValues(func() ([]byte, error) {
	folder, err := os.MkdirTemp(quickFolder(), "fleettest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	db, err := store.Open(context.Background(), store.Location{Folder: folder}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, databaseFile))
})

// quickFolder returns one in memory, where commits wait for no disk, or else "".
func quickFolder() string {
	const shared = "/dev/shm"
	if _, err := os.Stat(shared); err != nil {
		return ""
	}
	return shared
}

// Start returns a fleet that has the documents of Basics.
func Start(t testing.TB, options ...func(*fleet.Config)) *Fleet {
	t.Helper()
	database, err := migrated()
	if err != nil {
		t.Fatal(err)
	}
	f := Open(t, database, NewWorld(), options...)
	f.Save(Basics)
	return f
}

// Open returns a fleet with a copy of a database, whose key must be all zeros.
func Open(t testing.TB, database []byte, world *World, options ...func(*fleet.Config)) *Fleet {
	t.Helper()
	f := &Fleet{World: world, T: t}
	f.Ctx = f.As("admin", access.Admin)
	var err error
	f.Folder, err = os.MkdirTemp(quickFolder(), "fleettest") //nolint:usetesting // t.TempDir is on a disk
	f.Must(err)
	t.Cleanup(func() { f.Must(os.RemoveAll(f.Folder)) })
	f.Must(os.WriteFile(filepath.Join(f.Folder, databaseFile), database, 0o600))
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	f.Store, err = store.Open(f.Ctx, store.Location{Folder: f.Folder}, logger)
	f.Must(err)
	t.Cleanup(func() { f.Must(f.Store.Close()) })

	var master secret.MasterKey
	root, err := f.Store.Root(f.Ctx, func() ([]byte, error) { return master.NewRoot(), nil })
	f.Must(err)
	keys, err := master.Unwrap(root)
	f.Must(err)
	config := fleet.Config{Store: f.Store, Keys: keys, Runner: runner{world}, Prober: runner{world}, Connector: cloud{world}, Logger: logger, Now: f.Now}
	config.Directory = access.Directory{Store: f.Store, HasAdminToken: true}
	for _, option := range options {
		option(&config)
	}
	f.Service = fleet.New(config)
	return f
}

// Key returns that of a node set in the default environment.
func Key(set string) document.Key { return document.KindNodeSet.Key("", set) }

// Must stops the test if there is an error.
func (f *Fleet) Must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

// As returns the context of someone who has a role everywhere.
func (f *Fleet) As(name string, role access.Role) context.Context {
	return access.WithActor(f.T.Context(), access.Actor{Name: name, Role: role})
}

// Now is the service's clock.
func (f *Fleet) Now() time.Time { return Epoch.Add(time.Duration(f.elapsed.Load())) }

// Pass moves the clock.
func (f *Fleet) Pass(length time.Duration) { f.elapsed.Add(int64(length)) }

// Edit returns the edit that saves documents.
func Edit(documents ...string) fleet.Edit {
	return fleet.Import([]source.File{{Name: "test.yaml", Content: []byte(strings.Join(documents, ""))}}, dialect.Options{})
}

// Save applies documents as the admin.
func (f *Fleet) Save(documents ...string) *fleet.Plan {
	f.T.Helper()
	plan, err := f.Apply(f.Ctx, Edit(documents...))
	f.Must(err)
	return plan
}

// Newest returns a node set's last rollout or job, or nil.
func (f *Fleet) Newest(set string) *rollout.Rollout {
	f.T.Helper()
	page, err := f.Rollouts(f.Ctx, Key(set), paging.Request{Limit: 1})
	if f.Must(err); len(page.Items) == 0 {
		return nil
	}
	return page.Items[0]
}

// Finish takes the results of a call that starts a rollout. It advances that until it ends or has to wait, and returns it.
func (f *Fleet) Finish(started *rollout.Rollout, err error) *rollout.Rollout {
	f.T.Helper()
	if f.Must(err); started == nil {
		f.T.Fatal("no rollout started")
		return nil
	}
	f.Must(f.Advance(f.Ctx, started.Key()))
	r, err := f.Rollout(f.Ctx, started.Key(), started.Version)
	f.Must(err)
	return r
}

// RollOut is Finish for a rollout of what is saved, to the named machines or else to those that are out of date.
func (f *Fleet) RollOut(set string, limit ...string) *rollout.Rollout {
	f.T.Helper()
	return f.Finish(f.Instantiate(f.Ctx, Key(set), fleet.Request{Force: true, Selection: fleet.Selection{Limit: limit}}))
}

// Interrupt cancels a rollout from within a hook, whose context it takes. It returns once the engine has stopped the run.
func (f *Fleet) Interrupt(run context.Context, set string, version int) {
	// Cancel waits for the engine, which waits for the hook, unless its context ends.
	cancelling, stop := context.WithCancel(f.Ctx)
	defer stop()
	defer context.AfterFunc(run, stop)()
	if _, err := f.Cancel(cancelling, Key(set), version); err != nil && run.Err() == nil {
		f.T.Errorf("cannot cancel: %v", err)
	}
}

// RunUntil does the background work, such as triggers, schedules and repairs, until done says so. It advances no rollout.
func (f *Fleet) RunUntil(done func() bool) {
	f.T.Helper()
	ctx, stop := context.WithTimeout(f.Ctx, time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { f.Run(ctx) })
	for !done() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			f.T.Fatal("the background work did not do it within a minute")
		}
		time.Sleep(10 * time.Millisecond)
	}
}
