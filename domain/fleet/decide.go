package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// longestQueue bounds the jobs that wait their turn on one node set.
const longestQueue = 100

// decider makes one decision. It does no I/O, and changes nothing that it is given.
type decider struct {
	*standing
	cargo  *cargo
	order  order
	record *Record
}

// decide works out what an order does to each machine, or why it is refused.
func decide(st *standing, c *cargo, o order) (*resolution, error) {
	d := decider{standing: st, cargo: c, order: o}
	d.record = d.newRecord()
	if st.triggers.Paused && !d.record.RollsBackByItself() && o.waited == nil {
		return nil, trigger.Paused(st.set.Name)
	}
	if err := refuseIfNoLongerPool(c.revision, st.saved); err != nil {
		return nil, err
	}
	superseded, err := d.makeWay()
	if err != nil {
		return nil, err
	}
	visits, err := d.choose(o)
	if err != nil {
		return nil, err
	}
	d.record.SetMachines(visits)
	if o.Kind == rollout.KindRollback && d.record.Count(rollout.StatePending) == 0 {
		return nil, d.idleRollback()
	}
	if d.record.Limited && o.Kind == rollout.KindRollout {
		d.record.Exhaustive = d.leavesNoneOut()
	}
	d.decideDisks()
	d.summarize(superseded)
	return &resolution{record: d.record, cargo: c, before: st.appliedTo(&d.record.Rollout), superseded: superseded}, nil
}

func (d *decider) newRecord() *Record {
	o, c := d.order, d.cargo
	r := rollout.Rollout{
		Environment: d.set.Environment, NodeSet: d.set.Name, Author: o.author, CreatedAt: d.now, Job: o.Job, Limited: len(o.Limit) > 0,
		Revision: string(c.frozen.Revision), Digest: c.revision.DigestWith(d.fingerprintsIn(c)),
		Decision: &rollout.Summary{Kind: o.Kind, Ships: c.source, Reason: c.explain(d.standing, o)},
	}
	cause := rollout.Cause{Type: trigger.Manual}
	switch o.Kind {
	case rollout.KindJob:
		r.Message = describeJob(*o.Job)
		r.Decision.ActsInDryRun = o.Job.Check && d.mayActInDryRun()
	case rollout.KindRollback:
		r.Message, cause.Type = fmt.Sprintf("rollback to version %d", c.from), rollout.CauseRollback
		r.Rollback = &rollout.Rollback{ToVersion: c.from, Automatic: o.failed != nil}
	case rollout.KindCorrection:
		r.Message, cause.Type = "drift correction", rollout.CauseDrift
	case rollout.KindScale:
		r.Message, cause.Type = fmt.Sprintf("scale to %d", *o.Replicas), rollout.CauseScale
	case rollout.KindReplace:
		r.Message, cause = "replace "+o.Machine, rollout.Cause{Type: rollout.CauseReplace, From: o.Machine}
	default:
	}
	r.Message, r.Causes = cmp.Or(o.message, r.Message), o.causes
	if len(r.Causes) == 0 {
		r.Causes = []rollout.Cause{cause}
	}
	r.Policy = policyFor(&r, d.saved.Policy)
	return &Record{Rollout: r, Frozen: c.frozen}
}

// mayActInDryRun looks at every revision that the job might use.
func (d *decider) mayActInDryRun() bool {
	revisions := map[*revision.Revision]bool{d.cargo.revision: true}
	for _, live := range d.cargo.live {
		revisions[live.revision] = true
	}
	for shipped := range revisions {
		if slices.ContainsFunc(jobPlaybooks(d.order.Job, d.cargo.frozen, shipped), revision.Playbook.ActsInCheckMode) {
			return true
		}
	}
	return false
}

