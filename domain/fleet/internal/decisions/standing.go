package decisions

import (
	"context"
	"maps"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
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
	frozen state.Frozen
	// machines are by name, as named is.
	machines []*state.Machine
	named    map[string]*state.Machine
	// attempted is what was last run on the machines whose state is unknown.
	attempted map[string]state.Snapshot
	roster    *pools.Roster
	triggers  state.TriggerState
	// active are in the order of their turns.
	active []*state.Record
	// guarded says that the node set needs approval as it is saved, while saved is only proposed.
	guarded bool
	past
}

// past is a node set's rollouts, jobs aside, and what they have come to.
type past struct {
	rollout.History
	// records are oldest first.
	records []*state.Record
}

func (c *Core) readStanding(ctx context.Context, tx state.Tx, set document.Key) (_ *standing, err error) {
	st := &standing{set: set, now: c.config.Now()}
	if st.frozen, err = revisions.Pin(ctx, tx, set); err != nil {
		return nil, err
	}
	if st.saved, err = c.revisions.Read(ctx, tx, st.frozen.Revision); err != nil {
		return nil, err
	}
	if st.machines, err = tx.MachinesOf(ctx, set); err != nil {
		return nil, err
	}
	st.named = state.Named(st.machines)
	if st.roster, err = pools.Read(ctx, tx, set); err != nil {
		return nil, err
	}
	if st.triggers, err = tx.TriggerState(ctx, set); err != nil {
		return nil, err
	}
	if st.triggers.Writers, err = permit.WritersSoFar(ctx, tx, set, st.triggers); err != nil {
		return nil, err
	}
	if st.active, err = tx.Turns(ctx, set); err != nil {
		return nil, err
	}
	if st.past, err = c.readPast(ctx, tx, set); err != nil {
		return nil, err
	}
	unknown := map[string]bool{}
	for _, machine := range st.machines {
		if machine.Applied.Fingerprint == state.UnknownFingerprint {
			unknown[machine.Name] = true
		}
	}
	st.attempted, err = c.lastGiven(ctx, tx, set, paging.Newest, unknown, rollout.Machine.Touched)
	return st, err
}

func (c *Core) readPast(ctx context.Context, tx state.Tx, set document.Key) (past, error) {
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
			if record.Digest, err = c.digestOfStored(ctx, tx, record.Frozen.Revision); err != nil {
				return past{}, err
			}
		}
	}
	return past{History: rollout.Replay(rollouts), records: records}, nil
}

func (c *Core) digestOfStored(ctx context.Context, tx state.Tx, hash blob.Hash) (string, error) {
	if digest, known := c.digests.Get(hash); known {
		return digest, nil
	}
	stored, err := revisions.Decode(ctx, tx, hash)
	if err != nil {
		return "", err
	}
	digest := stored.Digest()
	c.digests.Put(hash, digest, 0)
	return digest, nil
}

// record returns nil for a version that is a job, or is gone.
func (p past) record(version int) *state.Record {
	i, found := slices.BinarySearchFunc(p.records, version, func(record *state.Record, version int) int { return record.Version - version })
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
	return st.roster.Join(compiled, (*state.Member).Listed)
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
