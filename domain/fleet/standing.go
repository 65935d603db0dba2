package fleet

import (
	"context"
	"maps"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// digestsWorkedOut bounds the cost of a long history from the first release, which stored none.
// Older rollouts count as the same only if their revisions are.
const digestsWorkedOut = 50

// standing is how a node set stands, as far as any decision depends on it.
type standing struct {
	set document.Key
	now time.Time
	// saved is what the documents compile to, and frozen the same with its Secrets.
	saved  *revision.Revision
	frozen Frozen
	// machines are by name, as named is.
	machines []*Machine
	named    map[string]*Machine
	// attempted is what was last run on the machines whose state is unknown.
	attempted map[string]Snapshot
	roster    *roster
	triggers  TriggerState
	// active are in the order of their turns.
	active []*Record
	past
}

// past is a node set's rollouts, jobs aside, and what they have come to.
type past struct {
	rollout.History
	// records are oldest first.
	records []*Record
}

func (s *Service) readStanding(ctx context.Context, tx Tx, set document.Key) (_ *standing, err error) {
	st := &standing{set: set, now: s.config.Now()}
	if st.frozen, err = freeze(ctx, tx, set); err != nil {
		return nil, err
	}
	if st.saved, err = s.readRevision(ctx, tx, st.frozen.Revision); err != nil {
		return nil, err
	}
	if st.machines, err = tx.MachinesOf(ctx, set); err != nil {
		return nil, err
	}
	st.named = byName(st.machines)
	if st.roster, err = readRoster(ctx, tx, set); err != nil {
		return nil, err
	}
	if st.triggers, err = tx.TriggerState(ctx, set); err != nil {
		return nil, err
	}
	if st.triggers.Writers, err = writersSoFar(ctx, tx, set, st.triggers); err != nil {
		return nil, err
	}
	if st.active, err = tx.Turns(ctx, set); err != nil {
		return nil, err
	}
	if st.past, err = s.readPast(ctx, tx, set); err != nil {
		return nil, err
	}
	unknown := map[string]bool{}
	for _, machine := range st.machines {
		if machine.Applied.Fingerprint == unknownFingerprint {
			unknown[machine.Name] = true
		}
	}
	st.attempted, err = s.lastGiven(ctx, tx, set, paging.Newest, unknown, rollout.Machine.Touched)
	return st, err
}

func (s *Service) readPast(ctx context.Context, tx Tx, set document.Key) (past, error) {
	records, err := tx.PastRollouts(ctx, set)
	if err != nil {
		return past{}, err
	}
	rollouts := make([]*rollout.Rollout, len(records))
	for i, record := range records {
		rollouts[i] = &record.Rollout
		switch {
		case record.Digest != "":
		case i < len(records)-digestsWorkedOut:
			record.Digest = record.Revision
		default:
			if record.Digest, err = s.digestOfStored(ctx, tx, record.Frozen.Revision); err != nil {
				return past{}, err
			}
		}
	}
	return past{History: rollout.Replay(rollouts), records: records}, nil
}

func (s *Service) digestOfStored(ctx context.Context, tx Tx, hash blob.Hash) (string, error) {
	if digest, known := s.memory.digests.get(hash); known {
		return digest, nil
	}
	stored, err := decodeRevision(ctx, tx, hash)
	if err != nil {
		return "", err
	}
	digest := stored.Digest()
	s.memory.digests.put(hash, digest, 0)
	return digest, nil
}

// record returns nil for a version that is a job, or is gone.
func (p past) record(version int) *Record {
	i, found := slices.BinarySearchFunc(p.records, version, func(record *Record, version int) int { return record.Version - version })
	if !found {
		return nil
	}
	return p.records[i]
}

// latest returns the version of the last rollout, or 0.
func (p past) latest() int {
	if len(p.records) == 0 {
		return 0
	}
	return p.records[len(p.records)-1].Version
}

// hostsOf returns a revision with the hosts that a run would have, which in a pool are today's members.
func (st *standing) hostsOf(compiled *revision.Revision) *revision.Revision {
	if compiled.Pool == nil {
		return compiled
	}
	return st.roster.join(compiled, (*Member).listed)
}

// fingerprintsIn spares a large set the work of fingerprinting the saved revision again.
func (st *standing) fingerprintsIn(c *cargo) func(*inventory.Host) string {
	if c.revision.Pool != nil || c.frozen.Revision != st.frozen.Revision {
		return c.revision.Fingerprint
	}
	return func(host *inventory.Host) string { return st.named[host.Name].Desired.Fingerprint }
}

// writers returns who has changed what machines get since the documents were at the end of the good line.
func (st *standing) writers() []string {
	writers := maps.Clone(st.triggers.Writers)
	if end := st.End(); end != nil {
		maps.DeleteFunc(writers, func(_ string, after int) bool { return after < end.Saved })
	}
	return slices.Sorted(maps.Keys(writers))
}
