package play

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
)

// RunnerProblem returns why no playbook can run on this server, with the remedy, or nil.
func (s *Service) RunnerProblem() error { return s.config.Runner.Check() }

// Play is playbooks to run on some machines. A machine that is not in the revision must be retiring.
type Play struct {
	Revision  *revision.Revision
	Playbooks []revision.Playbook
	Machines  []string
	Job       *rollout.Job // nil in a rollout
}

// Prepared is all that the runner needs, secrets included.
type Prepared struct {
	rollout.Run
	masker *secret.Masker
}

// stage is what a run is built from.
type stage struct {
	// own are the set, and a further one for each revision that retiring machines left from.
	own, seen []*inventory.Set
	// frozen are the Secrets as the rollout began, and current as they are now.
	frozen, current library.SecretValues
	// today is the set as it is now, which has the credentials.
	today    *inventory.Set
	machines map[string]*state.Machine
	// empty are the groups that no machine is in, which playbooks may name all the same.
	empty []inventory.Group
}

// Prepare builds a run from the frozen revision and the current credentials. It
// returns a fault if the run cannot take place, before any machine is touched.
func (w *Player) Prepare(ctx context.Context, p Play) (Prepared, error) {
	run := rollout.Run{Environment: w.set.Environment, NodeSet: w.set.Name, Playbooks: p.Playbooks, Limit: p.Machines, Deadline: w.claim.Deadline}
	if len(p.Playbooks) == 0 {
		return Prepared{Run: run}, nil
	}
	if err := w.config.Runner.Check(); err != nil {
		return Prepared{}, fault.New(fault.Conflict, "No playbook can run: %v", err)
	}
	for _, playbook := range p.Playbooks {
		if playbook.Problem != "" {
			return Prepared{}, fault.New(fault.Conflict, "Playbook %s cannot run: %s", playbook.Name, playbook.Problem)
		}
	}
	if p.Job != nil {
		run.Check, run.Tags, run.ExtraVars = p.Job.Check, p.Job.Tags, p.Job.ExtraVars
	}
	secrets, err := permit.View(ctx, w.config.Store, "prepare a run", w.set, func(tx state.Tx) ([]string, error) {
		st, err := w.readStage(ctx, tx, p)
		if err != nil {
			return nil, err
		}
		run.Inventory = st.layout()
		for _, add := range []func(context.Context, state.Tx, *stage, Play, *rollout.Run) error{w.addLogins, w.addSupplies, w.addFacts} {
			if err := add(ctx, tx, st, p, &run); err != nil {
				return nil, err
			}
		}
		return slices.Concat(st.frozen.All(), st.current.All()), nil
	})
	if err != nil {
		return Prepared{}, err
	}
	if secrets, err = w.allSecrets(ctx, w.set, p.Machines, append(secrets, w.openVaults(run)...)...); err != nil {
		return Prepared{}, err
	}
	return Prepared{Run: run, masker: secret.Hiding(secrets)}, nil
}

func (w *Player) readStage(ctx context.Context, tx state.Tx, p Play) (*stage, error) {
	st := &stage{own: []*inventory.Set{p.Revision.Inventory}}
	stored, err := tx.MachinesOf(ctx, w.set)
	if err != nil {
		return nil, err
	}
	for _, seen := range p.Revision.Sees {
		if hash, isOther := w.Frozen.Seen[seen.Name]; isOther {
			other, err := w.revisions.Read(ctx, tx, hash)
			if err != nil {
				return nil, err
			}
			theirs, err := tx.MachinesOf(ctx, other.Key())
			if err != nil {
				return nil, err
			}
			st.seen, stored = append(st.seen, other.Inventory), append(stored, theirs...)
		}
	}
	st.machines = state.Named(stored)
	if err := st.addRetiring(ctx, tx, p); err != nil {
		return nil, err
	}
	if st.empty, err = w.emptyGroups(ctx, tx); err != nil {
		return nil, err
	}
	now, err := revisions.Pin(ctx, tx, w.set)
	if err != nil {
		return nil, err
	}
	today, err := w.revisions.Read(ctx, tx, now.Revision)
	if err != nil {
		return nil, err
	}
	st.today = today.Inventory
	if st.current, err = w.library.ReadSecrets(ctx, tx, now); err != nil {
		return nil, err
	}
	st.frozen, err = w.library.ReadSecrets(ctx, tx, w.Frozen)
	return st, err
}

// emptyGroups leaves out a group whose machines the run does not see: a playbook
// that reads it should fail, and not configure an empty list.
func (w *Player) emptyGroups(ctx context.Context, tx state.Tx) ([]inventory.Group, error) {
	docs, err := w.library.AllOf(ctx, tx, document.KindGroup, w.set.Environment)
	if err != nil {
		return nil, err
	}
	var empty []inventory.Group
	for _, group := range inventory.NewHierarchy(docs.Sorted(document.KindGroup), new(fault.Report)).Groups() {
		referrers, err := tx.Referrers(ctx, document.KindGroup.Key(w.set.Environment, group.Name))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(referrers, func(referrer state.Referrer) bool { return referrer.Kind == document.KindNodeSet }) {
			empty = append(empty, group)
		}
	}
	return empty, nil
}

