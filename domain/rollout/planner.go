package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
)

// AssignBatches numbers the batches from 1, keeping the machines' order. The
// canary goes first. Removals run another playbook, so they come last, in
// batches of their own. A batch has one revision. A machine that is skipped from the start is in none.
func AssignBatches(machines []Machine, policy document.Policy) []Machine {
	var skipped, staying, leaving []Machine
	for _, machine := range machines {
		switch {
		case machine.State == StateSkipped:
			skipped = append(skipped, machine)
		case machine.Action == Remove:
			leaving = append(leaving, machine)
		default:
			staying = append(staying, machine)
		}
	}
	slices.SortStableFunc(staying, func(a, b Machine) int { return cmp.Compare(a.Revision, b.Revision) })
	total := len(staying) + len(leaving)
	size := total
	if policy.BatchSize != nil {
		size = policy.BatchSize.Of(total)
	}
	canaries := min(policy.Canary.OfRoundedUp(total), len(staying))
	number := 0
	assign := func(group []Machine, size int, canary bool) {
		room := 0
		for i := range group {
			if room == 0 || group[i].Revision != group[i-1].Revision {
				number, room = number+1, max(size, 1)
			}
			group[i].Batch, group[i].Canary = number, canary
			room--
		}
	}
	assign(staying[:canaries], canaries, true)
	assign(staying[canaries:], size, false)
	assign(leaving, size, false)
	return slices.Concat(skipped, staying, leaving)
}

// Step is what to do next. At most one of its fields besides Reason is set.
type Step struct {
	// Batch is machines to run playbooks on.
	Batch []Machine
	// Verify says to check the batch that is on trial.
	Verify bool
	Wait   *Wait
	// End is the phase to end in.
	End    Phase
	Reason string
}

// NextBatch decides which listed machines run next, or how the rollout ends. It knows of no guard: see Guard.
func NextBatch(r *Rollout) Step {
	// A machine is running here only if a worker died during its batch.
	if interrupted := firstBatch(r, StateRunning); len(interrupted) > 0 {
		return Step{Batch: interrupted, Reason: fmt.Sprintf("Batch %d was interrupted, so it runs again.", interrupted[0].Batch)}
	}
	if i := slices.IndexFunc(r.Machines, func(machine Machine) bool { return machine.Canary && machine.State.Failure() }); i >= 0 {
		return Step{End: Failed, Reason: fmt.Sprintf("The canary %s failed, so no other machine was touched.", r.Machines[i].Name)}
	}
	failures, budget := r.Count(StateFailed, StateUnreachable), r.Policy.MaxFailures.Of(len(r.Machines))
	if failures > budget {
		return Step{End: Failed, Reason: fmt.Sprintf("%s failed, and maxFailures allows %d.", english.Plural(failures, "machine", ""), budget)}
	}
	if batch := firstBatch(r, StatePending); len(batch) > 0 {
		if canaries := newCanaries(r, batch); len(canaries) > 0 {
			return Step{Batch: canaries, Reason: fmt.Sprintf("The canary was skipped, so %s takes its place.", canaries[0].Name)}
		}
		last := r.Machines[len(r.Machines)-1].Batch
		return Step{Batch: batch, Reason: fmt.Sprintf("Batch %d of %d has %s.", batch[0].Batch, last, english.Plural(len(batch), "machine", ""))}
	}
	return verdict(r, budget)
}

// newCanaries moves the first of a batch into that of the canaries, if all of those were skipped and so proved nothing.
func newCanaries(r *Rollout, batch []Machine) []Machine {
	first := slices.IndexFunc(r.Machines, func(machine Machine) bool { return machine.Canary })
	if first < 0 || batch[0].Action == Remove ||
		slices.ContainsFunc(r.Machines, func(machine Machine) bool { return machine.Canary && machine.State != StateSkipped }) {
		return nil
	}
	canaries := batch[:min(len(batch), r.Policy.Canary.OfRoundedUp(len(r.Machines)))]
	for i := range canaries {
		canaries[i].Batch, canaries[i].Canary = r.Machines[first].Batch, true
	}
	return canaries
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
