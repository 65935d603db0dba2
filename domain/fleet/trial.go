package fleet

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// verify checks the batch that is on trial. If that passes, the batch soaks and is then checked again. Only then is it live.
func (w *worker) verify(ctx context.Context) error {
	trial := *w.record.Trial
	batch := onTrial(&w.record.Rollout)
	complaints, excuses := map[string]string{}, map[string]string{}
	isExcused := func(visit rollout.Machine) bool { return excuses[visit.Subject()] != "" }
	for _, check := range w.record.Policy.Checks {
		if err := w.config.Store.View(ctx, func(tx Tx) error { return w.excuse(ctx, tx, batch, excuses) }); err != nil {
			return err
		}
		if err := w.runCheck(ctx, check, w.shipped, namesOf(slices.DeleteFunc(slices.Clone(batch), isExcused)), complaints); err != nil {
			return err
		}
	}
	return w.write(ctx, func(ctx context.Context, tx Tx, record *Record) error {
		failed := slices.DeleteFunc(slices.Clone(batch), func(visit rollout.Machine) bool { return complaints[visit.Subject()] == "" })
		if err := w.excuse(ctx, tx, failed, excuses); err != nil { // which covers what happened during the last check
			return err
		}
		var healthy, sick, unchecked []rollout.Machine
		for _, visit := range batch {
			switch complaint := complaints[visit.Subject()]; {
			case isExcused(visit):
				visit.State, visit.Message = rollout.StateSkipped, "Its playbooks ran, but not its checks. "+excuses[visit.Subject()]
				unchecked = append(unchecked, visit)
			case complaint != "":
				visit.State, visit.Message = rollout.StateFailed, complaint
				sick = append(sick, visit)
			default:
				visit.State = rollout.StateDone
				healthy = append(healthy, visit)
			}
		}
		if err := markUnproven(ctx, tx, record, slices.Concat(sick, unchecked)); err != nil {
			return err
		}
		if err := tx.PutRolloutMachines(ctx, &record.Rollout, slices.Concat(unchecked, healthy)); err != nil {
			return err
		}
		// With no healthy machine, or with nothing to follow and nothing to check, a soak would prove nothing.
		matters := len(healthy) > 0 && (len(record.Policy.Checks) > 0 || w.record.Count(rollout.StatePending) > 0)
		if matters && trial.SoakUntil.IsZero() && record.Policy.Soak.Duration > 0 {
			record.Trial = &rollout.Trial{Batch: trial.Batch, SoakUntil: w.config.Now().Add(record.Policy.Soak.Duration)}
			return putResults(ctx, tx, record, sick, nil)
		}
		record.Trial = nil
		for i := range healthy {
			healthy[i].Passed = true
		}
		healthy, err := stillOurs(ctx, tx, record, healthy)
		if err != nil {
			return err
		}
		return putResults(ctx, tx, record, slices.Concat(sick, healthy), w.shipped)
	})
}

// onTrial returns the machines that a rollout's checks are for.
func onTrial(r *rollout.Rollout) []rollout.Machine {
	return slices.DeleteFunc(slices.Clone(r.Machines), func(visit rollout.Machine) bool { return !r.OnTrial(visit) })
}

// excuse adds the reason for each machine that the rollout must leave alone by now.
func (w *worker) excuse(ctx context.Context, tx Tx, visits []rollout.Machine, excuses map[string]string) error {
	stored, err := tx.MachinesNamed(ctx, w.set.Environment, namesOf(visits))
	machines := byName(stored)
	for _, visit := range visits {
		if reason := w.reasonToSkip(visit, machines[visit.Subject()]); reason != "" {
			excuses[visit.Subject()] = reason
		}
	}
	return err
}

// markUnproven puts machines out of date, unless a job was all that ran on them.
func markUnproven(ctx context.Context, tx Tx, record *Record, visits []rollout.Machine) error {
	visits, err := stillOurs(ctx, tx, record, visits)
	if err != nil || record.Job != nil {
		return err
	}
	return tx.SetFingerprints(ctx, record.Environment, namesOf(visits), unknownFingerprint)
}

// stillOurs leaves out the machines that are another node set's by now.
func stillOurs(ctx context.Context, tx Tx, record *Record, visits []rollout.Machine) ([]rollout.Machine, error) {
	stored, err := tx.MachinesNamed(ctx, record.Environment, namesOf(visits))
	machines := byName(stored)
	return slices.DeleteFunc(slices.Clone(visits), func(visit rollout.Machine) bool {
		machine := machines[visit.Subject()]
		return machine == nil || machine.NodeSet != record.NodeSet
	}), err
}

// checkedElsewhere reports whether another node set may still be running a check's playbook on one of the machines.
func (w *worker) checkedElsewhere(ctx context.Context, tx Tx, machines map[string]*Machine) (bool, error) {
	active, err := tx.ActiveRollouts(ctx)
	for _, other := range active {
		if other.Environment != w.set.Environment || other.NodeSet == w.set.Name || other.Trial == nil || !other.Claim.held() ||
			!slices.ContainsFunc(other.Policy.Checks, func(check document.Check) bool { return check.Playbook != "" }) {
			continue
		}
		if err := tx.LoadMachines(ctx, &other.Rollout); err != nil {
			return false, err
		}
		if slices.ContainsFunc(onTrial(&other.Rollout), func(visit rollout.Machine) bool { return machines[visit.Subject()] != nil }) {
			return true, nil
		}
	}
	return false, err
}
