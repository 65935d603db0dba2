package edits

import (
	"context"
	"errors"
	"slices"

	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// errOvertaken means that what a draft was compiled from has changed since.
var errOvertaken = errors.New("another change was saved first")

// Apply saves an edit with its leases and its audit entries, or nothing, and
// returns its plan. It refuses a stale edit, a reference to a missing document,
// and the deletion of something in use.
func (s *Service) Apply(ctx context.Context, edit plans.Edit) (_ *plans.Plan, err error) {
	defer permit.Doing(&err, "save an edit", plans.Target(edit))
	return s.plans.WithReadings(ctx, plans.Saving(edit), s.apply)
}

func (s *Service) apply(ctx context.Context, edit plans.Edit) (*plans.Plan, error) {
	leave, err := pace.Enter(ctx, s.saving)
	if err != nil {
		return nil, err
	}
	defer leave()
	for {
		d, err := plans.Compile(ctx, s.plans.Service(), edit)
		if err != nil {
			return nil, err
		}
		if err := plans.CheckReviewed(edit, d.Plan); err != nil {
			return nil, err
		}
		err = s.save(ctx, d)
		if err == nil {
			s.remember(d)
			return d.Plan, nil
		}
		if !errors.Is(err, errOvertaken) {
			return nil, err
		}
	}
}

// save stages the bulk of a draft, and then commits the rest in one short write.
func (s *Service) save(ctx context.Context, d *plans.Draft) error {
	if err := s.config.Store.View(ctx, func(tx state.Tx) error { return permit.MaySave(ctx, tx, d.Proposal) }); err != nil {
		return err
	}
	if d.Refusal != nil {
		return d.Refusal
	}
	if err := s.config.Store.Stage(ctx, d.Blobs); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		generation, err := tx.Generation(ctx)
		if err != nil {
			return err
		}
		if generation != d.Generation {
			return errOvertaken
		}
		// The triggers come last, so that their rollouts find all else in place.
		records := []plans.Work{s.saveDocuments, s.saveRepositories, saveNodeSets, s.rollouts.SaveSchedules, saveCommits, saveFeeds}
		for _, work := range slices.Concat(records, d.Further, []plans.Work{saveTags, s.saveTriggers}) {
			if err := work(ctx, tx, d); err != nil {
				return err
			}
		}
		return tx.NextGeneration(ctx)
	})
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
