package decisions

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// liveRevision is the revision that last passed on some machines.
type liveRevision struct {
	frozen state.Frozen
	// version is that of the rollout which shipped it, or 0 for a baseline.
	version  int
	machines []string
}

// findLive returns the live revisions of those of a set's machines that have one. A revision that gives a
// machine what it has counts as its own, so that machines which a rollout left untouched stay together.
func (c *Core) findLive(ctx context.Context, tx state.Tx, st *standing) ([]liveRevision, error) {
	search := liveSearch{Core: c, st: st, unplaced: map[string]*state.Machine{}}
	for _, machine := range st.machines {
		if machine.Applied.Host != "" && !machine.Retiring() {
			search.unplaced[machine.Name] = machine
		}
	}
	if end := st.End(); end != nil {
		if err := search.try(ctx, tx, st.record(end.Last.Version).Frozen, end.Last.Version, nil); err != nil {
			return nil, err
		}
	}
	for _, record := range slices.Backward(st.records) {
		if len(search.unplaced) == 0 {
			break
		}
		if err := search.tryRollout(ctx, tx, record); err != nil {
			return nil, err
		}
	}
	if baseline := st.triggers.Baseline; baseline != nil {
		declared := map[string]bool{}
		for name := range search.unplaced {
			declared[name] = true
		}
		if err := search.try(ctx, tx, *baseline, 0, declared); err != nil {
			return nil, err
		}
	}
	err := search.try(ctx, tx, st.frozen, 0, nil)
	return search.found, err
}

type liveSearch struct {
	*Core
	st       *standing
	unplaced map[string]*state.Machine
	found    []liveRevision
}

func (l *liveSearch) tryRollout(ctx context.Context, tx state.Tx, record *state.Record) error {
	visited := record.Rollout
	if err := tx.LoadMachines(ctx, &visited); err != nil {
		return err
	}
	passed := map[string]map[string]bool{} // by revision
	for _, visit := range visited.Machines {
		if visit.State == rollout.StateDone && !visited.OnTrial(visit) && l.unplaced[visit.Subject()] != nil {
			if passed[visit.Revision] == nil {
				passed[visit.Revision] = map[string]bool{}
			}
			passed[visit.Revision][visit.Subject()] = true
		}
	}
	for _, revision := range slices.Sorted(maps.Keys(passed)) {
		if err := l.try(ctx, tx, record.Frozen.Of(revision), record.Version, passed[revision]); err != nil {
			return err
		}
	}
	return nil
}

// try places the machines to which a revision gives what they have. Where that is unknown, it goes by whether they passed with it.
func (l *liveSearch) try(ctx context.Context, tx state.Tx, frozen state.Frozen, version int, passed map[string]bool) error {
	if len(l.unplaced) == 0 {
		return nil
	}
	stored, err := l.revisions.Read(ctx, tx, frozen.Revision)
	if err != nil {
		return err
	}
	frozen.Live = nil
	live, compiled := liveRevision{frozen: frozen, version: version}, l.st.hostsOf(stored)
	for _, host := range compiled.Inventory.Hosts {
		machine := l.unplaced[host.Name]
		if machine == nil {
			continue
		}
		if has := machine.Applied.Fingerprint; has == compiled.Fingerprint(host) || has == state.UnknownFingerprint && passed[host.Name] {
			live.machines = append(live.machines, host.Name)
			delete(l.unplaced, host.Name)
		}
	}
	if len(live.machines) > 0 {
		l.found = append(l.found, live)
	}
	return nil
}

// milestonesKept lets a node set roll back from the end of its good line to the one before, however old they are.
const milestonesKept = 2

// NeededRollouts returns the versions on which decisions depend: the latest, those that are live on some
// machine, the end of the good line with all that has happened since, and whatever took those off the line.
func (c *Core) NeededRollouts(ctx context.Context, tx state.Tx, set document.Key) (map[int]bool, error) {
	st, err := c.readStanding(ctx, tx, set)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := c.findLive(ctx, tx, st)
	needed := map[int]bool{st.latest(): true}
	for _, revision := range live {
		needed[revision.version] = true
	}
	for _, milestone := range st.Line[max(len(st.Line)-milestonesKept, 0):] {
		needed[milestone.First.Version], needed[milestone.Last.Version], needed[milestone.Saved] = true, true, true
	}
	for _, r := range append(st.Beyond, st.Trial, st.Scaling, st.Resizing) {
		if r != nil {
			needed[r.Version] = true
		}
	}
	earlier := false // than a rollback, which would otherwise be back on the line
	for _, record := range st.records {
		if earlier && record.Rollback != nil {
			needed[record.Version], needed[record.Rollback.ToVersion] = true, true
		}
		earlier = earlier || needed[record.Version]
	}
	return needed, err
}
