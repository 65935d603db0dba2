package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// errBusy means that another node set's rollout is still running on a machine that has moved.
var errBusy = errors.New("a machine is running in another rollout")

// runBatch runs playbooks on one batch, and records what became of each machine.
func (w *worker) runBatch(ctx context.Context, batch []rollout.Machine) error {
	run, err := w.player.Prepare(ctx, w.playFor(batch))
	if refusal, cannotRun := errors.AsType[*fault.Error](err); cannotRun {
		return w.fail(ctx, refusal.Message)
	} else if err != nil {
		return err
	}
	batch, err = w.begin(ctx, batch)
	w.blocked = errors.Is(err, errBusy)
	if w.blocked {
		time.Sleep(rollouts.PollEvery)
		return nil
	}
	if err != nil || len(batch) == 0 {
		return err
	}
	run.Limit = state.NamesOf(batch)
	if w.record.IsRehearsal() {
		return w.rehearse(ctx, batch, run)
	}
	tally, _, err := w.playAndRecord(ctx, run)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx) // the machines stay running, for whoever ends or resumes the rollout
	}
	return w.finish(ctx, batch, tally)
}

func (w *worker) playFor(batch []rollout.Machine) play.Play {
	p := play.Play{Revision: w.shipped, Machines: state.NamesOf(batch), Job: w.record.Job}
	p.Playbooks = revisions.JobPlaybooks(w.record.Job, w.player.Frozen, w.shipped)
	if batch[0].Action == rollout.Remove {
		p.Playbooks = []revision.Playbook{*w.shipped.RemovePlaybook}
	}
	return p
}

// begin commits the intent to touch a batch, and returns the machines that are
// still to be touched. From here on their fingerprints are unknown, so one that
// is left half configured is out of date even if the change is reverted.
func (w *worker) begin(ctx context.Context, batch []rollout.Machine) (running []rollout.Machine, err error) {
	err = w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		stored, err := tx.MachinesNamed(ctx, w.set.Environment, state.NamesOf(batch))
		if err != nil {
			return err
		}
		elsewhere, err := tx.RunningMachines(ctx, w.set.Environment)
		if err != nil {
			return err
		}
		machines := state.Named(stored)
		if slices.ContainsFunc(elsewhere, func(visit state.Visit) bool { return visit.NodeSet != w.set.Name && machines[visit.Name] != nil }) {
			return errBusy
		}
		if busy, err := w.checkedElsewhere(ctx, tx, machines); err != nil {
			return err
		} else if busy {
			return errBusy
		}
		for i := range batch {
			visit := &batch[i]
			visit.State, visit.StartedAt = rollout.StateSkipped, w.config.Now()
			visit.Message = w.reasonToSkip(*visit, machines[visit.Name])
			if visit.Message == "" {
				visit.State = rollout.StateRunning
				running = append(running, *visit)
			}
		}
		if record.Job == nil {
			if err := tx.SetFingerprints(ctx, w.set.Environment, state.NamesOf(running), state.UnknownFingerprint); err != nil {
				return err
			}
		}
		return tx.PutRolloutMachines(ctx, &record.Rollout, batch)
	})
	return running, err
}

// reasonToSkip covers what has happened to a machine, which may be nil, since the rollout began.
func (w *worker) reasonToSkip(visit rollout.Machine, machine *state.Machine) string {
	switch removing := visit.Action == rollout.Remove; {
	case w.record.Frozen.Unsaved && (machine == nil || machine.Hold == nil): // the edit says which machines the node set has
	case machine == nil:
		return "It has been forgotten."
	case machine.NodeSet != w.set.Name:
		return "It has moved to " + machine.NodeSet + "."
	case removing && !machine.Retiring():
		return "It has been added again."
	case !removing && machine.Retiring():
		return "It has been removed from the node set."
	case machine.Hold != nil:
		return machine.Hold.String()
	}
	return ""
}

// finish records a batch's results.
func (w *worker) finish(ctx context.Context, batch []rollout.Machine, tally *rollout.Tally) error {
	for i := range batch {
		batch[i].State, batch[i].Message = tally.Outcome(batch[i].Name)
		batch[i].FinishedAt = w.config.Now()
	}
	return w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		if reason := whyCutShort(batch, tally); reason != "" {
			failWith(record, reason)
		}
		if len(w.playFor(batch).Playbooks) > 0 { // or no machine was contacted
			if err := noteFindings(ctx, tx, record, batch, tally, w.shipped); err != nil {
				return err
			}
		}
		if batch[0].Action != rollout.Remove && (len(record.Policy.Checks) > 0 || record.Policy.Soak.Duration > 0) {
			record.Trial = &rollout.Trial{Batch: batch[0].Batch}
			for i := range batch {
				if batch[i].State == rollout.StateDone {
					batch[i].State = rollout.StateChecking
				}
			}
		}
		return rollouts.PutResults(ctx, tx, record, batch, w.shipped)
	})
}

// whyCutShort returns why Ansible left some of a batch pending, or "" if it left none.
func whyCutShort(batch []rollout.Machine, tally *rollout.Tally) string {
	var failed []string
	pending := 0
	for _, visit := range batch {
		if visit.State.Failure() {
			failed = append(failed, visit.Name)
		} else if visit.State == rollout.StatePending {
			pending++
		}
	}
	switch {
	case pending == 0:
		return ""
	case len(failed) > 0 && tally.Culprit() != "":
		return strings.TrimSpace(fmt.Sprintf("%s failed (%s), and Ansible stopped with %d more not reached or not finished. %s",
			english.Plural(len(failed), "machine", ""), rollout.Some(failed), pending, tally.Complaint()))
	default:
		return "Ansible stopped before it reached every machine: " + cmp.Or(tally.Complaint(), "a play ended early")
	}
}

// noteFindings records which machines answered and, after a dry run of what they have, which have drifted. It marks the results too.
func noteFindings(ctx context.Context, tx state.Tx, record *state.Record, results []rollout.Machine, tally *rollout.Tally, shipped *revision.Revision) error {
	stored, err := tx.MachinesNamed(ctx, record.Environment, state.NamesOf(results))
	if err != nil {
		return err
	}
	machines, hosts := state.Named(stored), revisions.HostsByName(shipped.Inventory)
	dryRun := record.Job != nil && record.Job.Check
	reachable, drifted := map[bool][]string{}, map[bool][]string{}
	for i := range results {
		result := &results[i]
		machine := machines[result.Name]
		if machine == nil || result.State != rollout.StateDone && !result.State.Failure() {
			continue
		}
		answered := result.State != rollout.StateUnreachable
		reachable[answered] = append(reachable[answered], result.Name)
		if !dryRun || result.State != rollout.StateDone {
			continue
		}
		result.WouldChange = tally.Changed(result.Name) > 0
		if !record.Job.Inspects() || machine.Applied.Fingerprint != shipped.Fingerprint(hosts[result.Name]) {
			continue
		}
		// Tags show drift, but not that there is none.
		result.Drifted = result.WouldChange
		if result.Drifted || len(record.Job.Tags) == 0 {
			drifted[result.Drifted] = append(drifted[result.Drifted], result.Name)
		}
	}
	return errors.Join(
		tx.SetReachable(ctx, record.Environment, reachable[true], true), tx.SetReachable(ctx, record.Environment, reachable[false], false),
		tx.SetDrifted(ctx, record.Environment, drifted[true], true), tx.SetDrifted(ctx, record.Environment, drifted[false], false),
	)
}
