package play

import (
	"context"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

// stage is what a run is built from.
type stage struct {
	// own are the set, and a further one for each revision that retiring machines left from.
	own, seen []*inventory.Set
	// frozen are the Secrets as the rollout began, and current as they are now.
	frozen, current library.SecretValues
	// today is the set as it is now, which has the credentials.
	today      *inventory.Set
	todaysHash blob.Hash
	machines   map[string]*state.Machine
	// empty are the groups that no machine is in, which playbooks may name all the same.
	empty []inventory.Group
	// vaultPasswords are those that may open the inventory's values.
	vaultPasswords []string
	// lacking says for each host without a credential which that is.
	lacking map[string]error
	// factless are the hosts whose facts the playbooks may read, and are missing or old. It is nil if they read none.
	factless map[string]bool
}

func (p *Player) readStage(ctx context.Context, tx state.Tx, asked Play) (*stage, error) {
	st := &stage{own: []*inventory.Set{asked.Revision.Inventory}}
	stored, err := tx.MachinesOf(ctx, p.set)
	if err != nil {
		return nil, err
	}
	for _, seen := range asked.Revision.Sees {
		if hash, isOther := p.Frozen.Seen[seen.Name]; isOther {
			other, err := p.revisions.Read(ctx, tx, hash)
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
	if err := st.addRetiring(ctx, tx, asked); err != nil {
		return nil, err
	}
	if st.empty, err = p.emptyGroups(ctx, tx); err != nil {
		return nil, err
	}
	now, err := p.now(ctx, tx)
	if err != nil {
		return nil, err
	}
	today, err := p.revisions.Read(ctx, tx, now.Revision)
	if err != nil {
		return nil, err
	}
	st.today, st.todaysHash = today.Inventory, now.Revision
	if st.current, err = p.library.ReadSecrets(ctx, tx, now); err != nil {
		return nil, err
	}
	st.frozen, err = p.library.ReadSecrets(ctx, tx, p.Frozen)
	return st, err
}

// now returns what the credentials come from. An edit is rehearsed with its own.
func (p *Player) now(ctx context.Context, tx state.Tx) (state.Frozen, error) {
	if p.Frozen.Unsaved {
		return p.Frozen, nil
	}
	return revisions.Pin(ctx, tx, p.set)
}

// emptyGroups leaves out a group whose machines the run does not see: a playbook
// that reads it should fail, and not configure an empty list.
func (p *Player) emptyGroups(ctx context.Context, tx state.Tx) ([]inventory.Group, error) {
	docs, err := p.library.AllOf(ctx, tx, document.KindGroup, p.set.Environment)
	if err != nil {
		return nil, err
	}
	var empty []inventory.Group
	for _, group := range inventory.NewHierarchy(docs.Sorted(document.KindGroup), new(fault.Report)).Groups() {
		referrers, err := tx.Referrers(ctx, document.KindGroup.Key(p.set.Environment, group.Name))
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
func (st *stage) addRetiring(ctx context.Context, tx state.Tx, asked Play) error {
	present := map[string]bool{}
	for _, host := range revisions.HostsNamed(asked.Revision.Inventory, asked.Machines) {
		present[host.Name] = true
	}
	var snapshots []state.Snapshot
	for _, name := range asked.Machines {
		if machine := st.machines[name]; machine != nil && !present[name] {
			snapshots = append(snapshots, machine.Desired)
		}
	}
	retiring, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	for _, machine := range retiring {
		machine.Inventory.Hosts = append(machine.Inventory.Hosts, machine.Host)
		if len(machine.Inventory.Hosts) == 1 {
			st.own = append(st.own, machine.Inventory)
		}
	}
	return err
}

// keepsOverridesApart reports whether an imported inventory's group_vars must beat the group_vars/all beside a playbook, as in Ansible.
func keepsOverridesApart(asked Play) bool {
	return asked.Revision.Origin != nil && slices.ContainsFunc(asked.Playbooks, func(playbook revision.Playbook) bool {
		return playbook.Git != nil && playbook.Git.GroupVars
	})
}

// layout returns the inventory, with the secrets of the set itself and of no other.
func (st *stage) layout(tiered bool) []inventory.Section {
	whole := inventory.Inventory{Sets: slices.Concat(st.own, st.seen), Groups: st.empty}
	whole.Reveal = func(set *inventory.Set, variable inventory.Var) (string, bool) {
		if !slices.Contains(st.own, set) {
			return "", false
		}
		return st.frozen.Of(variable)
	}
	arrange := whole.Layout
	if tiered {
		arrange = whole.Tiers
	}
	sections := arrange()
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
