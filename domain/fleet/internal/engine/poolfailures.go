package engine

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// failures says for the members on which a step went wrong how it did.
type failures map[string]rollout.Machine

func (f failures) add(name string, state rollout.State, message string) {
	f[name] = rollout.Machine{State: state, Message: message}
}

// spared returns the names on which nothing went wrong.
func (f failures) spared(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, failed := f[name]
		return failed
	})
}

// settle fails the moves of the members that failed. If one belongs to no move, it stood in the way of all.
func (b *poolBatch) settle(ctx context.Context, tx state.Tx, record *state.Record, failed failures) error {
	var results []rollout.Machine
	var outcomes []state.Outcome
	var unreachable []string
	for name, failure := range failed {
		b.halted = true
		if failure.State == rollout.StateUnreachable {
			unreachable = append(unreachable, name)
		}
		b.log.add(rollout.Line{At: b.config.Now(), Machine: name, Task: "result", Status: rollout.StatusFailed, Text: failure.Message})
		outcomes = append(outcomes, state.Outcome{Name: name, State: state.MachineState(failure.State), Message: failure.Message})
		i := slices.IndexFunc(b.visits, func(visit rollout.Machine) bool { return visit.Name == name || visit.Successor == name })
		if i < 0 {
			failWith(record, fmt.Sprintf("%s is left from an earlier attempt, and cannot be removed: %s", name, failure.Message))
			continue
		}
		visit := b.visits[i]
		visit.State, visit.Message, visit.FinishedAt = failure.State, failure.Message, b.config.Now()
		if name != visit.Name {
			visit.Message = name + ": " + visit.Message
		}
		results = append(results, visit)
		b.visits = slices.Delete(b.visits, i, i+1)
	}
	if record.Ending != "" {
		b.visits = nil
	}
	if err := tx.PutOutcomes(ctx, b.set.Environment, outcomes); err != nil {
		return err
	}
	if err := tx.SetReachable(ctx, b.set.Environment, unreachable, false); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, results)
}