// addRetiring adds the machines of the play that have left the set, as they last were in it.
func (st *stage) addRetiring(ctx context.Context, tx state.Tx, p Play) error {
	present := map[string]bool{}
	for _, host := range revisions.HostsNamed(p.Revision.Inventory, p.Machines) {
		present[host.Name] = true
	}
	var snapshots []state.Snapshot
	for _, name := range p.Machines {
		if machine := st.machines[name]; machine != nil && !present[name] {
			snapshots = append(snapshots, machine.Desired)
		}
	}
	retiring, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	for _, machine := range retiring {
		if machine.Inventory.Hosts = append(machine.Inventory.Hosts, machine.Host); len(machine.Inventory.Hosts) == 1 {
			st.own = append(st.own, machine.Inventory)
		}
	}
	return err
}

// layout returns the inventory, with the secrets of the set itself and of no other.
func (st *stage) layout() []inventory.Section {
	sections := (&inventory.Inventory{Sets: slices.Concat(st.own, st.seen), Groups: st.empty, Reveal: func(set *inventory.Set, variable inventory.Var) (string, bool) {
		if !slices.Contains(st.own, set) {
			return "", false
		}
		return st.frozen.Of(variable)
	}}).Layout()
	if st.today == st.own[0] {
		return sections
	}
	today := inventory.Inventory{Reveal: func(_ *inventory.Set, variable inventory.Var) (string, bool) { return st.current.Of(variable) }}
	hosts := revisions.HostsByName(st.today)
	for _, section := range sections {
		for i := range section.Hosts {
			if entry := &section.Hosts[i]; section.Name == st.today.Name() && hosts[entry.Name] != nil {
				for _, variable := range today.HostVars(st.today, hosts[entry.Name]) {
					if revision.IsCredential(inventory.Var{Name: variable.Name}) {
						entry.Vars.Set(variable.Name, variable.Value)
					}
				}
			}
		}
	}
	return sections
}

// Run starts Ansible, logs what it does, and keeps host keys and facts. With no playbook, every machine is done at once.
func (w *Player) Run(ctx context.Context, run Prepared) (*rollout.Tally, error) {
	var tally rollout.Tally
	if len(run.Playbooks) == 0 {
		for _, name := range run.Limit {
			tally.Add(rollout.Event{Type: rollout.EventMatched, Machine: name})
			tally.Add(rollout.Event{Type: rollout.EventFinished, Machine: name})
		}
		return &tally, nil
	}
	w.gathered = w.gathered || len(run.Gather) > 0
	err := w.config.Runner.Run(ctx, run.Run, func(event rollout.Event) {
		switch event.Type {
		case rollout.EventHostKey, rollout.EventAddressKey:
			w.pin(ctx, event)
			return
		case rollout.EventFacts:
			w.saveFacts(ctx, event.Machine, event.Text, run.masker)
			return
		case rollout.EventResult, rollout.EventOutput:
			event.Task, event.Text = run.masker.Replace(event.Task), run.masker.Replace(event.Text)
			w.claim.Log(rollout.Line{At: w.config.Now(), Machine: event.Machine, Task: event.Task, Status: event.Status, Text: event.Text})
		default:
		}
		tally.Add(event)
	})
	if errors.Is(err, rollout.ErrLapsed) {
		w.claim.Lapse() // though it may have been renewed since: the machines have not failed, and are run again
	}
	if err != nil && ctx.Err() == nil {
		tally.Stop(run.masker.Replace(err.Error()))
		w.claim.Log(rollout.Line{At: w.config.Now(), Text: tally.Complaint()})
	}
	return &tally, err
}

// Claim is what a player may do with the engine's claim on a rollout.
type Claim interface {
	// Write changes stored state only while the claim holds.
	Write(ctx context.Context, change func(context.Context, state.Tx, *state.Record) error) error
	Log(line rollout.Line)
	// Deadline is when Ansible must be dead, unless a later call returns a later one.
	Deadline() time.Time
	// Lapse gives the claim up, since a run was stopped at its deadline.
	Lapse()
}

// Player makes the runs of one rollout, one at a time.
type Player struct {
	*Core
	set   document.Key
	claim Claim
	// Frozen is what the next run ships.
	Frozen state.Frozen
	// gathered is set once a run has asked other hosts for their facts.
	gathered bool
	// openedVaults has the text of each ciphertext that an earlier run opened.
	openedVaults sync.Map
}

// NewPlayer returns one for a node set's rollout.
func (c *Core) NewPlayer(set document.Key, claim Claim) *Player {
	return &Player{Core: c, set: set, claim: claim}
}
