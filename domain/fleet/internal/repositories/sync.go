package repositories

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

const (
	pollEvery = time.Minute
	// warningsKept bounds what a repository stores of its last plan.
	warningsKept = 50
)

// ErrOvertaken means that a repository was synced, changed or deleted during a visit.
var ErrOvertaken = errors.New("the repository changed while it was being read")

// Visit is one look for a new commit.
type Visit struct {
	core     *Core
	followed *followed
	sync     *plans.Sync
	// Plan is set once the commit is saved.
	Plan *plans.Plan
}

// Visit starts one, or gives a NotFound fault.
func (c *Core) Visit(ctx context.Context, tx state.Tx, name string) (*Visit, error) {
	f, err := c.load(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	return &Visit{core: c, followed: f}, nil
}

// Fetch returns the edit that saves the branch's newest commit. If that is saved already, it returns nil, unless again is set.
func (v *Visit) Fetch(ctx context.Context, again bool) (*plans.Edit, error) {
	c, f := v.core, v.followed
	// This comes first, so that a push during the visit asks for another.
	err := v.update(ctx, func(repository *state.Repository) { repository.Due = c.config.Now().Add(pollEvery) })
	if err != nil {
		return nil, err
	}
	if _, err := c.ownerOf(ctx, f.Repository); err != nil {
		return nil, err
	}
	commit, err := c.resolve(ctx, f, f.spec.Git.Ref)
	if err != nil || commit == f.Saved.ID && f.Settled && !again {
		return nil, err
	}
	if v.sync, err = c.describe(ctx, f, commit); err != nil {
		return nil, err
	}
	if err := c.read(ctx, f, v.sync); err != nil {
		return nil, asInvalid(v.sync.Commit, err)
	}
	return new(plans.Syncing(v.sync)), nil
}

// Save applies what Fetch returned, all or nothing, with the rights that the owner has now.
func (v *Visit) Save(ctx context.Context, edit plans.Edit) (err error) {
	if v.sync.Owner, err = v.core.ownerOf(ctx, v.followed.Repository); err != nil {
		return err
	}
	edit = plans.AlsoSaving(edit, func(ctx context.Context, tx state.Tx, d *plans.Draft) error {
		repository, err := v.current(ctx, tx)
		if err != nil {
			return err
		}
		return v.core.noteSaved(ctx, tx, repository, v.sync, d.Plan)
	})
	v.Plan, err = v.core.edits.Service().Apply(access.WithActor(ctx, v.sync.Owner), edit)
	return asInvalid(v.sync.Commit, err)
}

func (c *Core) noteSaved(ctx context.Context, tx state.Tx, repository state.Repository, sync *plans.Sync, plan *plans.Plan) error {
	now := c.config.Now()
	if repository.Saved.ID != sync.Commit.ID {
		if err := access.Record(ctx, tx, "sync", Key(repository.Name).String(), sync.Commit.ID+" by "+sync.Commit.Author); err != nil {
			return err
		}
		repository.SavedAt = now
		repository.NoteWriters(append(sync.Writers, sync.Owner.Name), sync.ReadAt)
	}
	repository.Saved, repository.Line, repository.Warnings = sync.Commit, sync.Line, plan.Remarks[:min(len(plan.Remarks), warningsKept)]
	repository.Epoch, repository.Settled, repository.CheckedAt, repository.Failure = rand.Text(), true, now, nil
	return tx.PutRepository(ctx, repository)
}

// Record notes a visit that saved nothing. It returns the failure if that is not for people to see.
func (v *Visit) Record(ctx context.Context, failure error) error {
	if v.Plan != nil || errors.Is(failure, ErrOvertaken) {
		return failure
	}
	var noted *state.SyncFailure
	refusal, isRefusal := errors.AsType[*fault.Error](failure)
	switch {
	case isRefusal:
		noted, failure = &state.SyncFailure{Message: refusal.Message, Problems: refusal.Problems}, nil
	case failure != nil:
		noted = &state.SyncFailure{Message: "The repository could not be read or saved; the server's log has the cause."}
	}
	if noted != nil && v.sync != nil {
		noted.Commit = v.sync.Commit
	}
	return errors.Join(failure, v.update(ctx, func(repository *state.Repository) {
		repository.CheckedAt, repository.Failure = v.core.config.Now(), noted
		if noted != nil && noted.Commit.ID == repository.Saved.ID { // or the next poll would find nothing wrong
			repository.Settled = false
		}
	}))
}

func (v *Visit) update(ctx context.Context, change func(*state.Repository)) error {
	return v.core.config.Store.Update(ctx, func(tx state.Tx) error {
		repository, err := v.current(ctx, tx)
		if err != nil {
			return err
		}
		change(&repository)
		return tx.PutRepository(ctx, repository)
	})
}

// current returns the repository as it is now, unless that makes the visit worthless.
func (v *Visit) current(ctx context.Context, tx state.Tx) (state.Repository, error) {
	repository, err := tx.Repository(ctx, v.followed.Name)
	if fault.Is(err, fault.NotFound) || err == nil && repository.Epoch != v.followed.Epoch {
		return repository, ErrOvertaken
	}
	return repository, err
}
