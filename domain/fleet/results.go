package fleet

import (
	"context"
	"errors"

	"rollcall/domain/blob"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// putResults saves what became of machines, in the rollout and, unless that is a
// job, on the machines. shipped may be nil if none of them succeeded.
func putResults(ctx context.Context, tx Tx, record *Record, results []rollout.Machine, shipped *revision.Revision) error {
	if err := tx.PutRolloutMachines(ctx, &record.Rollout, results); err != nil || record.Job != nil {
		return err
	}
	var outcomes []Outcome
	var finished []string
	for _, result := range results {
		switch {
		case result.State == rollout.StateUnreachable:
			outcomes = append(outcomes, Outcome{Name: result.Subject(), State: Unreachable, Message: result.Message})
		case result.State == rollout.StateFailed:
			outcomes = append(outcomes, Outcome{Name: result.Subject(), State: Failed, Message: result.Message})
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
	return putApplied(ctx, tx, shipped, finished)
}

// putApplied records that machines have the configuration that a revision gives them.
func putApplied(ctx context.Context, tx Tx, shipped *revision.Revision, names []string) error {
	hosts, blobs, environment := hostsNamed(shipped.Inventory, names), blob.Batch{}, shipped.Key().Environment
	_, snapshots, err := encodeHosts(shipped, hosts, blobs)
	if err != nil {
		return err
	}
	outcomes := make([]Outcome, len(hosts))
	for i, host := range hosts {
		outcomes[i] = Outcome{Name: host.Name, State: Ready, Applied: &snapshots[i]}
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
func retire(ctx context.Context, tx Tx, environment, name string) error {
	machine, err := tx.Machine(ctx, environment, name)
	if err != nil || !machine.Retiring() {
		return err
	}
	return deleteMachine(ctx, tx, environment, name)
}

// freeSuperseded frees the earlier addresses of those machines that now have their current ones.
func freeSuperseded(ctx context.Context, tx Tx, environment string, names []string) error {
	machines, err := tx.MachinesNamed(ctx, environment, names)
	if err != nil {
		return err
	}
	var holders []ipam.Holder
	for _, machine := range machines {
		if machine.UpToDate {
			holders = append(holders, machine.holder())
		}
	}
	if freed, err := tx.DeleteSuperseded(ctx, holders); err != nil || freed == 0 {
		return err
	}
	return tx.NextGeneration(ctx)
}

// noteFindings records which machines answered and, after a dry run of what they have, which have drifted. It marks the results too.
func noteFindings(ctx context.Context, tx Tx, record *Record, results []rollout.Machine, tally *rollout.Tally, shipped *revision.Revision) error {
	stored, err := tx.MachinesNamed(ctx, record.Environment, namesOf(results))
	if err != nil {
		return err
	}
	machines, hosts := byName(stored), hostsByName(shipped.Inventory)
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
