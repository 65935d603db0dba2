package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Shipment is what a rollout changes on its machines.
type Shipment struct {
	NodeSetPlan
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
	return view(ctx, s, set, func(tx Tx) (shipment Shipment, err error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return shipment, err
		}
		if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
			return shipment, err
		}
		shipped, err := s.cargoOf(ctx, tx, record)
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
			current, err := s.currentRevision(ctx, tx, set)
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
func (s *Service) cargoOf(ctx context.Context, tx Tx, record *Record) (_ *cargo, err error) {
	c := &cargo{source: rollout.ShipsOwn, frozen: record.Frozen}
	if c.revision, err = s.readRevision(ctx, tx, record.Frozen.Revision); err != nil || len(record.Frozen.Live) == 0 {
		return c, err
	}
	c.source, c.live = rollout.ShipsLive, map[string]*cargo{}
	for _, visit := range record.Machines {
		own := &cargo{frozen: record.Frozen.of(visit.Revision)}
		if own.revision, err = s.readRevision(ctx, tx, own.frozen.Revision); err != nil {
			return nil, err
		}
		c.live[visit.Name] = own
	}
	return c, nil
}

// prior is what a machine had when a rollout was decided. It is stored as JSON.
type prior struct {
	Snapshot
	// Attempted is what a later run brought it, if that did not pass.
	Attempted Snapshot `json:",omitzero"`
}

func encodeBefore(before map[string]prior, blobs blob.Batch) (string, error) {
	encoded, err := json.Marshal(before)
	return string(blobs.Put(encoded)), err
}

// readBefore returns what a rollout's machines had when it was decided.
func (s *Service) readBefore(ctx context.Context, tx Tx, record *Record) (before map[string]prior, err error) {
	if record.Before == "" {
		return s.recallBefore(ctx, tx, record)
	}
	encoded, err := blob.Read(ctx, tx, blob.Hash(record.Before))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &before)
	return before, err
}

// recallBefore is readBefore for a rollout of the first release: it finds the last one that each machine finished.
func (s *Service) recallBefore(ctx context.Context, tx Tx, record *Record) (map[string]prior, error) {
	before, wanted := map[string]prior{}, map[string]bool{}
	for _, visit := range record.Machines {
		if visit.Action == rollout.Reconfigure || visit.Action == rollout.Replace {
			wanted[visit.Name] = true
		}
	}
	finished, err := s.lastGiven(ctx, tx, record.Key(), record.Version, wanted, func(visit rollout.Machine) bool { return visit.State == rollout.StateDone })
	for name, snapshot := range finished {
		before[name] = prior{Snapshot: snapshot}
	}
	return before, err
}

// lastGiven returns what the wanted machines got in the last rollout, below a version, in which their part counts. It uses wanted up.
func (s *Service) lastGiven(
	ctx context.Context, tx Tx, set document.Key, below int, wanted map[string]bool, counts func(rollout.Machine) bool,
) (map[string]Snapshot, error) {
	given := map[string]Snapshot{}
	for len(wanted) > 0 {
		earlier, err := tx.LastRollout(ctx, set, below)
		if earlier == nil {
			return given, err
		}
		below = earlier.Version
		if err := tx.LoadMachines(ctx, &earlier.Rollout); err != nil {
			return nil, err
		}
		names := map[string][]string{} // by revision
		for _, visit := range earlier.Machines {
			if wanted[visit.Subject()] && counts(visit) {
				names[visit.Revision] = append(names[visit.Revision], visit.Subject())
				delete(wanted, visit.Subject())
			}
		}
		for revision, names := range names {
			shipped, err := s.readRevision(ctx, tx, earlier.Frozen.of(revision).Revision)
			if err != nil {
				return nil, err
			}
			hosts := hostsNamed(shipped.Inventory, names)
			_, snapshots, err := encodeHosts(shipped, hosts, blob.Batch{})
			if err != nil {
				return nil, err
			}
			for i, host := range hosts {
				given[host.Name] = snapshots[i]
			}
		}
	}
	return given, nil
}

