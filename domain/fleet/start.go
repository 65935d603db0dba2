package fleet

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Selection is the machines that a rollout runs. By default, those that are out of date.
type Selection struct {
	All   bool
	Limit []string
	// triggered says that nobody asked for the rollout.
	triggered bool

	// keeps, if set, picks from a pool's moves, and leaves every other machine alone.
	keeps func(pool.Move) bool
	// condemned are the VMs to replace although their class is current, by ID.
	condemned map[string]pool.Motive
	// touched, if set, is all that an automatic rollback has to restore. It has no
	// canary, so it must not bring other machines what they have never had.
	touched map[string]bool
}

// spares reports whether a machine is left alone even if it is out of date.
func (s Selection) spares(machine *Machine) bool {
	return s.touched != nil && !s.touched[machine.Name] && machine.Applied.Fingerprint != unknownFingerprint
}

// start is how every rollout and job begins. The record has its message, its
// causes and what it ships; start fills in the rest, and saves it.
func (s *Service) start(ctx context.Context, tx Tx, set document.Key, record *Record, selection Selection) error {
	if err := refuseIfPaused(ctx, tx, set, record); err != nil {
		return err
	}
	shipped, err := s.readRevision(ctx, tx, record.Frozen.Revision)
	if err != nil {
		return err
	}
	current, err := s.currentRevision(ctx, tx, set)
	if err != nil {
		return err
	}
	if record.Author == "" {
		record.Author = access.ActorOf(ctx).Name
	}
	record.Environment, record.NodeSet, record.Revision = set.Environment, set.Name, string(record.Frozen.Revision)
	record.CreatedAt, record.Policy, record.Limited = s.config.Now(), policyFor(&record.Rollout, current.Policy), len(selection.Limit) > 0
	if err := refuseIfNoLongerPool(shipped, current); err != nil {
		return err
	}
	machines, err := selectMachines(ctx, tx, record, shipped, selection)
	if err != nil {
		return err
	}
	if record.Limited && record.Job == nil {
		if record.Exhaustive, err = leavesNoneOut(ctx, tx, record, shipped, machines); err != nil {
			return err
		}
	}
	if err := guardDisks(ctx, tx, record, machines, shipped.Pool, current.Pool, selection.triggered); err != nil {
		return err
	}
	if err := s.supersede(ctx, tx, record); err != nil {
		return err
	}
	if err := addRollout(ctx, tx, record, machines); err != nil {
		return err
	}
	if err := s.changeRollout(ctx, tx, record, func() error { return s.release(ctx, tx, record) }); err != nil {
		return err
	}
	if record.Rollback != nil {
		if err := s.suspendTriggers(ctx, tx, record); err != nil {
			return err
		}
	}
	return recordRollout(ctx, tx, "start", record)
}

// addRollout numbers a new record, and saves it with its machines.
func addRollout(ctx context.Context, tx Tx, record *Record, machines []rollout.Machine) error {
	record.SetMachines(machines)
	if err := tx.PutRollout(ctx, record); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}

func refuseIfNoLongerPool(shipped, current *revision.Revision) error {
	if shipped.Pool != nil && current.Pool == nil {
		return fault.New(fault.Conflict, "%s was a pool then, and has listed nodes now; restore its document first.", current.Key())
	}
	return nil
}

// policyFor returns the part of a node set's policy that applies to a rollout.
func policyFor(r *rollout.Rollout, policy document.Policy) document.Policy {
	if r.Job.Inspects() {
		// One machine that does not answer should not hide how the others stand.
		return document.Policy{BatchSize: policy.BatchSize, MaxFailures: document.Amount{Number: 100, Percent: true}}
	}
	if r.Job != nil && r.Job.Check {
		policy.Checks, policy.Soak = nil, document.Duration{}
	}
	if r.Rollback != nil && r.Rollback.Automatic {
		policy.Canary, policy.Soak, policy.Approval = document.Amount{}, document.Duration{}, ""
	}
	return policy
}

// release lets a rollout go on, as far as its guards allow. Call it within changeRollout.
func (s *Service) release(ctx context.Context, tx Tx, record *Record) error {
	around, err := s.surroundings(ctx, tx, record)
	if err != nil {
		return err
	}
	if setWait(&record.Rollout, rollout.Gate(&record.Rollout, around)); record.Wait == nil {
		record.Reason = ""
	}
	return wake(ctx, tx, record)
}

