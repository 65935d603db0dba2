package rollout

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
)

// AssignBatches numbers the batches from 1, keeping the machines' order.
// Removals run another playbook, so they come last, in batches of their own.
func AssignBatches(machines []Machine, policy document.Policy) []Machine {
	isRemoval := func(machine Machine) bool { return machine.Action == Remove }
	staying := slices.DeleteFunc(slices.Clone(machines), isRemoval)
	leaving := slices.DeleteFunc(slices.Clone(machines), func(machine Machine) bool { return !isRemoval(machine) })
	size := len(machines)
	if policy.BatchSize != nil {
		size = policy.BatchSize.Of(len(machines))
	}
	number := 0
	for _, group := range [][]Machine{staying, leaving} {
		for batch := range slices.Chunk(group, max(size, 1)) {
			number++
			for i := range batch {
				batch[i].Batch = number
			}
		}
	}
	return append(staying, leaving...)
}

// Step is what to do next: run Batch or, if that is empty, end in Phase.
type Step struct {
	Batch  []Machine
	Phase  Phase
	Reason string
}

// Next decides the next step of a rollout that is under way.
func Next(r *Rollout) Step {
	if r.Ending != "" {
		return Step{Phase: r.Ending, Reason: r.Reason}
	}
	// A machine is running here only if a worker died during its batch.
	if interrupted := firstBatch(r, StateRunning); len(interrupted) > 0 {
		return Step{Batch: interrupted, Reason: fmt.Sprintf("Batch %d was interrupted, so it runs again.", interrupted[0].Batch)}
	}
	failures, budget := r.Count(StateFailed, StateUnreachable), r.Policy.MaxFailures.Of(len(r.Machines))
	failed := english.Plural(failures, "machine", "") + " failed"
	if failures > budget {
		return Step{Phase: Failed, Reason: fmt.Sprintf("%s, and maxFailures allows %d.", failed, budget)}
	}
	if batch := firstBatch(r, StatePending); len(batch) > 0 {
		last := r.Machines[len(r.Machines)-1].Batch
		return Step{Batch: batch, Reason: fmt.Sprintf("Batch %d of %d has %s.", batch[0].Batch, last, english.Plural(len(batch), "machine", ""))}
	}
	switch {
	case len(r.Machines) == 0:
		return Step{Phase: Succeeded, Reason: "Every machine was up to date already."}
	case failures == len(r.Machines):
		return Step{Phase: Failed, Reason: "Every machine failed."}
	case failures > 0:
		return Step{Phase: Succeeded, Reason: fmt.Sprintf("%s, which is within the %d that maxFailures allows.", failed, budget)}
	case r.Count(StateSkipped) > 0:
		return Step{Phase: Succeeded, Reason: fmt.Sprintf("%d done and %d skipped.", r.Count(StateDone), r.Count(StateSkipped))}
	default:
		return Step{Phase: Succeeded, Reason: "Every machine is done."}
	}
}

// firstBatch returns the machines in a state, from the earliest batch that has any.
func firstBatch(r *Rollout, state State) []Machine {
	var batch []Machine
	for _, machine := range r.Machines {
		if machine.State == state && (batch == nil || machine.Batch == batch[0].Batch) {
			batch = append(batch, machine)
		}
	}
	return batch
}
