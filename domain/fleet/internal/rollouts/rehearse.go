package rollouts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

const (
	// mostRehearsals bounds those that run or wait on one node set.
	mostRehearsals = 20
	// bindsFor is how long a rehearsal binds the rollouts of its revision.
	bindsFor = 24 * time.Hour
)

// StartRehearsal stores one that someone has asked for.
func (c *Core) StartRehearsal(ctx context.Context, tx state.Tx, record *state.Record) error {
	active, err := tx.ActiveRehearsals(ctx, record.Key())
	if err != nil {
		return err
	}
	if len(active) >= mostRehearsals {
		return fault.New(fault.Conflict, "%s has %d rehearsals waiting; cancel some, or try again later.", record.Key(), len(active))
	}
	if err := c.addRehearsal(ctx, tx, record); err != nil {
		return err
	}
	return audit(ctx, tx, "start", record)
}

func (c *Core) addRehearsal(ctx context.Context, tx state.Tx, record *state.Record) (err error) {
	record.CreatedAt = c.config.Now()
	if record.Version, err = tx.NextRehearsal(ctx, record.Key()); err != nil {
		return err
	}
	if err := addRollout(ctx, tx, record); err != nil {
		return err
	}
	return c.Change(ctx, tx, record, func() error { return c.release(ctx, tx, record) })
}

// bind ties a rollout that has yet to begin to the rehearsal that people have read. If its
// policy requires one, and that has not seen all of its machines, it starts another.
func (c *Core) bind(ctx context.Context, tx state.Tx, record *state.Record) error {
	record.Rehearsal = nil
	if !record.Rehearsable() {
		return nil
	}
	earlier, err := c.binding(ctx, tx, record)
	if err != nil {
		return err
	}
	if earlier != nil && (!record.Policy.Rehearses() || covers(earlier, record)) {
		return c.takeVerdict(ctx, tx, record, earlier)
	}
	if !record.Policy.Rehearses() {
		return nil
	}
	own := decisions.RehearsalOf(record)
	err = c.addRehearsal(ctx, tx, own)
	record.Rehearsal = &rollout.Rehearsed{ID: own.RehearsalID(), Pending: true}
	return err
}

// binding returns the last good rehearsal of what a rollout ships, with its machines, unless that is old or others have changed them since.
func (c *Core) binding(ctx context.Context, tx state.Tx, record *state.Record) (*state.Record, error) {
	recent, err := tx.Rehearsals(ctx, record.Key(), paging.Request{})
	i := slices.IndexFunc(recent.Items, func(r *state.Record) bool {
		return r.Digest == record.Digest && r.Phase == rollout.Succeeded && r.Count(rollout.StateDone) > 0
	})
	if i < 0 || len(record.Frozen.Live) > 0 || c.config.Now().Sub(recent.Items[i].FinishedAt) > bindsFor {
		return nil, err
	}
	found := recent.Items[i]
	past, err := tx.PastRollouts(ctx, record.Key())
	if err != nil || slices.ContainsFunc(past, func(r *state.Record) bool {
		return r.Begun() && r.FinishedAt.After(found.StartedAt) && (r.Digest != found.Digest || r.Good())
	}) {
		return nil, err
	}
	return found, tx.LoadMachines(ctx, &found.Rollout)
}

// covers reports whether a rehearsal has seen all of a rollout's machines that one can see.
func covers(rehearsal, record *state.Record) bool {
	return !slices.ContainsFunc(unseenBy(rehearsal, record), func(visit rollout.Machine) bool { return decisions.WhyNotRehearsed(visit) == "" })
}

func unseenBy(rehearsal, record *state.Record) []rollout.Machine {
	seen := make(map[string]bool, len(rehearsal.Machines))
	for _, visit := range rehearsal.Machines {
		seen[visit.Name] = visit.State == rollout.StateDone
	}
	return slices.DeleteFunc(slices.Clone(record.Machines), func(visit rollout.Machine) bool { return seen[visit.Name] })
}

// takeVerdict gives a rollout what a rehearsal has found. Both must have their machines.
func (c *Core) takeVerdict(ctx context.Context, tx state.Tx, record, rehearsal *state.Record) (err error) {
	verdict := *rehearsal.Rehearsal
	record.Rehearsal = &verdict
	if verdict.Harmless {
		verdict.Harmless, err = c.bringsOnlyPlaybooks(ctx, tx, record)
		verdict.Harmless = verdict.Harmless && len(unseenBy(rehearsal, record)) == 0
	}
	return err
}

