package edits

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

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

func saveNodeSets(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, set := range d.Sets {
		if err := saveNodeSet(ctx, tx, set); err != nil {
			return err
		}
	}
	return tx.PutLeases(ctx, d.Leases)
}

func saveNodeSet(ctx context.Context, tx state.Tx, set *plans.SetDraft) error {
	rows, err := set.Rows()
	if err != nil {
		return err
	}
	if err := tx.PutMachines(ctx, rows); err != nil {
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

func saveTags(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, key := range slices.Sorted(maps.Keys(d.Tags)) {
		if err := saveTag(ctx, tx, d.Tags[key]); err != nil {
			return err
		}
	}
	return nil
}

func saveTag(ctx context.Context, tx state.Tx, tag *plans.TagDraft) error {
	if tag.Deleted {
		return tx.DeleteTag(ctx, tag.Stream, tag.Name)
	}
	if err := tx.PutTag(ctx, tag.Tag); err != nil || !tag.Moved {
		return err
	}
	if err := tx.AddMove(ctx, tag.Stream, tag.Name, tag.Move); err != nil {
		return err
	}
	return access.Record(ctx, tx, "move tag", tag.Stream+":"+tag.Name, tag.Ref)
}