// explainVisits gives each of a rollout's machines its change from what it had: from what last passed
// on it or, if that is what it is going back to, from what a run that did not pass has left there.
func explainVisits(ctx context.Context, tx Tx, r *rollout.Rollout, before map[string]prior, shipped *cargo) ([]MachinePlan, error) {
	var snapshots []Snapshot
	for _, was := range before {
		snapshots = append(snapshots, was.Snapshot, cmp.Or(was.Attempted, was.Snapshot))
	}
	snapshots = slices.Compact(snapshots)
	stored, err := readSnapshots(ctx, tx, snapshots...)
	if err != nil {
		return nil, err
	}
	had := make(map[Snapshot]revision.Machine, len(snapshots))
	for i, snapshot := range snapshots {
		had[snapshot] = stored[i]
	}
	gets := map[*revision.Revision]map[string]revision.Machine{}
	plans := make([]MachinePlan, len(r.Machines))
	for i, visit := range r.Machines {
		var changes []revision.Change
		was, own := before[visit.Name], shipped.of(visit.Name)
		for _, old := range []revision.Machine{had[was.Snapshot], had[was.Attempted]} {
			if len(changes) > 0 || old.Host == nil || own == nil || visit.Action == rollout.Remove {
				break
			}
			if gets[own.revision] == nil {
				gets[own.revision] = machinesIn(own.revision)
			}
			changes = changesOf(visit, old, gets[own.revision][visit.Name], own.revision)
		}
		plans[i] = planOfVisit(visit, changes)
		if was.Fingerprint == unknownFingerprint {
			plans[i].Reasons = append(plans[i].Reasons, "unfinished run")
		}
		if r.Kind() == rollout.KindCorrection {
			plans[i].Reasons = append(plans[i].Reasons, "drift")
		}
	}
	return plans, nil
}

// changesOf compares a pool's VMs as stand-ins, since a revision need not list them.
func changesOf(visit rollout.Machine, old, updated revision.Machine, shipped *revision.Revision) []revision.Change {
	if shipped.Pool == nil || old.Pool == nil {
		if updated.Host == nil {
			return nil
		}
		return revision.Diff(old, updated)
	}
	zone := cmp.Or(visit.Zone, shipped.Pool.Deployments[0].Zone)
	if old.Pool.In(zone) == nil || shipped.Pool.In(zone) == nil {
		return []revision.Change{{Field: "pool.zones", After: zone}}
	}
	changes := revision.Diff(old.StandIn(zone), shipped.StandIn(zone))
	if visit.Action == rollout.Replace {
		changes = append(shipped.Pool.Outdated(&old.Pool.In(zone).Class), changes...)
	}
	return changes
}

func planOfVisit(visit rollout.Machine, changes []revision.Change) MachinePlan {
	plan := newMachinePlan(visit.Name, visit.Action, changes...)
	plan.Zone, plan.Successor = visit.Zone, visit.Successor
	if visit.State == rollout.StateSkipped {
		plan.Skipped = visit.Message
	} else {
		plan.DataDisks, plan.LostDisks = visit.DataDisks, visit.LostDisks
	}
	if reason := map[pool.Motive]string{
		pool.ForZones: "pool.zones", pool.ForIdentity: "pool.identity", pool.ForReplicas: "pool.replicas",
		pool.ForRepair: "repair", pool.ForRequest: "requested", pool.ForUnfinished: "unfinished rollout",
	}[pool.Motive(visit.Motive)]; reason != "" {
		plan.Reasons = appendNew(plan.Reasons, reason)
	}
	return plan
}

func machinesIn(compiled *revision.Revision) map[string]revision.Machine {
	machines := make(map[string]revision.Machine, len(compiled.Inventory.Hosts))
	for _, host := range compiled.Inventory.Hosts {
		machines[host.Name] = revision.Machine{Revision: compiled, Host: host}
	}
	return machines
}
