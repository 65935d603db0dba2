package decisions

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Shipment is what a rollout changes on its machines.
type Shipment struct {
	plans.NodeSetPlan
	// Since is the last rollout before it that succeeded, or 0 if it has yet to begin. Each machine is compared with what it had.
	Since int `json:"since,omitempty"`
	// Superseded says that a retry would not ship what the node set now compiles to.
	Superseded bool `json:"superseded"`
	// Overtaken says that a later rollout rules out a retry.
	Overtaken bool `json:"-"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
}

// Shipment returns what a rollout changes, as that was decided.
func (s *Service) Shipment(ctx context.Context, set document.Key, version int) (Shipment, error) {
	return permit.View(ctx, s.config.Store, "read shipment", set, func(tx state.Tx) (shipment Shipment, err error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return shipment, err
		}
		if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
			return shipment, err
		}
		shipped, err := s.core().cargoOf(ctx, tx, record)
		if err != nil {
			return shipment, err
		}
		before, err := s.readBefore(ctx, tx, record)
		if err != nil {
			return shipment, err
		}
		shipment.Name, shipment.Environment, shipment.Playbook = set.Name, set.Environment, record.Frozen.Playbook
		if shipment.Machines, err = explainVisits(ctx, tx, &record.Rollout, before, shipped); err != nil {
			return shipment, err
		}
		shipment.Untouched = max(len(shipped.revision.Inventory.Hosts)-len(record.Machines), 0)
		if record.Decision != nil {
			shipment.Untouched = record.Decision.Untouched
		}
		last, err := tx.SuccessBefore(ctx, &record.Rollout)
		if err != nil {
			return shipment, err
		}
		if last != nil && (record.Begun() || !record.Phase.Active()) {
			shipment.Since = last.Version
		}
		if record.Retryable() {
			current, err := s.revisions.Saved(ctx, tx, set)
			if err != nil && !fault.Is(err, fault.NotFound) {
				return shipment, err
			}
			shipment.Superseded = current != nil && current.Digest() != shipped.revision.Digest()
			shipment.Overtaken = fault.Is(refuseIfOvertaken(ctx, tx, record), fault.Conflict)
		}
		return shipment, nil
	})
}

// cargoOf reads what a stored rollout ships. The record must have its machines.
func (c *Core) cargoOf(ctx context.Context, tx state.Tx, record *state.Record) (_ *cargo, err error) {
	load := &cargo{source: rollout.ShipsOwn, frozen: record.Frozen}
	load.revision, err = c.revisions.Read(ctx, tx, record.Frozen.Revision)
	if err != nil || len(record.Frozen.Live) == 0 {
		return load, err
	}
	load.source, load.live = rollout.ShipsLive, map[string]*cargo{}
	for _, visit := range record.Machines {
		own := &cargo{frozen: record.Frozen.Of(visit.Revision)}
		if own.revision, err = c.revisions.Read(ctx, tx, own.frozen.Revision); err != nil {
			return nil, err
		}
		load.live[visit.Name] = own
	}
	return load, nil
}
