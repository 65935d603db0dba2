package machines

import (
	"context"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// MachineVars returns a machine's variables by name, masked, with their sources and what they hide.
func (s *Service) MachineVars(ctx context.Context, environment, name string) ([]inventory.Explained, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) ([]inventory.Explained, error) {
		return explainVars(ctx, tx, machine)
	})
}

func explainVars(ctx context.Context, tx state.Tx, machine *state.Machine) ([]inventory.Explained, error) {
	compiled, err := revisions.ReadSnapshots(ctx, tx, machine.Desired)
	if err != nil {
		return nil, err
	}
	return compiled[0].Inventory.Explain(compiled[0].Host), nil
}

// RevealMachineVars is MachineVars with secret values. It is for admins, and is audited.
func (s *Service) RevealMachineVars(ctx context.Context, environment, name string) ([]inventory.Explained, error) {
	machine, err := s.Machine(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	inv, err := s.Inventory(ctx, InventoryQuery{Environment: environment, NodeSet: machine.NodeSet, Reveal: true})
	if err != nil {
		return nil, err
	}
	reveal := func(variable *inventory.Var) {
		if variable.Secret == nil {
			return
		}
		if text, found := inv.Reveal(inv.Sets[0], *variable); found {
			variable.Value = value.String(text)
		}
	}
	vars, err := permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, now *state.Machine) ([]inventory.Explained, error) {
		if now.NodeSet != machine.NodeSet { // on which the right to reveal was checked
			return nil, fault.New(fault.Conflict, "%s has just moved to %s; ask again.", name, now.Set())
		}
		return explainVars(ctx, tx, now)
	})
	for i := range vars {
		reveal(&vars[i].Var)
		for j := range vars[i].Shadowed {
			reveal(&vars[i].Shadowed[j])
		}
	}
	return vars, err
}
