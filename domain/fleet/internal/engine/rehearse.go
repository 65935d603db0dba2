package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rehearsal"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// rehearse looks at a batch in check mode, and then closer at a few of its machines. It records all at once, so a restart repeats it whole.
func (w *worker) rehearse(ctx context.Context, batch []rollout.Machine, run play.Prepared) error {
	if err := w.say(ctx, ""); err != nil { // and not which batch this is
		return err
	}
	watcher, tally, _ := w.watch(ctx, run) // the tally has the error, masked
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var seen []string
	for i := range batch {
		visit := &batch[i]
		visit.State, visit.Message = tally.Outcome(visit.Name)
		if visit.State == rollout.StateFailed && watcher.Of(visit.Name).Excuse() || visit.State == rollout.StateSkipped {
			visit.State, visit.Message = rollout.StateDone, ""
		}
		if visit.State == rollout.StateDone {
			seen = append(seen, visit.Name)
		}
	}
	machines, err := w.nameValues(ctx, watcher, seen)
	if err != nil {
		return err
	}
	if batch[0].Action != rollout.Remove {
		if err := w.lookCloser(ctx, watcher, seen, machines); err != nil {
			return err
		}
	}
	return w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		// Where one machine's failure has ended the run, the next run has the others.
		if reason := whyCutShort(batch, tally); reason != "" && !slices.Contains(run.Limit, tally.Culprit()) {
			failWith(record, reason)
		}
		if err := recordEffects(ctx, tx, record, watcher, slices.Concat(run.Limit, watcher.Others(run.Limit))); err != nil {
			return err
		}
		return tx.PutRolloutMachines(ctx, &record.Rollout, batch)
	})
}

// say tells those who wait what the rehearsal is doing.
func (w *worker) say(ctx context.Context, reason string) error {
	return w.Write(ctx, func(_ context.Context, _ state.Tx, record *state.Record) error {
		if record.Ending == "" {
			record.Reason = reason
		}
		return nil
	})
}

// cohort is machines with the same effects, the same live revision and the same inputs changed. A look at the first tells of all.
type cohort struct {
	members []*rehearsal.Observation
	// live is nil if they have none.
	live *decisions.Live
	// withLive is what the first would get of that.
	withLive *rehearsal.Observation
}

// lookCloser tells drift from the change, by a look with the live revision, and finds what differs on every run, by a repeated look.
func (w *worker) lookCloser(ctx context.Context, watcher *rehearsal.Watcher, names []string, machines []*state.Machine) error {
	cohorts, err := w.cohortsOf(ctx, watcher, names, machines)
	if err != nil {
		return err
	}
	byLive := map[*decisions.Live][]*cohort{}
	for _, c := range cohorts {
		if c.live != nil && c.withLive == nil {
			byLive[c.live] = append(byLive[c.live], c)
		}
	}
	for live, asking := range byLive {
		found, err := w.lookAt(ctx, asking, live.Frozen, live.Revision, "with the live revision, to tell drift from the change")
		if err != nil {
			return err
		}
		for _, c := range asking {
			c.withLive = found.Of(c.members[0].Machine)
			c.members[0].MarkDrift(c.withLive)
		}
	}
	unsteady := slices.DeleteFunc(slices.Clone(cohorts), func(c *cohort) bool { return !c.members[0].MayVary() })
	again, err := w.lookAt(ctx, unsteady, w.player.Frozen, w.shipped, "again, to see what differs on every run")
	if err != nil {
		return err
	}
	for _, c := range cohorts {
		first := c.members[0]
		first.MarkVarying(again.Of(first.Machine))
		if c.withLive != nil {
			first.MarkDrift(c.withLive)
		}
		for _, member := range c.members[1:] {
			member.Follow(first)
		}
	}
	return nil
}

// cohortsOf leaves out the machines that would not change, and those that have been put on hold meanwhile.
func (w *worker) cohortsOf(ctx context.Context, watcher *rehearsal.Watcher, names []string, machines []*state.Machine) (cohorts []*cohort, err error) {
	stored := state.Named(machines)
	var changing []*rehearsal.Observation
	for _, name := range names {
		if watcher.Of(name).Changes() && (stored[name] == nil || stored[name].Hold == nil) {
			changing = append(changing, watcher.Of(name))
		}
	}
	if len(changing) == 0 {
		return nil, nil
	}
	lives, err := permit.View(ctx, w.config.Store, "find live revisions", w.set, func(tx state.Tx) ([]decisions.Live, error) {
		return w.decisions.LiveRevisions(ctx, tx, w.set)
	})
	type key struct {
		group   int
		live    *decisions.Live
		changes string
	}
	keys, shipped := map[string]key{}, revisions.MachinesIn(w.shipped)
	for i, live := range lives {
		had := revisions.MachinesIn(live.Revision)
		for _, name := range live.Machines {
			if shipped[name].Host != nil && watcher.Of(name).Changes() {
				keys[name] = key{live: &lives[i], changes: fieldsOf(revision.Diff(had[name], shipped[name]))}
			}
		}
	}
	found := map[key]*cohort{}
	for group, alike := range rehearsal.Alike(changing) {
		for _, seen := range alike {
			k := keys[seen.Machine]
			k.group = group
			if found[k] == nil {
				found[k] = &cohort{live: k.live}
				cohorts = append(cohorts, found[k])
				if k.live != nil && k.changes == "" { // it is up to date, so this was the look with its live revision
					found[k].withLive = seen
				}
			}
			found[k].members = append(found[k].members, seen)
		}
	}
	return cohorts, err
}

func fieldsOf(changes []revision.Change) string {
	var fields strings.Builder
	for _, change := range changes {
		fmt.Fprintln(&fields, change.Field)
	}
	return fields.String()
}

// lookAt runs a revision in check mode on the first machine of each cohort. If that cannot run, it sees nothing.
func (w *worker) lookAt(ctx context.Context, cohorts []*cohort, frozen state.Frozen, shipped *revision.Revision, why string) (*rehearsal.Watcher, error) {
	if len(cohorts) == 0 {
		return new(rehearsal.Watcher), nil
	}
	asked, acted := play.Play{Revision: shipped, Playbooks: shipped.Playbooks, Job: w.record.Job}, false
	for _, c := range cohorts {
		asked.Machines, acted = append(asked.Machines, c.members[0].Machine), acted || c.members[0].Acted()
	}
	if err := w.say(ctx, fmt.Sprintf("Looking at %s %s.", english.Plural(len(cohorts), "machine", ""), why)); err != nil {
		return nil, err
	}
	own := w.player.Frozen
	w.player.Frozen = frozen
	run, err := w.player.Prepare(ctx, asked)
	w.player.Frozen = own
	if fault.IsRefusal(err) {
		w.Log(rollout.Line{At: w.config.Now(), Text: fault.Words(err)})
		return new(rehearsal.Watcher), nil
	} else if err != nil {
		return nil, err
	}
	run.Restrained = run.Restrained || acted // what has changed a machine once must not do so again
	watcher, _, _ := w.watch(ctx, run)
	return watcher, context.Cause(ctx)
}
