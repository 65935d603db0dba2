package decisions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rehearsal"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// RehearsalRequest chooses a rehearsal's machines. By default they are those that are out of date.
type RehearsalRequest struct {
	Limit  []string        `json:"limit,omitempty" doc:"The machines to rehearse on, as Ansible patterns, up to date or not."`
	Sample document.Amount `json:"sample,omitzero" doc:"How many of them to take. There is at least one for each distinct change in the plan."`
	Pushed bool            `json:"pushed,omitempty" doc:"Asks the playbooks' repositories first, and rehearses the commit that a rollout would then ship."`
}

// Proposed is a node set as an edit would leave it.
type Proposed struct {
	*plans.SetDraft
	Frozen state.Frozen
}

// ResolveRehearsal decides as for a rollout of what is saved or, if that is not nil, proposed. It returns the rehearsal of that.
func (c *Core) ResolveRehearsal(ctx context.Context, tx state.Tx, set document.Key, request RehearsalRequest, proposed *Proposed) (*state.Record, error) {
	o := Order{Intent: Intent{Kind: rollout.KindRollout, Limit: request.Limit}, rehearsing: true, proposed: proposed}
	resolved, err := c.Resolve(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	record := resolved.Record
	if request.Sample.Number > 0 {
		planned, err := explainVisits(ctx, tx, &record.Rollout, resolved.before, resolved.cargo)
		if err != nil {
			return nil, err
		}
		takeSample(record.Machines, planned, request.Sample)
	}
	record.Machines = append(record.Machines, resolved.leftOut...)
	if proposed != nil && resolved.guarded {
		record.Policy.Approval = "required" // whatever the edit says, it has not been saved
	}
	return RehearsalOf(record), nil
}

// RehearsalOf returns the rehearsal of a rollout, which must have its machines. It has no version yet.
func RehearsalOf(of *state.Record) *state.Record {
	policy := document.Policy{MaxFailures: document.Amount{Number: 100, Percent: true}, TaskTimeout: of.Policy.TaskTimeout}
	policy.Approval = of.Policy.Approval
	if of.Policy.BatchTimeout.Duration > 0 { // which is meant for a batch of that size
		policy.BatchSize, policy.BatchTimeout = of.Policy.BatchSize, of.Policy.BatchTimeout
	}
	visits := make([]rollout.Machine, len(of.Machines))
	for i, visit := range of.Machines {
		visits[i] = rollout.Machine{Name: visit.Name, Action: visit.Action, State: rollout.StatePending, Revision: visit.Revision}
		if reason := WhyNotRehearsed(visit); reason != "" {
			visits[i].State, visits[i].Message = rollout.StateSkipped, reason
		}
	}
	record := &state.Record{Frozen: of.Frozen, Rollout: rollout.Rollout{
		Environment: of.Environment, NodeSet: of.NodeSet, Author: of.Author, CreatedAt: of.CreatedAt, Message: "rehearsal",
		Revision: of.Revision, Digest: of.Digest, Commits: of.Commits, Job: &rollout.Job{Check: true}, Policy: policy,
	}}
	record.SetMachines(rollout.AssignBatches(visits, policy))
	return record
}

// WhyNotRehearsed returns "" for a machine of a rollout that a rehearsal can look at.
func WhyNotRehearsed(visit rollout.Machine) string {
	switch {
	case visit.State == rollout.StateSkipped:
		return visit.Message
	case visit.Zone == "" || visit.Action == rollout.Reconfigure:
		return ""
	}
	return "Its VM is to be " + map[rollout.Action]string{rollout.Create: "created", rollout.Replace: "replaced", rollout.Remove: "destroyed"}[visit.Action] + "."
}

// takeSample skips the machines that are not in it.
func takeSample(visits []rollout.Machine, planned []plans.MachinePlan, size document.Amount) {
	var candidates []*rollout.Machine
	var kinds []string
	for i, plan := range planned {
		if WhyNotRehearsed(visits[i]) == "" {
			candidates, kinds = append(candidates, &visits[i]), append(kinds, fmt.Sprint(plan.Action, plan.Reasons, plan.Changes))
		}
	}
	for i, chosen := range rehearsal.Sample(kinds, size.OfRoundedUp(len(kinds))) {
		if !chosen {
			candidates[i].State, candidates[i].Message = rollout.StateSkipped, "Not in the sample."
		}
	}
}

// leftOut returns the out-of-date machines that the order's limit does not select, as skipped.
func (d *decider) leftOut() []rollout.Machine {
	chosen := make(map[string]bool, len(d.record.Machines))
	for _, visit := range d.record.Machines {
		chosen[visit.Name] = true
	}
	due, _ := d.choose(Order{Intent: Intent{Kind: rollout.KindRollout}}) // which only a limit makes fail
	due = slices.DeleteFunc(due, func(visit rollout.Machine) bool { return chosen[visit.Name] })
	for i := range due {
		due[i].State, due[i].Message = rollout.StateSkipped, "Out of date, but not in the limit."
	}
	return due
}

// readProposed is how a node set would stand once an edit was saved. The set may be new.
func (c *Core) readProposed(ctx context.Context, tx state.Tx, proposed *Proposed) (*standing, error) {
	st, err := c.readStanding(ctx, tx, proposed.Key)
	if fault.Is(err, fault.NotFound) && proposed.Before.Revision == "" {
		st = &standing{set: proposed.Key, now: c.config.Now(), saved: proposed.After, named: map[string]*state.Machine{}}
		st.roster, err = pools.Read(ctx, tx, proposed.Key)
	}
	if err != nil {
		return nil, err
	}
	names := make([]string, len(proposed.Machines))
	for i, machine := range proposed.Machines {
		names[i] = machine.Name
	}
	stored, err := tx.MachinesNamed(ctx, proposed.Key.Environment, names)
	had := state.Named(stored)
	for _, machine := range proposed.Machines {
		changed := *machine
		if was := had[machine.Name]; was != nil {
			changed.Applied, changed.Hold = was.Applied, was.Hold
		}
		st.named[machine.Name] = &changed
	}
	st.machines = slices.SortedFunc(maps.Values(st.named), func(a, b *state.Machine) int { return strings.Compare(a.Name, b.Name) })
	st.guarded = st.saved.Policy.NeedsApproval()
	st.saved, st.frozen = proposed.After, proposed.Frozen
	return st, err
}

// Live is a revision that has passed on some machines.
type Live struct {
	Frozen   state.Frozen
	Revision *revision.Revision
	Machines []string
}

// LiveRevisions returns those of a node set's machines, with today's members if it is a pool.
func (c *Core) LiveRevisions(ctx context.Context, tx state.Tx, set document.Key) ([]Live, error) {
	st, err := c.readStanding(ctx, tx, set)
	if fault.Is(err, fault.NotFound) { // it has not been saved yet
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, err := c.findLive(ctx, tx, st)
	lives := make([]Live, len(found))
	for i, live := range found {
		stored, err := c.revisions.Read(ctx, tx, live.frozen.Revision)
		if err != nil {
			return nil, err
		}
		lives[i] = Live{Frozen: live.frozen, Revision: st.hostsOf(stored), Machines: live.machines}
	}
	return lives, err
}
