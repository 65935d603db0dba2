package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// errOvertaken means that what a draft was compiled from has changed since.
var errOvertaken = errors.New("another change was saved first")

// Plan returns what an edit would do. It saves and reserves nothing.
func (s *Service) Plan(ctx context.Context, edit Edit) (*Plan, error) {
	return s.withReadings(ctx, edit, s.plan)
}

func (s *Service) plan(ctx context.Context, edit Edit) (*Plan, error) {
	leave, err := enter(ctx, s.previews)
	if err != nil {
		return nil, err
	}
	defer leave()
	d, err := s.draft(ctx, edit)
	if err != nil {
		return nil, err
	}
	return d.plan, nil
}

// Apply saves an edit with its leases and its audit entries, or nothing, and
// returns its plan. It refuses a stale edit, a reference to a missing document,
// and the deletion of something in use.
func (s *Service) Apply(ctx context.Context, edit Edit) (*Plan, error) {
	return s.withReadings(ctx, edit, s.apply)
}

func (s *Service) apply(ctx context.Context, edit Edit) (*Plan, error) {
	leave, err := enter(ctx, s.saving)
	if err != nil {
		return nil, err
	}
	defer leave()
	for {
		d, err := s.draft(ctx, edit)
		if err != nil {
			return nil, err
		}
		if len(edit.reviewed) > 0 && !slices.Contains(edit.reviewed, d.plan.ID) {
			return nil, fault.New(fault.Stale, "The plan is no longer the one that was reviewed, because something else has changed. Review it again.")
		}
		if err := s.save(ctx, d); err == nil {
			s.memory.remember(d)
			return d.plan, nil
		} else if !errors.Is(err, errOvertaken) {
			return nil, err
		}
	}
}

// save stages the bulk of a draft, and then commits the rest in one short write.
func (s *Service) save(ctx context.Context, d *draft) error {
	if err := s.config.Store.View(ctx, func(tx Tx) error { return d.authorize(ctx, tx) }); err != nil {
		return err
	}
	if err := s.config.Store.Stage(ctx, d.blobs); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx Tx) error {
		if generation, err := tx.Generation(ctx); err != nil {
			return err
		} else if generation != d.generation {
			return errOvertaken
		}
		if err := s.saveDocuments(ctx, tx, d); err != nil {
			return err
		}
		for _, set := range d.sets {
			if err := s.saveNodeSet(ctx, tx, set); err != nil {
				return err
			}
		}
		if err := tx.PutLeases(ctx, d.leases); err != nil {
			return err
		}
		if err := s.saveSchedules(ctx, tx, d); err != nil {
			return err
		}
		if err := saveCommits(ctx, tx, d); err != nil {
			return err
		}
		if d.save != nil {
			if err := d.save(ctx, tx, d); err != nil {
				return err
			}
		}
		if err := s.saveTriggers(ctx, tx, d); err != nil {
			return err
		}
		return tx.NextGeneration(ctx)
	})
}

func (s *Service) saveDocuments(ctx context.Context, tx Tx, d *draft) error {
	for i, version := range d.versions {
		version.Author, version.At = access.ActorOf(ctx).Name, s.config.Now()
		if err := tx.AddVersion(ctx, &version); err != nil {
			return err
		}
		if err := tx.SetReferences(ctx, version.Key, referencesOf(d.input.Documents[version.Key])); err != nil {
			return err
		}
		planned := &d.plan.Documents[i]
		planned.Version = version.Number
		if err := access.Record(ctx, tx, string(planned.Action), version.Key.String(), fmt.Sprintf("version %d", version.Number)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) saveNodeSet(ctx context.Context, tx Tx, set *setDraft) error {
	if err := tx.PutMachines(ctx, set.machines); err != nil {
		return err
	}
	if set.after == nil {
		return deleteNodeSet(ctx, tx, set.key)
	}
	if set.before.Revision == "" {
		if err := disownRollouts(ctx, tx, set.key); err != nil {
			return err
		}
	}
	if err := tx.SetReferences(ctx, set.key, set.references); err != nil {
		return err
	}
	return tx.PutNodeSet(ctx, set.head)
}

func deleteNodeSet(ctx context.Context, tx Tx, key document.Key) error {
	if err := refuseIfActive(ctx, tx, key); err != nil {
		return err
	}
	return tx.DeleteNodeSet(ctx, key)
}
