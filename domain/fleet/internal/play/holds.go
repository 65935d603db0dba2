package play

import (
	"context"
	"strconv"

	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// addHolds tells a run of every held machine of the environment, since a playbook can delegate to any address.
func (p *Player) addHolds(ctx context.Context, tx state.Tx, s *series, run *rollout.Run) error {
	search := state.Search{Environment: p.set.Environment, Conditions: []state.Condition{state.IsHeld}, Order: state.ByName}
	for page := (paging.Request{}); ; {
		found, err := tx.SearchMachines(ctx, search, page)
		if err != nil {
			return err
		}
		for _, machine := range found.Items {
			if s.machines[machine.Name] != nil {
				s.machines[machine.Name], s.stale[machine.Name] = machine, true // until it is released
			}
			held, err := s.describeHeld(ctx, tx, machine)
			if err != nil {
				return err
			}
			run.Held = append(run.Held, held)
		}
		if found.Next == nil {
			return nil
		}
		page.Cursor = *found.Next
	}
}

func (st *stage) describeHeld(ctx context.Context, tx state.Tx, machine *state.Machine) (rollout.Held, error) {
	held := rollout.Held{Name: machine.Name, Reason: machine.Hold.String(), Addresses: []string{machine.Name, machine.Address}, Port: "22"}
	for _, lease := range machine.Addresses {
		held.Addresses = append(held.Addresses, lease.IP.String())
	}
	for name, other := range st.machines {
		if other.Hold == nil && other.Address == machine.Address {
			held.Neighbours = append(held.Neighbours, name)
		}
	}
	snapshots, err := revisions.ReadSnapshots(ctx, tx, machine.Desired)
	if err != nil {
		return held, err
	}
	vars := snapshots[0].Inventory.Vars(snapshots[0].Host)
	for _, name := range []string{"ansible_port", "ansible_ssh_port"} {
		if port, found := inventory.Find(vars, name); found {
			held.Port = port.Value.Text()
		}
	}
	if _, err := strconv.Atoi(held.Port); err != nil {
		held.Port = "" // a template or a secret
	}
	return held, nil
}
