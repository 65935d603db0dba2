package edits

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// errOvertaken means that what a draft was compiled from has changed since.
var errOvertaken = errors.New("another change was saved first")

// Apply saves an edit with its leases and its audit entries, or nothing, and
// returns its plan. It refuses a stale edit, a reference to a missing document,
// and the deletion of something in use.
func (s *Service) Apply(ctx context.Context, edit plans.Edit) (*plans.Plan, error) {
	return s.plans.WithReadings(ctx, edit, s.apply)
}

func (s *Service) apply(ctx context.Context, edit plans.Edit) (*plans.Plan, error) {
	leave, err := pace.Enter(ctx, s.saving)
	if err != nil {
		return nil, err
	}
	defer leave()
	for {
		d, err := s.plans.Draft(ctx, edit)
		if err != nil {
			return nil, err
		}
		if err := plans.CheckReviewed(edit, d.Plan); err != nil {
			return nil, err
		}
		if err := s.save(ctx, d); err == nil {
			s.remember(d)
			return d.Plan, nil
		} else if !errors.Is(err, errOvertaken) {
			return nil, err
		}
	}
}

// save stages the bulk of a draft, and then commits the rest in one short write.
func (s *Service) save(ctx context.Context, d *plans.Draft) error {
	if err := s.config.Store.View(ctx, func(tx state.Tx) error { return permit.MaySave(ctx, tx, d.Proposal()) }); err != nil {
		return err
	}
	if err := s.config.Store.Stage(ctx, d.Blobs); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		if generation, err := tx.Generation(ctx); err != nil {
			return err
		} else if generation != d.Generation {
			return errOvertaken
		}
		if err := s.saveDocuments(ctx, tx, d); err != nil {
			return err
		}
		for _, set := range d.Sets {
			if err := s.saveNodeSet(ctx, tx, set); err != nil {
				return err
			}
		}
		if err := tx.PutLeases(ctx, d.Leases); err != nil {
			return err
		}
		if err := s.rollouts.SaveSchedules(ctx, tx, d); err != nil {
			return err
		}
		if err := saveCommits(ctx, tx, d); err != nil {
			return err
		}
		for _, further := range d.Further {
			if err := further(ctx, tx, d); err != nil {
				return err
			}
		}
		if err := s.saveTriggers(ctx, tx, d); err != nil {
			return err
		}
		return tx.NextGeneration(ctx)
	})
}

func (s *Service) saveDocuments(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for i, version := range d.Versions {
		version.Author, version.At = access.ActorOf(ctx).Name, s.config.Now()
		if err := tx.AddVersion(ctx, &version); err != nil {
			return err
		}
		if err := tx.SetReferences(ctx, version.Key, d.Documents[version.Key].References()); err != nil {
			return err
		}
		planned := &d.Plan.Documents[i]
		planned.Version = version.Number
		if err := access.Record(ctx, tx, string(planned.Action), version.Key.String(), fmt.Sprintf("version %d", version.Number)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) saveNodeSet(ctx context.Context, tx state.Tx, set *plans.SetDraft) error {
	if err := tx.PutMachines(ctx, set.Machines); err != nil {
		return err
	}
	if set.After == nil {
		return deleteNodeSet(ctx, tx, set.Key)
	}
	if set.Before.Revision == "" {
		if err := disownRollouts(ctx, tx, set.Key); err != nil {
			return err
		}
	}
	if err := tx.SetReferences(ctx, set.Key, set.References); err != nil {
		return err
	}
	return tx.PutNodeSet(ctx, set.Head)
}

func deleteNodeSet(ctx context.Context, tx state.Tx, key document.Key) error {
	if err := state.RefuseIfActive(ctx, tx, key); err != nil {
		return err
	}
	return tx.DeleteNodeSet(ctx, key)
}

func saveCommits(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, version := range d.Versions {
		if version.Key.Kind == document.KindPlaybook && !sources.IsInGit(d.Documents[version.Key]) {
			if err := tx.DeleteReading(ctx, version.Key.Name); err != nil {
				return err
			}
		}
	}
	for name, reading := range d.Readings {
		last, err := tx.Reading(ctx, name)
		if err == nil && reading.ID != "" && reading.ID != last.ID {
			err = access.Record(ctx, tx, "pin commit", document.KindPlaybook.Key("", name).String(), reading.ID)
		}
		if err := errors.Join(err, tx.PutReading(ctx, name, reading)); err != nil {
			return err
		}
	}
	return nil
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

// disownRollouts keeps a new node set from going back to what a deleted one of its name shipped. Those rollouts stay as history.
func disownRollouts(ctx context.Context, tx state.Tx, set document.Key) error {
	records, err := paging.All(func(page paging.Request) (paging.Page[*state.Record], error) { return tx.Rollouts(ctx, set, page) })
	for _, record := range slices.DeleteFunc(records, func(record *state.Record) bool { return record.Former }) {
		record.Former = true
		if err := tx.PutRollout(ctx, record); err != nil {
			return err
		}
	}
	return err
}
