package rollouts

import (
	"context"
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
	var finished, removed []string
	for _, result := range results {
		switch {
		case result.State == rollout.StateUnreachable:
			outcomes = append(outcomes, state.Outcome{Name: result.Subject(), State: state.Unreachable, Message: result.Message})
		case result.State == rollout.StateFailed:
			outcomes = append(outcomes, state.Outcome{Name: result.Subject(), State: state.Failed, Message: result.Message})
		case result.State.Finished() && result.Action != rollout.Remove:
			finished = append(finished, result.Subject())
		case result.State.Finished():
			removed = append(removed, result.Name)
		}
	}
	if err := retire(ctx, tx, record.Environment, removed); err != nil {
		return err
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
	stored, err := tx.MachinesNamed(ctx, environment, names)
	if err != nil {
		return err
	}
	outcomes, named := make([]state.Outcome, len(hosts)), state.Named(stored)
	var current []*state.Machine
	for i, host := range hosts {
		outcomes[i] = state.Outcome{Name: host.Name, State: state.Ready, Applied: &snapshots[i]}
		if machine := named[host.Name]; machine != nil {
			delete(blobs, machine.Desired.Host)
			if !machine.Retiring() && machine.Desired.Fingerprint == snapshots[i].Fingerprint {
				current = append(current, machine)
			}
		}
	}
	// The rest are stored too, unless another release encoded the revision.
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return err
	}
	if err := tx.PutOutcomes(ctx, environment, outcomes); err != nil {
		return err
	}
	return freeSuperseded(ctx, tx, current)
}

// retire deletes the machines whose removal has succeeded, but for those that were added again meanwhile.
func retire(ctx context.Context, tx state.Tx, environment string, names []string) error {
	stored, err := tx.MachinesNamed(ctx, environment, names)
	if err != nil {
		return err
	}
	return machines.DeleteMachines(ctx, tx, slices.DeleteFunc(stored, func(machine *state.Machine) bool { return !machine.Retiring() })...)
}

// freeSuperseded frees the earlier addresses of machines that now have their current ones.
func freeSuperseded(ctx context.Context, tx state.Tx, current []*state.Machine) error {
	holders := make([]ipam.Holder, len(current))
	for i, machine := range current {
		holders[i] = machine.Holder()
	}
	if freed, err := tx.DeleteSuperseded(ctx, holders); err != nil || freed == 0 {
		return err
	}
	return tx.NextGenerationOf(ctx, state.SetsOf(current)...)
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
