package decisions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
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
	order  Order
	record *state.Record
}

// decide works out what an order does to each machine, or why it is refused.
func decide(st *standing, c *cargo, o Order) (*Resolution, error) {
	d := decider{standing: st, cargo: c, order: o}
	d.record = d.newRecord()
	if st.triggers.Paused && !d.record.RollsBackByItself() && o.waited == nil && !o.rehearsing {
		return nil, trigger.Paused(st.set.Name)
	}
	if err := refuseIfNoLongerPool(c.revision, st.saved); err != nil {
		return nil, err
	}
	if err := d.checkBinding(); err != nil {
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
	if err := d.checkTemplate(); err != nil {
		return nil, err
	}
	if o.Kind == rollout.KindRollback && d.record.Count(rollout.StatePending) == 0 {
		return nil, d.idleRollback()
	}
	if d.record.Limited && o.Kind == rollout.KindRollout {
		d.record.Exhaustive = d.leavesNoneOut()
	}
	d.decideDisks()
	d.summarize(superseded)
	resolved := &Resolution{Record: d.record, cargo: c, before: st.appliedTo(&d.record.Rollout), Superseded: superseded, guarded: st.guarded}
	if o.rehearsing && d.record.Limited {
		resolved.leftOut = d.leftOut()
	}
	return resolved, nil
}

func (d *decider) newRecord() *state.Record {
	o, c := d.order, d.cargo
	r := rollout.Rollout{
		Environment: d.set.Environment, NodeSet: d.set.Name, Author: o.Author, CreatedAt: d.now, Job: o.Job, Limited: len(o.Limit) > 0,
		Revision: string(c.frozen.Revision), Digest: c.revision.DigestWith(d.fingerprintsIn(c)),
		Commits: c.commits(o.Job), Plan: o.Plan,
		Decision: &rollout.Summary{Kind: o.Kind, Ships: c.source, Reason: c.explain(d.standing, o)},
	}
	cause := rollout.Cause{Type: trigger.Manual}
	switch o.Kind {
	case rollout.KindRollout:
		r.Attempts = d.attemptsAt(r.Digest)
	case rollout.KindJob:
		r.Message = DescribeJob(*o.Job)
		r.Decision.ActsInDryRun = o.Job.Check && d.mayActInDryRun()
		if o.template != nil {
			r.Decision.NeedsApproval, r.Decision.Limit = o.template.NeedsApproval(), o.Limit
		}
	case rollout.KindRollback:
		r.Message, cause.Type = fmt.Sprintf("rollback to version %d", c.from), rollout.CauseRollback
		r.Rollback = &rollout.Rollback{ToVersion: c.from, Automatic: o.Failed != nil}
	case rollout.KindCorrection:
		r.Message, cause.Type = "drift correction", rollout.CauseDrift
	case rollout.KindScale:
		r.Message, cause.Type = fmt.Sprintf("scale to %d", *o.Replicas), rollout.CauseScale
	case rollout.KindReplace:
		r.Message, cause = "replace "+o.Machine, rollout.Cause{Type: rollout.CauseReplace, From: o.Machine}
	default:
	}
	r.Message, r.Causes = cmp.Or(o.Message, r.Message), o.Causes
	if len(r.Causes) == 0 {
		r.Causes = []rollout.Cause{cause}
	}
	r.Decision.Writers = d.writersOfCargo()
	r.Policy = r.PolicyFrom(d.saved.Policy)
	return &state.Record{Rollout: r, Frozen: c.frozen}
}

// writersOfCargo returns who wrote whatever ships and has neither been approved nor reached the whole set.
func (d *decider) writersOfCargo() []string {
	var writers []string
	baselined := slices.ContainsFunc(slices.Collect(maps.Values(d.cargo.live)), func(live *cargo) bool { return live.from == 0 })
	switch from := d.past.record(d.cargo.from); {
	case d.cargo.source == rollout.ShipsSaved || baselined:
		writers = d.writers()
	case from != nil && from.Decision != nil && from.Approval == nil && !from.Good():
		writers = slices.Clone(from.Decision.Writers)
	}
	return texts.AppendNew(writers, d.cargo.playbookWriters...)
}

// mayActInDryRun looks at every revision that the job might use.
func (d *decider) mayActInDryRun() bool {
	candidates := map[*revision.Revision]bool{d.cargo.revision: true}
	for _, live := range d.cargo.live {
		candidates[live.revision] = true
	}
	for shipped := range candidates {
		if slices.ContainsFunc(revisions.JobPlaybooks(d.order.Job, d.cargo.frozen, shipped), revision.Playbook.ActsInCheckMode) {
			return true
		}
	}
	return false
}

func refuseIfNoLongerPool(shipped, saved *revision.Revision) error {
	if shipped.Pool != nil && saved.Pool == nil {
		return fault.New(fault.Conflict, "%s was a pool then, and has listed nodes now; restore its document first.", saved.Key())
	}
	return nil
}

// makeWay returns the waiting rollouts that this one supersedes, or refuses it. A job that has yet to begin keeps its turn.
func (d *decider) makeWay() (superseded []*state.Record, err error) {
	o := d.order
	if o.Queue && len(d.active) >= longestQueue {
		return nil, fault.New(fault.Conflict, "%s has %d jobs waiting; cancel some, or try again later.", d.set, len(d.active))
	}
	for _, other := range d.active {
		supersedes := other.GivesWay() && other.Revision != d.record.Revision && (o.Kind == rollout.KindRollout || o.Kind == rollout.KindRollback)
		// Whatever else has yet to begin would bring back what a rollback takes away.
		undone := o.Kind == rollout.KindRollback && other.Rollback == nil && !other.Begun() && (other.Phase != rollout.Running || other.AwaitsRehearsal())
		switch {
		case o.Queue || o.waited != nil || o.rehearsing:
		case o.Job == nil && other.Job != nil && !other.Begun():
		case supersedes || undone:
			superseded = append(superseded, other)
			if d.record.Author == permit.SystemName && other.AwaitsApproval() {
				d.record.Author = other.Author // whose change it carries, and who still must not approve that
			}
		default:
			return nil, state.ErrUnderWay(other)
		}
	}
	return superseded, nil
}

// choose returns the machines of an order, in their batches.
func (d *decider) choose(o Order) ([]rollout.Machine, error) {
	if d.cargo.revision.Pool != nil && o.Job == nil && o.Kind != rollout.KindCorrection {
		return d.chooseMoves(o)
	}
	listing, fingerprint := d.cargo.revision, d.fingerprintsIn(d.cargo)
	if d.cargo.source == rollout.ShipsLive {
		listing = d.saved
	}
	limit, err := d.limitOf(o, listing)
	if err != nil {
		return nil, err
	}
	var visits []rollout.Machine
	consider := func(machine *state.Machine, due bool) {
		if limit[machine.Name] || len(limit) == 0 && (due || o.All) {
			visits = append(visits, d.visitOf(machine))
		}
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
	return rollout.AssignBatches(append(visits, d.newcomers()...), d.record.Policy), nil
}

// newcomers returns the machines that a rollback cannot take back, since they joined later.
func (d *decider) newcomers() (visits []rollout.Machine) {
	if d.order.Kind != rollout.KindRollback {
		return nil
	}
	earlier := revisions.HostsByName(d.cargo.revision.Inventory)
	for _, machine := range d.machines {
		if earlier[machine.Name] == nil && !machine.Retiring() && machine.Applied.Fingerprint != "" && !d.spares(machine) {
			message := fmt.Sprintf("It joined after rollout %d, so it keeps what it has.", d.cargo.from)
			visits = append(visits, rollout.Machine{Name: machine.Name, Action: machine.Action(), State: rollout.StateSkipped, Message: message})
		}
	}
	return visits
}

// spares reports whether an automatic rollback leaves a machine alone, even if that is out of date.
func (d *decider) spares(machine *state.Machine) bool {
	return d.cargo.touched != nil && !d.cargo.touched[machine.Name] && machine.Applied.Fingerprint != state.UnknownFingerprint
}

func (d *decider) retiring() []*state.Machine {
	return slices.DeleteFunc(slices.Clone(d.machines), func(machine *state.Machine) bool { return !machine.Retiring() })
}

// removable returns the retiring machines, if this is a rollout that can remove them.
func (d *decider) removable() []*state.Machine {
	if d.order.Kind != rollout.KindRollout || d.cargo.revision.RemovePlaybook == nil {
		return nil
	}
	return d.retiring()
}

func (d *decider) visitOf(machine *state.Machine) rollout.Machine {
	visit := rollout.Machine{Name: machine.Name, Action: machine.Action(), State: rollout.StatePending}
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
	return !slices.ContainsFunc(d.leftOut(), func(visit rollout.Machine) bool { return visit.Action != rollout.Remove })
}

func (d *decider) idleRollback() error {
	if skipped := d.record.Machines; len(skipped) > 0 {
		return fault.New(fault.Conflict, "A rollback to version %d would run no machine: it would skip %s. %s",
			d.cargo.from, english.Plural(len(skipped), "machine", ""), skipped[0].Name+": "+skipped[0].Message)
	}
	remedy := "choose another version"
	if !d.order.EarlierSecrets && !maps.Equal(d.cargo.frozen.Secrets, d.past.record(d.cargo.from).Frozen.Secrets) {
		remedy = "ask for the earlier secret values too, or choose another version"
	}
	return fault.New(fault.Conflict, "A rollback to version %d would run no machine, since each has what that would give it; %s.", d.cargo.from, remedy)
}

func (d *decider) summarize(superseded []*state.Record) {
	summary := d.record.Decision
	summary.Untouched = d.untouchedBy(&d.record.Rollout)
	if d.order.Kind == rollout.KindRollout && d.cargo.revision.RemovePlaybook == nil {
		for _, machine := range d.retiring() {
			summary.Retiring = append(summary.Retiring, machine.Name)
			summary.Untouched--
		}
	}
	summary.Budget, summary.Pool = BudgetOf(&d.record.Rollout, d.cargo.revision), d.cargo.poolChanges
	if summary.Budget != nil {
		summary.Reason += d.shortage(*summary.Budget)
	}
	for _, other := range superseded {
		summary.Reason += fmt.Sprintf(" It supersedes rollout %d, which has not begun.", other.Version)
	}
}

// untouchedBy counts the machines that have no part in a rollout.
func (st *standing) untouchedBy(r *rollout.Rollout) int {
	planned := make([]plans.MachinePlan, len(r.Machines))
	for i, visit := range r.Machines {
		planned[i] = plans.MachinePlan{Name: visit.Name, Successor: visit.Successor}
	}
	return plans.CountUntouched(st.machines, func(machine *state.Machine) string { return machine.Name }, planned)
}

// appliedTo returns what a rollout's machines have now. A job changes nothing of that.
func (st *standing) appliedTo(r *rollout.Rollout) map[string]prior {
	applied := map[string]prior{}
	for _, visit := range r.Machines {
		if machine := st.named[visit.Name]; r.Job == nil && machine != nil && machine.Applied.Host != "" {
			applied[visit.Name] = prior{Snapshot: machine.Applied, Attempted: st.attempted[visit.Name]}
		}
	}
	return applied
}