// bringsOnlyPlaybooks reports whether a rollout changes nothing that a rehearsal does not try: a pool, or the playbooks that check and remove.
func (c *Core) bringsOnlyPlaybooks(ctx context.Context, tx state.Tx, record *state.Record) (bool, error) {
	shipped, err := c.revisions.Read(ctx, tx, record.Frozen.Revision)
	if err != nil || record.Decision != nil && len(record.Decision.Pool) > 0 {
		return false, err
	}
	last, err := tx.LastRollout(ctx, record.Key(), paging.Newest, rollout.Succeeded)
	before := new(revision.Revision)
	if last != nil {
		before, err = c.revisions.Read(ctx, tx, last.Frozen.Revision)
	}
	if err != nil {
		return false, err
	}
	others := func(r *revision.Revision) []revision.Playbook {
		return revisions.PlaybooksOf(r, nil)[len(r.Playbooks):]
	}
	return slices.EqualFunc(others(before), others(shipped), func(a, b revision.Playbook) bool { return a.Digest == b.Digest }), nil
}

// concludeRehearsal keeps with one that is ending what it has found.
func concludeRehearsal(ctx context.Context, tx state.Tx, record *state.Record) error {
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return err
	}
	ledger, err := tx.Effects(ctx, &record.Rollout, nil)
	if err != nil {
		return err
	}
	report := ledger.Report(&record.Rollout)
	record.Rehearsal = &rollout.Rehearsed{ID: record.RehearsalID(), Summary: report.Summarize(), Harmless: report.Harmless()}
	return nil
}

// afterRehearsal lets the rollout that has waited for one go on, or ends it in the same way.
func (c *Core) afterRehearsal(ctx context.Context, tx state.Tx, ended *state.Record) error {
	turns, err := tx.Turns(ctx, ended.Key())
	i := slices.IndexFunc(turns, func(r *state.Record) bool { return r.AwaitsRehearsal() && r.Rehearsal.ID == ended.RehearsalID() })
	if i < 0 {
		return cmp.Or(err, c.bindWaiting(ctx, tx, turns, ended))
	}
	waiting := turns[i]
	return c.Change(ctx, tx, waiting, func() error {
		if ended.Phase != rollout.Succeeded {
			return c.End(ctx, tx, waiting, ended.Phase, fmt.Sprintf("No machine was touched, since rehearsal %s did not succeed. %s", ended.RehearsalID(), ended.Reason))
		}
		if err := tx.LoadMachines(ctx, &waiting.Rollout); err != nil {
			return err
		}
		if err := c.takeVerdict(ctx, tx, waiting, ended); err != nil || waiting.Phase == rollout.Paused || waiting.Ending != "" {
			return err
		}
		return c.release(ctx, tx, waiting)
	})
}

// bindWaiting ties a rollout that has been neither approved nor begun to a rehearsal that someone has made of it meanwhile.
func (c *Core) bindWaiting(ctx context.Context, tx state.Tx, turns []*state.Record, ended *state.Record) error {
	i := slices.IndexFunc(turns, func(r *state.Record) bool {
		return r.Rehearsable() && r.Digest == ended.Digest && len(r.Frozen.Live) == 0 && !r.Begun() && r.Approval == nil && !r.AwaitsRehearsal()
	})
	if i < 0 || ended.Phase != rollout.Succeeded || ended.Count(rollout.StateDone) == 0 {
		return nil
	}
	waiting := turns[i]
	if err := tx.LoadMachines(ctx, &waiting.Rollout); err != nil || waiting.Rehearsal != nil && !covers(ended, waiting) {
		return err
	}
	return c.Change(ctx, tx, waiting, func() error { return c.takeVerdict(ctx, tx, waiting, ended) })
}

// stopRehearsal cancels the one of a node set that matches, if there is one.
func (c *Core) stopRehearsal(ctx context.Context, tx state.Tx, set document.Key, reason string, matches func(*state.Record) bool) error {
	active, err := tx.ActiveRehearsals(ctx, set)
	if i := slices.IndexFunc(active, func(r *state.Record) bool { return r.Ending == "" && matches(r) }); i >= 0 {
		return c.Change(ctx, tx, active[i], func() error { return c.cancel(ctx, tx, active[i], reason) })
	}
	return err
}

// rehearsalBefore returns the rehearsal that keeps a rollout from its machines, or nil.
func rehearsalBefore(ctx context.Context, tx state.Tx, r *rollout.Rollout) (*rollout.Rollout, error) {
	active, err := tx.ActiveRehearsals(ctx, r.Key())
	for _, other := range active {
		if other.Phase == rollout.Running && other.Version != r.Version && !r.AwaitsRehearsal() {
			return &other.Rollout, nil
		}
	}
	return nil, err
}

// beforeRehearsal returns what keeps a rehearsal from its machines, or nil. A rollout that waits or is paused does not.
func beforeRehearsal(ctx context.Context, tx state.Tx, r *rollout.Rollout) (*rollout.Rollout, error) {
	first, err := tx.ActiveRollout(ctx, r.Key())
	if err != nil {
		return nil, err
	}
	if first != nil && (first.Phase == rollout.Running && !first.AwaitsRehearsal() || first.Phase == rollout.Paused && first.Claim.Held()) {
		return &first.Rollout, nil
	}
	return rehearsalBefore(ctx, tx, r)
}
