package machines

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// updateMachine runs an audited write for someone who may change the machine's node set.
func (s *Service) updateMachine(ctx context.Context, environment, name, action string, write func(state.Tx, *state.Machine) error) (err error) {
	defer permit.Doing(&err, action+" "+name, permit.Anywhere)
	if err := permit.MayRead(ctx, permit.Anywhere); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		machine, err := tx.Machine(ctx, permit.InEnvironment(environment).Environment, name)
		if err != nil {
			return err
		}
		// The right is checked here, since the machine may have moved to another node set a moment ago.
		if err := cmp.Or(permit.MayRead(ctx, machine.Set()), permit.MayChange(ctx, machine.Set())); err != nil {
			return err
		}
		if err := write(tx, machine); err != nil {
			return err
		}
		return access.Record(ctx, tx, action, name, machine.Set().String())
	})
}

// Machine returns one machine.
func (s *Service) Machine(ctx context.Context, environment, name string) (*state.Machine, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(_ state.Tx, machine *state.Machine) (*state.Machine, error) { return machine, nil })
}

// MachineHistory returns a machine's part in its latest rollouts, in whichever node set, newest first.
// That of a pool's machine begins with the rollout that built its VM.
func (s *Service) MachineHistory(ctx context.Context, environment, name string) ([]state.Visit, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) ([]state.Visit, error) {
		return historyOf(ctx, tx, machine)
	})
}

// ForgetMachine deletes a retiring machine and frees its addresses, without running anything on it.
func (s *Service) ForgetMachine(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "forget machine", func(tx state.Tx, machine *state.Machine) error {
		if !machine.Retiring() {
			return fault.New(fault.Conflict, "%s is a member of %s; remove it there first.", name, machine.Set())
		}
		running, err := tx.RunningMachines(ctx, machine.Environment)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(running, func(visit state.Visit) bool { return visit.Name == name }) {
			return fault.New(fault.Conflict, "A rollout is running on %s; wait for it to end, or cancel it.", name)
		}
		return DeleteMachines(ctx, tx, machine)
	})
}

// DeleteMachines deletes machines of one environment with their leases, which makes drafts of their node sets start again.
func DeleteMachines(ctx context.Context, tx state.Tx, machines ...*state.Machine) error {
	if len(machines) == 0 {
		return nil
	}
	names := make([]string, len(machines))
	for i, machine := range machines {
		names[i] = machine.Name
	}
	if err := tx.DeleteMachines(ctx, machines[0].Environment, names); err != nil {
		return err
	}
	return tx.NextGenerationOf(ctx, state.SetsOf(machines)...)
}

// MachineFacts returns a machine's facts.
func (s *Service) MachineFacts(ctx context.Context, environment, name string) (state.Facts, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) (state.Facts, error) {
		return tx.Facts(ctx, machine.Environment, name)
	})
}