// policyFor returns the part of a node set's policy that applies to a rollout.
func policyFor(r *rollout.Rollout, policy document.Policy) document.Policy {
	if r.Job.Inspects() {
		// One machine that does not answer should not hide how the others stand.
		inspection := document.Policy{BatchSize: policy.BatchSize, MaxFailures: document.Amount{Number: 100, Percent: true}}
		// A scheduled check runs only what is live, and so has been approved.
		if r.Decision != nil && r.Decision.ActsInDryRun && !r.CausedBy(rollout.CauseSchedule) {
			inspection.Approval = policy.Approval
		}
		return inspection
	}
	if r.Job != nil && r.Job.Check {
		policy.Checks, policy.Soak = nil, document.Duration{}
	}
	if r.RollsBackByItself() {
		policy.Canary, policy.Soak, policy.Approval = document.Amount{}, document.Duration{}, ""
	}
	return policy
}

func refuseIfNoLongerPool(shipped, saved *revision.Revision) error {
	if shipped.Pool != nil && saved.Pool == nil {
		return fault.New(fault.Conflict, "%s was a pool then, and has listed nodes now; restore its document first.", saved.Key())
	}
	return nil
}

// makeWay returns the waiting rollouts that this one supersedes, or refuses it. A job that has yet to begin keeps its turn.
func (d *decider) makeWay() (superseded []*Record, err error) {
	o := d.order
	if o.Queue && len(d.active) >= longestQueue {
		return nil, fault.New(fault.Conflict, "%s has %d jobs waiting; cancel some, or try again later.", d.set, len(d.active))
	}
	for _, other := range d.active {
		supersedes := o.Kind == rollout.KindRollout || o.Kind == rollout.KindRollback
		switch {
		case o.Queue || o.waited != nil:
		case o.Job == nil && other.Job != nil && !other.Begun():
		case supersedes && other.GivesWay() && other.Revision != d.record.Revision:
			superseded = append(superseded, other)
			if d.record.Author == SystemName && other.AwaitsApproval() {
				d.record.Author = other.Author // whose change it carries, and who still must not approve that
			}
		default:
			return nil, errUnderWay(other)
		}
	}
	return superseded, nil
}

// choose returns the machines of an order, in their batches.
func (d *decider) choose(o order) ([]rollout.Machine, error) {
	if d.cargo.revision.Pool != nil && o.Job == nil && o.Kind != rollout.KindCorrection {
		return d.chooseMoves(o)
	}
	limit := make(map[string]bool, len(o.Limit))
	for _, name := range o.Limit {
		if d.named[name] == nil && o.waited == nil {
			return nil, d.errNoMachine(name)
		}
		limit[name] = true
	}
	var visits []rollout.Machine
	consider := func(machine *Machine, due bool) {
		if limit[machine.Name] || len(limit) == 0 && (due || o.All) {
			visits = append(visits, d.visitOf(machine))
		}
	}
	listing, fingerprint := d.cargo.revision, d.fingerprintsIn(d.cargo)
	if d.cargo.source == rollout.ShipsLive {
		listing = d.saved
	}
	for _, host := range d.hostsOf(listing).Inventory.Hosts {
		switch machine := d.named[host.Name]; {
		case machine == nil || machine.Retiring() || d.spares(machine):
		case o.Kind == rollout.KindCorrection:
			consider(machine, machine.Drifted)
		default:
			consider(machine, o.Job != nil || machine.Applied.Fingerprint != fingerprint(host))
		}
	}
	for _, machine := range d.removable() {
		consider(machine, true)
	}
	return rollout.AssignBatches(visits, d.record.Policy), nil
}

func (d *decider) errNoMachine(name string) error {
	return fault.New(fault.Invalid, "%s has no machine %.80q; correct the limit.", d.set, name)
}

// spares reports whether an automatic rollback leaves a machine alone, even if that is out of date.
func (d *decider) spares(machine *Machine) bool {
	return d.cargo.touched != nil && !d.cargo.touched[machine.Name] && machine.Applied.Fingerprint != unknownFingerprint
}

func (d *decider) retiring() []*Machine {
	return slices.DeleteFunc(slices.Clone(d.machines), func(machine *Machine) bool { return !machine.Retiring() })
}

