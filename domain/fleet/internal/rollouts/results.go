package rollouts

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// PutResults saves what became of machines, in the rollout and, unless that is a
// job, on the machines. shipped may be nil if none of them succeeded.
func PutResults(ctx context.Context, tx state.Tx, record *state.Record, results []rollout.Machine, shipped *revision.Revision) error {
	if err := tx.PutRolloutMachines(ctx, &record.Rollout, results); err != nil || record.Job != nil {
		return err
	}
	var outcomes []state.Outcome
	var finished []string
	for _, result := range results {
		switch {
		case result.State == rollout.StateUnreachable:
			outcomes = append(outcomes, state.Outcome{Name: result.Subject(), State: state.Unreachable, Message: result.Message})
		case result.State == rollout.StateFailed:
			outcomes = append(outcomes, state.Outcome{Name: result.Subject(), State: state.Failed, Message: result.Message})
		case result.State.Finished() && result.Action != rollout.Remove:
			finished = append(finished, result.Subject())
		case result.State.Finished():
			if err := retire(ctx, tx, record.Environment, result.Name); err != nil {
				return err
			}
		}
	}
	if err := tx.PutOutcomes(ctx, record.Environment, outcomes); err != nil || len(finished) == 0 {
		return err
	}
	return PutApplied(ctx, tx, shipped, finished)
}

// PutApplied records that machines have the configuration that a revision gives them.
func PutApplied(ctx context.Context, tx state.Tx, shipped *revision.Revision, names []string) error {
	hosts, blobs, environment := revisions.HostsNamed(shipped.Inventory, names), blob.Batch{}, shipped.Key().Environment
	_, snapshots, err := revisions.EncodeHosts(shipped, hosts, blobs)
	if err != nil {
		return err
	}
	outcomes := make([]state.Outcome, len(hosts))
	for i, host := range hosts {
		outcomes[i] = state.Outcome{Name: host.Name, State: state.Ready, Applied: &snapshots[i]}
	}
	// These are stored already, unless another release encoded the revision.
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return err
	}
	if err := tx.PutOutcomes(ctx, environment, outcomes); err != nil {
		return err
	}
	return freeSuperseded(ctx, tx, environment, names)
}

// retire deletes a machine whose removal has succeeded, unless it was added again meanwhile.
func retire(ctx context.Context, tx state.Tx, environment, name string) error {
	machine, err := tx.Machine(ctx, environment, name)
	if err != nil || !machine.Retiring() {
		return err
	}
	return machines.DeleteMachine(ctx, tx, machine)
}

// freeSuperseded frees the earlier addresses of those machines that now have their current ones.
func freeSuperseded(ctx context.Context, tx state.Tx, environment string, names []string) error {
	machines, err := tx.MachinesNamed(ctx, environment, names)
	if err != nil {
		return err
	}
	var holders []ipam.Holder
	sets := map[state.Subject]bool{}
	for _, machine := range machines {
		if machine.UpToDate {
			holders = append(holders, machine.Holder())
			sets[state.Itself(machine.Set())] = true
		}
	}
	if freed, err := tx.DeleteSuperseded(ctx, holders); err != nil || freed == 0 {
		return err
	}
	return tx.NextGeneration(ctx, slices.Collect(maps.Keys(sets))...)
}

// MarkUnproven puts machines out of date, unless a job was all that ran on them.
func MarkUnproven(ctx context.Context, tx state.Tx, record *state.Record, visits []rollout.Machine) error {
	visits, err := StillOurs(ctx, tx, record, visits)
	if err != nil || record.Job != nil {
		return err
	}
	return tx.SetFingerprints(ctx, record.Environment, state.NamesOf(visits), state.UnknownFingerprint)
}

// StillOurs leaves out the machines that are another node set's by now.
func StillOurs(ctx context.Context, tx state.Tx, record *state.Record, visits []rollout.Machine) ([]rollout.Machine, error) {
	stored, err := tx.MachinesNamed(ctx, record.Environment, state.NamesOf(visits))
	machines := state.Named(stored)
	return slices.DeleteFunc(slices.Clone(visits), func(visit rollout.Machine) bool {
		machine := machines[visit.Subject()]
		return machine == nil || machine.NodeSet != record.NodeSet
	}), err
}
