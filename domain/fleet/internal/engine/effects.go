package engine

import (
	"context"
	"errors"
	"slices"

	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/rehearsal"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// playAndRecord runs playbooks, and records their effects even if the run is cut short. The tally has the run's own error, masked.
func (w *worker) playAndRecord(ctx context.Context, run play.Prepared) (tally *rollout.Tally, runErr, err error) {
	watcher, tally, runErr := w.watch(ctx, run)
	if w.record.Job != nil && w.record.Job.Probe {
		return tally, runErr, nil
	}
	names := slices.Concat(run.Limit, watcher.Others(run.Limit))
	machines, err := w.nameValues(context.WithoutCancel(ctx), watcher, names)
	if err != nil {
		return tally, runErr, err
	}
	if w.record.Job.Inspects() {
		w.markOwnDrift(watcher, machines)
	}
	err = w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		return recordEffects(ctx, tx, record, watcher, names)
	})
	if errors.Is(err, errClaimLost) && ctx.Err() != nil {
		err = nil
	}
	return tally, runErr, err
}

func (w *worker) watch(ctx context.Context, run play.Prepared) (*rehearsal.Watcher, *rollout.Tally, error) {
	watcher := &rehearsal.Watcher{Check: run.Check}
	run.Effects, run.Watch = true, watcher.Add
	tally, err := w.player.Run(ctx, run)
	return watcher, tally, err
}

// nameValues tells the watcher each machine's own variables, as they are to be and as they were. It returns the stored machines that had a task.
func (w *worker) nameValues(ctx context.Context, watcher *rehearsal.Watcher, names []string) (machines []*state.Machine, err error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(watcher.Of(name).Steps) == 0 })
	add := func(host *inventory.Host, prefix string) {
		seen := watcher.Of(host.Name)
		for _, layer := range slices.Backward(host.Layers) {
			for _, variable := range layer.Vars {
				if len(layer.Secrets) == 0 {
					seen.Own = append(seen.Own, rehearsal.ValuesOf(prefix+variable.Name, variable.Value)...)
				}
			}
		}
	}
	for _, host := range revisions.HostsNamed(w.shipped.Inventory, names) {
		add(host, "")
	}
	err = w.config.Store.View(ctx, func(tx state.Tx) error {
		if machines, err = tx.MachinesNamed(ctx, w.set.Environment, names); err != nil {
			return err
		}
		var snapshots []state.Snapshot
		for _, machine := range machines {
			if machine.Applied.Host != "" {
				snapshots = append(snapshots, machine.Applied)
			}
		}
		var earlier []revision.Machine
		if earlier, err = revisions.ReadSnapshots(ctx, tx, snapshots...); err != nil {
			return err
		}
		for _, was := range earlier {
			add(was.Host, "earlier ")
		}
		return nil
	})
	return machines, err
}

// markOwnDrift is for the machines whose live revision a dry run has used.
func (w *worker) markOwnDrift(watcher *rehearsal.Watcher, machines []*state.Machine) {
	hosts := revisions.HostsByName(w.shipped.Inventory)
	for _, machine := range machines {
		seen, host := watcher.Of(machine.Name), hosts[machine.Name]
		if host != nil && seen.Changes() && machine.Applied.Fingerprint == w.shipped.Fingerprint(host) {
			seen.MarkDrift(seen)
		}
	}
}

// recordEffects adds to what a rollout has done to some machines, and counts its surprises.
func recordEffects(ctx context.Context, tx state.Tx, record *state.Record, watcher *rehearsal.Watcher, names []string) error {
	surprises, err := surprisesIn(ctx, tx, record, watcher, names)
	if err != nil {
		return err
	}
	var ledger rehearsal.Ledger
	for _, name := range names {
		ledger.Add(watcher.Of(name), surprises[name]...)
	}
	if len(surprises) > 0 {
		record.Rehearsal.Surprised += len(surprises)
	}
	if !watcher.Check {
		if err := tx.AddChangedPaths(ctx, &record.Rollout, ledger.Paths()); err != nil {
			return err
		}
		earlier, err := tx.Effects(ctx, &record.Rollout, names)
		if err != nil {
			return err
		}
		ledger.Continue(earlier)
	}
	return tx.PutEffects(ctx, &record.Rollout, &ledger)
}

// surprisesIn returns them by machine.
func surprisesIn(ctx context.Context, tx state.Tx, record *state.Record, watcher *rehearsal.Watcher, names []string) (map[string][]rehearsal.Surprise, error) {
	if record.Rehearsal == nil || watcher.Check {
		return nil, nil
	}
	rehearsed := rollout.Rollout{Environment: record.Environment, NodeSet: record.NodeSet, Version: rollout.RehearsalVersion(record.Rehearsal.ID)}
	foreseen, err := tx.Effects(ctx, &rehearsed, names)
	if err != nil {
		return nil, err
	}
	surprises := map[string][]rehearsal.Surprise{}
	for _, look := range foreseen.Looks {
		if found := foreseen.Surprises(look, watcher.Of(look.Machine)); len(found) > 0 {
			surprises[look.Machine] = found
		}
	}
	return surprises, nil
}