// supersede makes way for a rollout. Only one that a guard has kept from starting gives way.
func (s *Service) supersede(ctx context.Context, tx Tx, successor *Record) error {
	active, err := tx.ActiveRollout(ctx, successor.Key())
	if active == nil {
		return err
	}
	repeats := active.Job == nil && active.Revision == successor.Revision
	if active.Phase != rollout.Waiting || !active.StartedAt.IsZero() || successor.Job != nil || repeats {
		return refuseIfActive(ctx, tx, successor.Key())
	}
	if successor.Author == SystemName && active.AwaitsApproval() {
		successor.Author = active.Author // whose change it carries, and who still must not approve that
	}
	return s.changeRollout(ctx, tx, active, func() error {
		return s.end(ctx, tx, active, rollout.Cancelled, fmt.Sprintf("Rollout %d superseded it while it was waiting.", active.Version+1))
	})
}

// selectMachines returns a rollout's machines with their batches, in the order of its inventory, and then those that it removes.
func selectMachines(ctx context.Context, tx Tx, record *Record, shipped *revision.Revision, selection Selection) ([]rollout.Machine, error) {
	if shipped.Pool != nil && record.Job == nil {
		return selectMoves(ctx, tx, record, shipped, selection)
	}
	stored, err := tx.MachinesOf(ctx, record.Key())
	if err != nil {
		return nil, err
	}
	members := byName(stored)
	named := make(map[string]bool, len(selection.Limit))
	for _, name := range selection.Limit {
		if named[name] = true; members[name] == nil {
			return nil, fault.New(fault.Invalid, "%s has no machine %.80q; correct the limit.", record.Key(), name)
		}
	}
	var machines []rollout.Machine
	consider := func(machine *Machine, outOfDate bool) {
		if named[machine.Name] || len(named) == 0 && (outOfDate || selection.All) {
			machines = append(machines, newVisit(machine, record.Job != nil))
		}
	}
	for _, host := range shipped.Inventory.Hosts {
		if machine := members[host.Name]; machine != nil && !machine.Retiring() && !selection.spares(machine) {
			consider(machine, record.Job != nil || record.Rollback == nil && !machine.UpToDate ||
				record.Rollback != nil && machine.Applied.Fingerprint != shipped.Fingerprint(host))
		}
	}
	if record.Job == nil && record.Rollback == nil && shipped.RemovePlaybook != nil {
		for _, machine := range slices.DeleteFunc(stored, func(machine *Machine) bool { return !machine.Retiring() }) {
			consider(machine, true)
		}
	}
	return rollout.AssignBatches(machines, record.Policy), nil
}

// leavesNoneOut reports whether the chosen machines include all that the revision would reach without a limit.
func leavesNoneOut(ctx context.Context, tx Tx, record *Record, shipped *revision.Revision, chosen []rollout.Machine) (bool, error) {
	named := make(map[string]bool, len(chosen))
	for _, visit := range chosen {
		named[visit.Name] = true
	}
	due, err := selectMachines(ctx, tx, record, shipped, Selection{})
	return !slices.ContainsFunc(due, func(visit rollout.Machine) bool {
		return !named[visit.Name] && visit.State != rollout.StateSkipped && visit.Action != rollout.Remove
	}), err
}

func newVisit(machine *Machine, isJob bool) rollout.Machine {
	visit := rollout.Machine{Name: machine.Name, Action: machine.action(), State: rollout.StatePending}
	if isJob {
		visit.Action = rollout.Visit
	}
	if machine.Hold != nil {
		visit.State, visit.Message = rollout.StateSkipped, machine.Hold.String()
	}
	return visit
}

func byName(machines []*Machine) map[string]*Machine {
	named := make(map[string]*Machine, len(machines))
	for _, machine := range machines {
		named[machine.Name] = machine
	}
	return named
}

func recordRollout(ctx context.Context, tx Tx, verb string, record *Record) error {
	noun := "rollout"
	if record.Job != nil {
		noun = "job"
	}
	return access.Record(ctx, tx, verb+" "+noun, record.Key().String(), fmt.Sprintf("version %d, %s", record.Version, record.Message))
}
