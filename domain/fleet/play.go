package fleet

import (
	"context"
	"errors"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
)

// play is playbooks to run on some machines. A machine that is not in the revision must be retiring.
type play struct {
	revision  *revision.Revision
	playbooks []revision.Playbook
	machines  []string
	job       *rollout.Job // nil in a rollout
}

// preparedRun is all that the runner needs, secrets included.
type preparedRun struct {
	rollout.Run
	masker *secret.Masker
}

// stage is what a run is built from.
type stage struct {
	// own are the set, and a further one for each revision that retiring machines left from.
	own, seen []*inventory.Set
	// frozen are the Secrets as the rollout began, and current as they are now.
	frozen, current secretValues
	// today is the set as it is now, which has the credentials.
	today    *inventory.Set
	machines map[string]*Machine
	// empty are the groups that no machine is in, which playbooks may name all the same.
	empty []inventory.Group
}

// prepare builds a run from the frozen revision and the current credentials. It
// returns a fault if the run cannot take place, before any machine is touched.
func (w *worker) prepare(ctx context.Context, p play) (preparedRun, error) {
	run := rollout.Run{Environment: w.set.Environment, NodeSet: w.set.Name, Playbooks: p.playbooks, Limit: p.machines, Deadline: w.deadline}
	if len(p.playbooks) == 0 {
		return preparedRun{Run: run}, nil
	}
	if err := w.config.Runner.Check(); err != nil {
		return preparedRun{}, fault.New(fault.Conflict, "No playbook can run: %v", err)
	}
	for _, playbook := range p.playbooks {
		if playbook.Problem != "" {
			return preparedRun{}, fault.New(fault.Conflict, "Playbook %s cannot run: %s", playbook.Name, playbook.Problem)
		}
	}
	if p.job != nil {
		run.Check, run.Tags, run.ExtraVars = p.job.Check, p.job.Tags, p.job.ExtraVars
	}
	secrets, err := view(ctx, w.Service, w.set, func(tx Tx) ([]string, error) {
		st, err := w.readStage(ctx, tx, p)
		if err != nil {
			return nil, err
		}
		run.Inventory = st.layout()
		for _, add := range []func(context.Context, Tx, *stage, play, *rollout.Run) error{w.addLogins, w.addSupplies, w.addFacts} {
			if err := add(ctx, tx, st, p, &run); err != nil {
				return nil, err
			}
		}
		return slices.Concat(st.frozen.all(), st.current.all()), nil
	})
	if err != nil {
		return preparedRun{}, err
	}
	if secrets, err = w.allSecrets(ctx, w.set, p.machines, append(secrets, w.openVaults(run)...)...); err != nil {
		return preparedRun{}, err
	}
	return preparedRun{Run: run, masker: secret.Hiding(secrets)}, nil
}

func (w *worker) readStage(ctx context.Context, tx Tx, p play) (*stage, error) {
	st := &stage{own: []*inventory.Set{p.revision.Inventory}}
	stored, err := tx.MachinesOf(ctx, w.set)
	if err != nil {
		return nil, err
	}
	for _, seen := range p.revision.Sees {
		if hash, isOther := w.frozen.Seen[seen.Name]; isOther {
			other, err := w.readRevision(ctx, tx, hash)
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
	st.machines = byName(stored)
	if err := st.addRetiring(ctx, tx, p); err != nil {
		return nil, err
	}
	if st.empty, err = w.emptyGroups(ctx, tx); err != nil {
		return nil, err
	}
	now, err := freeze(ctx, tx, w.set)
	if err != nil {
		return nil, err
	}
	today, err := w.readRevision(ctx, tx, now.Revision)
	if err != nil {
		return nil, err
	}
	st.today = today.Inventory
	if st.current, err = w.readSecrets(ctx, tx, now); err != nil {
		return nil, err
	}
	st.frozen, err = w.readSecrets(ctx, tx, w.frozen)
	return st, err
}

// emptyGroups leaves out a group whose machines the run does not see: a playbook
// that reads it should fail, and not configure an empty list.
func (w *worker) emptyGroups(ctx context.Context, tx Tx) ([]inventory.Group, error) {
	docs, err := w.allOf(ctx, tx, document.KindGroup, w.set.Environment)
	if err != nil {
		return nil, err
	}
	var empty []inventory.Group
	for _, group := range inventory.NewHierarchy(docs.Sorted(document.KindGroup), new(fault.Report)).Groups() {
		referrers, err := tx.Referrers(ctx, document.KindGroup.Key(w.set.Environment, group.Name))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(referrers, func(referrer Referrer) bool { return referrer.Kind == document.KindNodeSet }) {
			empty = append(empty, group)
		}
	}
	return empty, nil
}

// addRetiring adds the machines of the play that have left the set, as they last were in it.
func (st *stage) addRetiring(ctx context.Context, tx Tx, p play) error {
	present := map[string]bool{}
	for _, host := range hostsNamed(p.revision.Inventory, p.machines) {
		present[host.Name] = true
	}
	var snapshots []Snapshot
	for _, name := range p.machines {
		if machine := st.machines[name]; machine != nil && !present[name] {
			snapshots = append(snapshots, machine.Desired)
		}
	}
	retiring, err := readSnapshots(ctx, tx, snapshots...)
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
		return st.frozen.of(variable)
	}}).Layout()
	if st.today == st.own[0] {
		return sections
	}
	today := inventory.Inventory{Reveal: func(_ *inventory.Set, variable inventory.Var) (string, bool) { return st.current.of(variable) }}
	hosts := hostsByName(st.today)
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

func hostsByName(set *inventory.Set) map[string]*inventory.Host {
	hosts := make(map[string]*inventory.Host, len(set.Hosts))
	for _, host := range set.Hosts {
		hosts[host.Name] = host
	}
	return hosts
}

// run starts Ansible, logs what it does, and keeps host keys and facts. With no playbook, every machine is done at once.
func (w *worker) run(ctx context.Context, run preparedRun) (*rollout.Tally, error) {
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
			w.log.add(rollout.Line{At: w.config.Now(), Machine: event.Machine, Task: event.Task, Status: event.Status, Text: event.Text})
		default:
		}
		tally.Add(event)
	})
	if errors.Is(err, rollout.ErrLapsed) {
		w.stop(errClaimLost) // though it may have been renewed since: the machines have not failed, and are run again
	}
	if err != nil && ctx.Err() == nil {
		tally.Stop(run.masker.Replace(err.Error()))
		w.log.add(rollout.Line{At: w.config.Now(), Text: tally.Complaint()})
	}
	return &tally, err
}
