package fleet

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Shipment is what a rollout changes on its machines.
type Shipment struct {
	NodeSetPlan
	// Since is the successful rollout that it is compared with. One that has yet
	// to start is compared with what its machines have now, and Since is 0.
	Since int `json:"since,omitempty"`
	// Superseded says that a retry would not ship what the node set now compiles to.
	Superseded bool `json:"superseded"`
	// Overtaken says that a later rollout rules out a retry.
	Overtaken bool `json:"-"`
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
		earlier, since, err := s.lastShipped(ctx, tx, record)
		if err != nil {
			return shipment, err
		}
		before := machinesIn(earlier)
		if record.StartedAt.IsZero() && record.Phase.Active() {
			if before, err = appliedMachines(ctx, tx, set); err != nil {
				return shipment, err
			}
			since = 0
		}
		shipment = Shipment{NodeSetPlan: planShipment(&record.Rollout, before, shipped), Since: since}
		explainReplacements(shipment.Machines, earlier.Pool, shipped.Pool)
		if record.Retryable() {
			current, err := s.currentRevision(ctx, tx, set)
			if err != nil && !fault.Is(err, fault.NotFound) {
				return shipment, err
			}
			shipment.Superseded = current != nil && current.Digest() != shipped.Digest()
			shipment.Overtaken = fault.Is(refuseIfOvertaken(ctx, tx, record), fault.Conflict)
		}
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

// lastShipped returns the revision and the version of the last rollout that
// succeeded before another. If there is none, the revision is empty.
func (s *Service) lastShipped(ctx context.Context, tx Tx, record *Record) (*revision.Revision, int, error) {
	last, err := tx.SuccessBefore(ctx, &record.Rollout)
	if last == nil {
		return &revision.Revision{Inventory: &inventory.Set{}}, 0, err
	}
	earlier, err := s.readRevision(ctx, tx, last.Frozen.Revision)
	return earlier, last.Version, err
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
	plan := NodeSetPlan{Name: r.NodeSet, Environment: r.Environment, Machines: []MachinePlan{}, Untouched: len(after)}
	for _, machine := range r.Machines {
		var changes []revision.Change
		old, was := before[machine.Name]
		if updated, is := after[machine.Name]; is {
			if plan.Untouched--; was {
				changes = revision.Diff(old, updated)
			}
		}
		planned := newMachinePlan(machine.Name, machine.Action, changes...)
		planned.Zone, planned.Successor = machine.Zone, machine.Successor
		plan.Machines = append(plan.Machines, planned)
	}
	return plan
}

// explainReplacements gives each machine that is replaced the difference in its zone's class.
func explainReplacements(machines []MachinePlan, before, after *machineclass.Pool) {
	if before == nil || after == nil {
		return
	}
	for i, machine := range machines {
		if old := before.In(machine.Zone); old != nil && machine.Action == rollout.Replace {
			machines[i].Changes = append(machines[i].Changes, after.Outdated(&old.Class)...)
		}
	}
}
