package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// errBusy means that another node set's rollout is still running on a machine that has moved.
var errBusy = errors.New("a machine is running in another rollout")

// runBatch runs playbooks on one batch, and records what became of each machine.
func (w *worker) runBatch(ctx context.Context, batch []rollout.Machine) error {
	run, err := w.prepare(ctx, w.playFor(batch))
	if refusal, cannotRun := errors.AsType[*fault.Error](err); cannotRun {
		return w.fail(ctx, refusal.Message)
	} else if err != nil {
		return err
	}
	batch, err = w.begin(ctx, batch)
	if w.blocked = errors.Is(err, errBusy); w.blocked {
		time.Sleep(pollEvery)
		return nil
	} else if err != nil || len(batch) == 0 {
		return err
	}
	run.Limit = namesOf(batch)
	tally, err := w.run(ctx, run)
	if ctx.Err() != nil {
		return context.Cause(ctx) // the machines stay running, for whoever ends or resumes the rollout
	}
	return w.finish(ctx, batch, tally, err)
}

func (w *worker) playFor(batch []rollout.Machine) play {
	p := play{revision: w.shipped, playbooks: jobPlaybooks(w.record.Job, w.frozen, w.shipped), machines: namesOf(batch), job: w.record.Job}
	if batch[0].Action == rollout.Remove {
		p.playbooks = []revision.Playbook{*w.shipped.RemovePlaybook}
	}
	return p
}

// begin commits the intent to touch a batch, and returns the machines that are
// still to be touched. From here on their fingerprints are unknown, so one that
// is left half configured is out of date even if the change is reverted.
func (w *worker) begin(ctx context.Context, batch []rollout.Machine) (running []rollout.Machine, err error) {
	err = w.write(ctx, func(ctx context.Context, tx Tx, record *Record) error {
		stored, err := tx.MachinesNamed(ctx, w.set.Environment, namesOf(batch))
		if err != nil {
			return err
		}
		elsewhere, err := tx.RunningMachines(ctx, w.set.Environment)
		if err != nil {
			return err
		}
		machines := byName(stored)
		if slices.ContainsFunc(elsewhere, func(visit Visit) bool { return visit.NodeSet != w.set.Name && machines[visit.Name] != nil }) {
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
			if visit.Message = w.reasonToSkip(*visit, machines[visit.Name]); visit.Message == "" {
				visit.State = rollout.StateRunning
				running = append(running, *visit)
			}
		}
		if record.Job == nil {
			if err := tx.SetFingerprints(ctx, w.set.Environment, namesOf(running), unknownFingerprint); err != nil {
				return err
			}
		}
		return tx.PutRolloutMachines(ctx, &record.Rollout, batch)
	})
	return running, err
}

// reasonToSkip covers what has happened to a machine, which may be nil, since the rollout began.
func (w *worker) reasonToSkip(visit rollout.Machine, machine *Machine) string {
	switch removing := visit.Action == rollout.Remove; {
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

// finish records a batch's results. runErr is the runner's own error, if any.
func (w *worker) finish(ctx context.Context, batch []rollout.Machine, tally *rollout.Tally, runErr error) error {
	for i := range batch {
		batch[i].State, batch[i].Message = tally.Outcome(batch[i].Name)
		batch[i].FinishedAt = w.config.Now()
	}
	return w.write(ctx, func(ctx context.Context, tx Tx, record *Record) error {
		if slices.ContainsFunc(batch, func(visit rollout.Machine) bool { return visit.State == rollout.StatePending }) {
			cause := "a play ended early"
			if runErr != nil {
				cause = runErr.Error()
			}
			failWith(record, fmt.Sprintf("Ansible stopped before it reached every machine: %s", cmp.Or(tally.Complaint(), cause)))
		}
		if len(w.playFor(batch).playbooks) > 0 { // or no machine was contacted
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
		return putResults(ctx, tx, record, batch, w.shipped)
	})
}

func hostsNamed(set *inventory.Set, names []string) []*inventory.Host {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	return slices.DeleteFunc(slices.Clone(set.Hosts), func(host *inventory.Host) bool { return !wanted[host.Name] })
}

func namesOf(machines []rollout.Machine) []string {
	names := make([]string, len(machines))
	for i, machine := range machines {
		names[i] = machine.Subject()
	}
	return names
}
