package inventory

import (
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// withheld makes a run fail, where a mask would be deployed as the password.
const withheld = "{{ lookup('rollcall_withheld_secret') }}"

// Inventory is node sets of one environment, to be written out together.
type Inventory struct {
	Sets []*Set
	// Groups are further groups to write, although no host of Sets is in them.
	Groups []Group
	// Reveal returns the value of a secret variable of one of Sets. If it is
	// nil or has none, the secret is withheld.
	Reveal func(*Set, Var) (string, bool)
}

// Section is a group as an inventory file has it.
type Section struct {
	Name     string
	Vars     value.Map
	Hosts    []Entry
	Children []string
	// Overrides is the group's file in group_vars. Only Tiers sets it.
	Overrides value.Map
}

// Entry is a host in a Section. Only its entry in its node set's has variables.
type Entry struct {
	Name string
	Vars value.Map

	set  *Set // with host, only for that entry
	host *Host
}

// HostVars returns a host's effective variables, ready to be written.
func (inv *Inventory) HostVars(set *Set, host *Host) value.Map {
	return inv.resolveLayers(set, set.layersOf(host))
}

func (inv *Inventory) resolveLayers(set *Set, layers []Layer) value.Map {
	return winnersAs(layers, func(variable Var) value.Member { return inv.resolveOne(set, variable) })
}

func (inv *Inventory) resolve(set *Set, vars []Var) value.Map {
	resolved := make(value.Map, len(vars))
	for i, variable := range vars {
		resolved[i] = inv.resolveOne(set, variable)
	}
	return resolved
}

func (inv *Inventory) resolveOne(set *Set, variable Var) value.Member {
	if variable.Secret == nil {
		return value.Member{Name: variable.Name, Value: variable.Value}
	}
	if inv.Reveal != nil {
		if secret, found := inv.Reveal(set, variable); found {
			return value.Member{Name: variable.Name, Value: value.Literal(secret)}
		}
	}
	return value.Member{Name: variable.Name, Value: value.String(withheld)}
}

// Outline returns the groups with their members in order, and no variables.
func (inv *Inventory) Outline() []Section {
	return slices.DeleteFunc(inv.newLayout().sections, isImplied)
}

// Layout returns the groups with their members and variables, such that Ansible
// gives every host its effective variables. Shared values stay on their groups.
// Where Ansible's order of groups would pick another value, the winner goes on the host.
func (inv *Inventory) Layout() []Section {
	sections, varsOf := inv.LazyLayout()
	for _, section := range sections {
		for i, entry := range section.Hosts {
			section.Hosts[i].Vars = varsOf(entry)
		}
	}
	return sections
}

// LazyLayout is Layout for a writer, which needs one host's variables at a time.
// It leaves them to varsOf, which is safe for concurrent use.
func (inv *Inventory) LazyLayout() (_ []Section, varsOf func(Entry) value.Map) {
	l := inv.newLayout()
	owners := l.templateOwners()
	groupVars := map[string][]Var{}
	for i, group := range l.groups {
		layers, owner := []Layer{group.layer("vars", group.Vars), group.layer("overrides", group.Overrides)}, owners[group.Name]
		if owner != nil {
			layers = append(layers, owner.Layers...)
		}
		// Written on a group, this variable would become its priority, so it goes on the hosts.
		groupVars[group.Name] = slices.DeleteFunc(winners(layers), func(v Var) bool { return v.Name == document.PriorityVariable })
		l.sections[i].Vars = inv.resolve(owner, groupVars[group.Name])
		if group.Priority != defaultPriority {
			l.sections[i].Vars.Add(document.PriorityVariable, value.Int(group.Priority))
		}
	}
	type combination struct { // of which a set has few
		set    *Set
		groups string
	}
	corrections := map[combination]Layer{}
	for _, set := range inv.Sets {
		for _, host := range set.Hosts {
			key := combination{set, strings.Join(host.Groups, "\n")}
			if _, known := corrections[key]; !known {
				corrections[key] = Layer{Vars: inv.resolve(set, misread(set, host, groupVars))}
			}
		}
	}
	return slices.DeleteFunc(l.sections, isImplied), func(entry Entry) value.Map {
		if entry.host == nil {
			return nil
		}
		correction := corrections[combination{entry.set, strings.Join(entry.host.Groups, "\n")}]
		return inv.resolveLayers(entry.set, slices.Concat([]Layer{correction}, entry.host.Layers))
	}
}

// misread returns the inherited variables that Ansible would not get from the written groups.
func misread(set *Set, host *Host, groupVars map[string][]Var) []Var {
	groups := set.groupsOf(host)
	return slices.DeleteFunc(winners(set.inherited(groups)), func(want Var) bool {
		for _, group := range slices.Backward(groups) {
			if got, found := Find(groupVars[group.Name], want.Name); found {
				return got.Same(want)
			}
		}
		return false
	})
}

func isImplied(section Section) bool {
	return section.Name == allGroup && len(section.Vars)+len(section.Overrides)+len(section.Hosts)+len(section.Children) == 0
}

type layout struct {
	sets     []*Set
	groups   []*Group
	sections []Section // one for each of groups
}

// newLayout puts the group all first and the node sets next, because Ansible
// orders the hosts of all by the groups in which it meets them.
func (inv *Inventory) newLayout() *layout {
	l := &layout{sets: inv.Sets}
	names, groups := []string{allGroup}, map[string]*Group{}
	for _, set := range inv.Sets {
		names = append(names, set.Name())
	}
	note := func(list []Group) {
		for i := range list {
			if groups[list[i].Name] == nil {
				groups[list[i].Name], names = &list[i], append(names, list[i].Name)
			}
		}
	}
	members, hosts, home := map[string][]*Host{}, map[string]*Host{}, map[*Host]*Set{}
	for _, set := range inv.Sets {
		note(set.Groups)
		for _, host := range set.Hosts {
			hosts[host.Name], home[host] = host, set
			for _, name := range host.Groups {
				members[name] = append(members[name], host)
			}
		}
	}
	note(inv.Groups)
	for _, name := range names {
		group := groups[name]
		if group == nil {
			continue
		}
		delete(groups, name)
		ordered := inOrder(group.Hosts, hosts, members[name])
		section := Section{Name: name, Children: group.Children, Hosts: make([]Entry, len(ordered))}
		for i, host := range ordered {
			if section.Hosts[i].Name = host.Name; home[host].Name() == name {
				section.Hosts[i].set, section.Hosts[i].host = home[host], host
			}
		}
		l.groups, l.sections = append(l.groups, group), append(l.sections, section)
	}
	return l
}

// inOrder returns the listed hosts that exist, and then the other members.
func inOrder(listed []string, hosts map[string]*Host, members []*Host) []*Host {
	var ordered []*Host
	placed := make(map[*Host]bool, len(listed))
	for _, name := range listed {
		if host := hosts[name]; host != nil {
			ordered, placed[host] = append(ordered, host), true
		}
	}
	for _, host := range members {
		if !placed[host] {
			ordered = append(ordered, host)
		}
	}
	return ordered
}

// templateOwners returns the sets whose template can be written on their group:
// those whose group has no host of another set, who would inherit it too.
func (l *layout) templateOwners() map[string]*Set {
	owners := map[string]*Set{}
	for _, set := range l.sets {
		owners[set.Name()] = set
	}
	for _, set := range l.sets {
		for _, group := range set.Groups {
			if owners[group.Name] != set {
				delete(owners, group.Name)
			}
		}
	}
	return owners
}