// removable returns the retiring machines, if this is a rollout that can remove them.
func (d *decider) removable() []*Machine {
	if d.order.Kind != rollout.KindRollout || d.cargo.revision.RemovePlaybook == nil {
		return nil
	}
	return d.retiring()
}

func (d *decider) visitOf(machine *Machine) rollout.Machine {
	visit := rollout.Machine{Name: machine.Name, Action: machine.action(), State: rollout.StatePending}
	if d.order.Job != nil {
		visit.Action = rollout.Visit
	}
	switch gets := d.cargo.of(machine.Name); {
	case machine.Hold != nil:
		visit.State, visit.Message = rollout.StateSkipped, machine.Hold.String()
	case gets == nil:
		visit.State, visit.Message = rollout.StateSkipped, "It has no live revision; roll out to it first."
	case gets.frozen.Revision != d.cargo.frozen.Revision:
		visit.Revision = string(gets.frozen.Revision)
	}
	return visit
}

// leavesNoneOut reports whether a limit includes all that the revision would reach without one.
func (d *decider) leavesNoneOut() bool {
	chosen := make(map[string]bool, len(d.record.Machines))
	for _, visit := range d.record.Machines {
		chosen[visit.Name] = true
	}
	due, _ := d.choose(order{Intent: Intent{Kind: rollout.KindRollout}}) // which only a limit makes fail
	return !slices.ContainsFunc(due, func(visit rollout.Machine) bool {
		return !chosen[visit.Name] && visit.State != rollout.StateSkipped && visit.Action != rollout.Remove
	})
}

func (d *decider) idleRollback() error {
	if held := d.record.Machines; len(held) > 0 {
		names := make([]string, len(held))
		for i, visit := range held {
			names[i] = visit.Name // and not its successor
		}
		return fault.New(fault.Conflict, "A rollback to version %d would run no machine: only %s would change, and that is on hold. Release it first.",
			d.cargo.from, rollout.Some(names))
	}
	remedy := "choose another version"
	if !d.order.EarlierSecrets && !maps.Equal(d.cargo.frozen.Secrets, d.past.record(d.cargo.from).Frozen.Secrets) {
		remedy = "ask for the earlier secret values too, or choose another version"
	}
	return fault.New(fault.Conflict, "A rollback to version %d would run no machine, since each has what that would give it; %s.", d.cargo.from, remedy)
}

func (d *decider) summarize(superseded []*Record) {
	summary := d.record.Decision
	summary.Untouched = d.untouchedBy(&d.record.Rollout)
	if d.order.Kind == rollout.KindRollout && d.cargo.revision.RemovePlaybook == nil {
		for _, machine := range d.retiring() {
			summary.Retiring = append(summary.Retiring, machine.Name)
			summary.Untouched--
		}
	}
	summary.Budget, summary.Pool = budgetOf(&d.record.Rollout, d.cargo.revision), d.cargo.poolChanges
	if d.cargo.source == rollout.ShipsSaved {
		summary.Writers = d.writers()
	}
	if writer := d.cargo.playbookWriter; writer != "" {
		summary.Writers = appendNew(summary.Writers, writer)
	}
	for _, other := range superseded {
		summary.Reason += fmt.Sprintf(" It supersedes rollout %d, which has not begun.", other.Version)
	}
}

// untouchedBy counts the machines that have no part in a rollout.
func (st *standing) untouchedBy(r *rollout.Rollout) int {
	plans := make([]MachinePlan, len(r.Machines))
	for i, visit := range r.Machines {
		plans[i] = MachinePlan{Name: visit.Name, Successor: visit.Successor}
	}
	return countUntouched(st.machines, func(machine *Machine) string { return machine.Name }, plans)
}

// appliedTo returns what a rollout's machines have now. A job changes nothing of that.
func (st *standing) appliedTo(r *rollout.Rollout) map[string]Snapshot {
	applied := map[string]Snapshot{}
	for _, visit := range r.Machines {
		if machine := st.named[visit.Name]; r.Job == nil && machine != nil && machine.Applied.Host != "" {
			applied[visit.Name] = machine.Applied
		}
	}
	return applied
}
