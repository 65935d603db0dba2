package decisions

import (
	"context"
	"encoding/json"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// prior is what a machine had when a rollout was decided. It is stored as JSON.
type prior struct {
	state.Snapshot
	// Attempted is what a later run brought it, if that did not pass.
	Attempted state.Snapshot `json:",omitzero"`
}

// readBefore returns what a rollout's machines had when it was decided.
func (s *Service) readBefore(ctx context.Context, tx state.Tx, record *state.Record) (before map[string]prior, err error) {
	if record.Before == "" {
		return s.recallBefore(ctx, tx, record)
	}
	encoded, err := blob.Read(ctx, tx, blob.Hash(record.Before))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &before)
	return before, err
}

// recallBefore is readBefore for a rollout of the first release: it finds the last one that each machine finished.
func (s *Service) recallBefore(ctx context.Context, tx state.Tx, record *state.Record) (map[string]prior, error) {
	before, wanted := map[string]prior{}, map[string]bool{}
	for _, visit := range record.Machines {
		if visit.Action == rollout.Reconfigure || visit.Action == rollout.Replace {
			wanted[visit.Name] = true
		}
	}
	isDone := func(visit rollout.Machine) bool { return visit.State == rollout.StateDone }
	finished, err := s.core().lastGiven(ctx, tx, record.Key(), record.Version, wanted, isDone)
	for name, snapshot := range finished {
		before[name] = prior{Snapshot: snapshot}
	}
	return before, err
}

// lastGiven returns what the wanted machines got in the last rollout, below a version, in which their part counts. It uses wanted up.
func (c *Core) lastGiven(
	ctx context.Context, tx state.Tx, set document.Key, below int, wanted map[string]bool, counts func(rollout.Machine) bool,
) (map[string]state.Snapshot, error) {
	given := map[string]state.Snapshot{}
	for len(wanted) > 0 {
		earlier, err := tx.LastRollout(ctx, set, below)
		if earlier == nil {
			return given, err
		}
		below = earlier.Version
		if err := tx.LoadMachines(ctx, &earlier.Rollout); err != nil {
			return nil, err
		}
		names := map[string][]string{} // by revision
		for _, visit := range earlier.Machines {
			if wanted[visit.Subject()] && counts(visit) {
				names[visit.Revision] = append(names[visit.Revision], visit.Subject())
				delete(wanted, visit.Subject())
			}
		}
		for revision, names := range names {
			shipped, err := c.revisions.Read(ctx, tx, earlier.Frozen.Of(revision).Revision)
			if err != nil {
				return nil, err
			}
			hosts := revisions.HostsNamed(shipped.Inventory, names)
			_, snapshots, err := revisions.EncodeHosts(shipped, hosts, blob.Batch{})
			if err != nil {
				return nil, err
			}
			for i, host := range hosts {
				given[host.Name] = snapshots[i]
			}
		}
	}
	return given, nil
}
