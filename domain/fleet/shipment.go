package fleet

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Shipment is what a rollout changes on its machines.
type Shipment struct {
	NodeSetPlan
	// Since is the successful rollout that it is compared with. One that has yet
	// to start is compared with what its machines have now, and Since is 0.
	Since int
	// Superseded says that the node set no longer compiles to what the rollout ships.
	Superseded bool
}

// Shipment returns what a rollout changes.
func (s *Service) Shipment(ctx context.Context, set document.Key, version int) (Shipment, error) {
	return view(ctx, s, set, func(tx Tx) (shipment Shipment, err error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return shipment, err
		}
		if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
			return shipment, err
		}
		shipped, err := s.readRevision(ctx, tx, record.Frozen.Revision)
		if err != nil {
			return shipment, err
		}
		var before map[string]revision.Machine
		if record.StartedAt.IsZero() && record.Phase.Active() {
			before, err = appliedMachines(ctx, tx, set)
		} else {
			before, shipment.Since, err = s.lastShipped(ctx, tx, record)
		}
		if err != nil {
			return shipment, err
		}
		head, err := tx.NodeSet(ctx, set)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return shipment, err
		}
		shipment.NodeSetPlan, shipment.Superseded = planShipment(&record.Rollout, before, shipped), head.Revision != record.Frozen.Revision
		return shipment, nil
	})
}

// appliedMachines returns a set's machines as their last successful runs left them.
func appliedMachines(ctx context.Context, tx Tx, set document.Key) (map[string]revision.Machine, error) {
	machines, err := tx.MachinesOf(ctx, set)
	if err != nil {
		return nil, err
	}
	var applied []Snapshot
	for _, machine := range machines {
		if machine.Applied.Host != "" {
			applied = append(applied, machine.Applied)
		}
	}
	compiled, err := readSnapshots(ctx, tx, applied...)
	named := make(map[string]revision.Machine, len(compiled))
	for _, machine := range compiled {
		named[machine.Host.Name] = machine
	}
	return named, err
}

// lastShipped returns the machines and the version of the last rollout that succeeded before another.
func (s *Service) lastShipped(ctx context.Context, tx Tx, record *Record) (map[string]revision.Machine, int, error) {
	last, err := tx.LastRollout(ctx, record.Key(), record.Version, rollout.Succeeded)
	if last == nil {
		return nil, 0, err
	}
	earlier, err := s.readRevision(ctx, tx, last.Frozen.Revision)
	if err != nil {
		return nil, 0, err
	}
	return machinesIn(earlier), last.Version, nil
}

func machinesIn(compiled *revision.Revision) map[string]revision.Machine {
	machines := make(map[string]revision.Machine, len(compiled.Inventory.Hosts))
	for _, host := range compiled.Inventory.Hosts {
		machines[host.Name] = revision.Machine{Revision: compiled, Host: host}
	}
	return machines
}

func planShipment(r *rollout.Rollout, before map[string]revision.Machine, shipped *revision.Revision) NodeSetPlan {
	after := machinesIn(shipped)
	plan := NodeSetPlan{Name: r.NodeSet, Environment: r.Environment, Untouched: len(after)}
	for _, machine := range r.Machines {
		var changes []revision.Change
		old, was := before[machine.Name]
		if updated, is := after[machine.Name]; is {
			if plan.Untouched--; was {
				changes = revision.Diff(old, updated)
			}
		}
		plan.Machines = append(plan.Machines, newMachinePlan(machine.Name, machine.Action, changes...))
	}
	return plan
}
