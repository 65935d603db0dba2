package edits

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

const attemptsBesideOthers = 2

// errOvertaken means that what a draft was compiled from has changed since, or is about to.
var errOvertaken = errors.New("another change was saved first")

// Apply saves an edit with its leases and its audit entries, or nothing, and
// returns its plan. It refuses a stale edit, a reference to a missing document,
// and the deletion of something in use.
func (s *Service) Apply(ctx context.Context, edit plans.Edit) (_ *plans.Plan, err error) {
	defer permit.Doing(&err, "save an edit", plans.Target(edit))
	return s.plans.WithReadings(ctx, plans.Saving(edit), s.apply)
}

// apply compiles an edit at most three times. The first time it holds up nobody. If it is overtaken, it locks the node
// sets and documents that it writes. What takes no lock, such as a pool's step, may overtake it again, and then all other writes wait.
func (s *Service) apply(ctx context.Context, edit plans.Edit) (_ *plans.Plan, err error) {
	if target := plans.Target(edit); target.Name != "" {
		leave, err := s.targets.Enter(ctx, target)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	holder, locked := rand.Text(), false
	defer func() {
		if locked && err != nil {
			s.unlock(ctx, holder)
		}
	}()
	for range attemptsBesideOthers {
		began := time.Now()
		d, err := s.attempt(ctx, edit, holder, s.saveBesideOthers)
		if err == nil {
			return d.Plan, nil
		}
		if d == nil || !errors.Is(err, errOvertaken) {
			return nil, err
		}
		locked = true
		if err := s.lock(ctx, holder, d.Writes, 2*time.Since(began)+lockMargin); err != nil {
			return nil, err
		}
	}
	d, err := s.attempt(ctx, edit, holder, s.saveAlone)
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}

type saver func(ctx context.Context, edit plans.Edit, holder string) (*plans.Draft, error)

// attempt also returns a draft that was overtaken.
func (s *Service) attempt(ctx context.Context, edit plans.Edit, holder string, save saver) (*plans.Draft, error) {
	leave, err := pace.Enter(ctx, s.saving)
	if err != nil {
		return nil, err
	}
	defer leave()
	d, err := save(ctx, edit, holder)
	if err == nil {
		s.remember(d)
	}
	return d, err
}

// saveBesideOthers compiles and stages outside any write, and then commits the rest in one.
func (s *Service) saveBesideOthers(ctx context.Context, edit plans.Edit, holder string) (*plans.Draft, error) {
	d, err := s.prepare(ctx, edit, s.config.Store.Stage)
	if err != nil {
		return nil, err
	}
	return d, s.config.Store.Update(ctx, func(tx state.Tx) error {
		stands, err := d.Stands(ctx, tx)
		if err != nil {
			return err
		}
		if !stands {
			return errOvertaken
		}
		if err := checkLocks(ctx, tx, holder, d.Writes); err != nil {
			return err
		}
		return s.commit(ctx, tx, d, holder)
	})
}

// saveAlone compiles within its write, where nothing can overtake it.
func (s *Service) saveAlone(ctx context.Context, edit plans.Edit, holder string) (d *plans.Draft, err error) {
	err = s.config.Store.Update(ctx, func(tx state.Tx) error {
		if d, err = s.prepare(ctx, edit, tx.PutBlobs); err != nil {
			return err
		}
		return s.commit(ctx, tx, d, holder)
	})
	return d, err
}

// prepare compiles an edit that may be saved, and stages its blobs.
func (s *Service) prepare(ctx context.Context, edit plans.Edit, stage plans.Stager) (*plans.Draft, error) {
	d, err := plans.Compile(ctx, s.plans.Service(), plans.InParts(edit, stage))
	if err != nil {
		return nil, err
	}
	if err := plans.CheckReviewed(edit, d.Plan); err != nil {
		return nil, err
	}
	if err := s.config.Store.View(ctx, func(tx state.Tx) error { return permit.MaySave(ctx, tx, d.Proposal) }); err != nil {
		return nil, err
	}
	if d.Refusal != nil {
		return nil, d.Refusal
	}
	return d, stage(ctx, d.Blobs)
}

func (s *Service) commit(ctx context.Context, tx state.Tx, d *plans.Draft, holder string) error {
	// The triggers come last, so that their rollouts find all else in place.
	records := []plans.Work{s.saveDocuments, s.saveRepositories, saveNodeSets, s.rollouts.SaveSchedules, saveCommits, saveFeeds}
	for _, work := range slices.Concat(records, d.Further, []plans.Work{saveTags, s.saveTriggers}) {
		if err := work(ctx, tx, d); err != nil {
			return err
		}
	}
	if err := tx.DeleteLock(ctx, holder); err != nil {
		return err
	}
	return tx.NextGenerationOf(ctx, d.Changes...)
}

// remember keeps what a saved draft has worked out, which the next edit mostly repeats.
func (s *Service) remember(d *plans.Draft) {
	for _, version := range d.Versions {
		if doc := d.Documents[version.Key]; doc != nil {
			s.library.Remember(version, doc)
		}
	}
	for _, set := range d.Sets {
		s.revisions.Remember(set.Before, set.Head, set.Encoding)
	}
}
