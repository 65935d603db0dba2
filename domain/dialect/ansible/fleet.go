package ansible

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/value"
)

const (
	allGroup         = "all"
	ungrouped        = "ungrouped"
	priorityVariable = document.PriorityVariable
	// rangeBudget bounds what ranges may add, in bytes of variables. A host costs hostWeight more.
	rangeBudget = 256 << 20
	hostWeight  = 128
)

// fleet is an inventory as Ansible holds it while it reads one file after another.
type fleet struct {
	report  *fault.Report
	lenient bool

	hosts    []*host
	groups   []*group
	hostOf   map[string]*host
	groupOf  map[string]*group
	members  map[membership]bool
	expanded int
	// uncounted are the inventory's files, until their hosts have been counted.
	uncounted []inventoryFile
	// listed, if it is set, collects the patterns in place of their hosts.
	listed *[]listedPattern
	// flattened is set by a file that spells out each host's effective variables.
	flattened bool
}

type host struct {
	name   string
	at     fault.Position
	vars   variables
	groups []*group
}

type group struct {
	name            string
	at              fault.Position
	hosts           []*host
	children        []*group
	childrenAt      fault.Position
	hasParent       bool // other than all
	priority        *int
	vars, overrides variables
	overridesAt     fault.Position // its file or folder under group_vars
}

type membership struct {
	of    *group
	host  *host
	child *group
}

func newFleet(report *fault.Report, lenient bool) *fleet {
	f := &fleet{report: report, lenient: lenient, hostOf: map[string]*host{}, groupOf: map[string]*group{}, members: map[membership]bool{}}
	f.addChild(f.group(allGroup, fault.Position{}), f.group(ungrouped, fault.Position{}), fault.Position{})
	return f
}

// group returns the group of a name, which exists from its first mention.
func (f *fleet) group(name string, at fault.Position) *group {
	g := f.groupOf[name]
	if g == nil {
		g = &group{name: name}
		f.groupOf[name], f.groups = g, append(f.groups, g)
	}
	if g.at.File == "" {
		g.at = at
	}
	return g
}

// join records a membership, and reports whether it is new.
func (f *fleet) join(m membership) bool {
	known := f.members[m]
	f.members[m] = true
	return !known
}

func (f *fleet) addChild(parent, child *group, at fault.Position) {
	if f.join(membership{of: parent, child: child}) {
		parent.children, parent.childrenAt = append(parent.children, child), at
		child.hasParent = child.hasParent || parent.name != allGroup
	}
}

// addPattern adds the hosts that a name with ranges and a port stands for.
func (f *fleet) addPattern(pattern string, to *group, vars value.Map, at fault.Position) {
	if f.expanded > rangeBudget {
		return // reported already
	}
	hosts, err := parsePattern(pattern)
	if hosts.count > 1 {
		f.expanded += hosts.count * (hostWeight + len(value.Mapping(vars).AppendJSON(nil)))
	}
	switch {
	case f.listed != nil:
		*f.listed = append(*f.listed, listedPattern{hosts, at})
	case errors.Is(err, errReversed) && f.lenient:
		f.report.Warnf(at, "%.80q is left out: %v", pattern, err)
	case err != nil:
		f.report.Errorf(at, "%.80q cannot be read: %v", pattern, err)
	case f.expanded > rangeBudget:
		f.report.Errorf(at, "with %.80q, ranges expand the inventory past the limit of %d MiB; narrow them, or move their variables to a group", pattern, rangeBudget>>20)
	case f.fits():
		for i := range hosts.count {
			f.addHost(hosts.name(i), hosts.port, to, vars, at)
		}
	}
}

func (f *fleet) addHost(name string, port int, to *group, vars value.Map, at fault.Position) {
	h := f.hostOf[name]
	if h == nil {
		if len(f.hosts) == maxHosts {
			f.refuseAsTooLarge(at)
			return
		}
		h = &host{name: name, at: at}
		f.hostOf[name], f.hosts = h, append(f.hosts, h)
		if port != 0 {
			h.vars.set("ansible_port", value.Int(port))
		}
	}
	if f.join(membership{of: to, host: h}) {
		to.hosts, h.groups = append(to.hosts, h), append(h.groups, to)
	}
	if namesake := f.groupOf[name]; namesake != nil && len(vars) > 0 {
		f.report.Warnf(at, "a group is also called %s, so Ansible gives these variables to the group, and so does Rollcall; rename one of the two", name)
		f.setGroupVars(namesake, vars, at)
	} else {
		h.vars.merge(vars)
	}
}

func (f *fleet) setGroupVars(g *group, vars value.Map, at fault.Position) {
	for _, variable := range vars {
		if variable.Name != priorityVariable {
			g.vars.set(variable.Name, variable.Value)
			continue
		}
		whole, _, _ := strings.Cut(strings.TrimSpace(variable.Value.Text()), ".")
		priority, err := strconv.Atoi(whole)
		if err != nil {
			f.report.Errorf(at, "the %s of %s is not a whole number; write one such as 10", priorityVariable, g.name)
		}
		g.priority = &priority
	}
}

// reconcile does what Ansible does after the last file: a group without a parent
// goes under all, and ungrouped holds the hosts that have no other group.
func (f *fleet) reconcile() {
	all, rest := f.groupOf[allGroup], f.groupOf[ungrouped]
	for _, g := range f.groups {
		if g != all && !g.hasParent {
			f.addChild(all, g, all.childrenAt)
		}
	}
	for _, h := range f.hosts {
		h.groups = slices.DeleteFunc(h.groups, func(g *group) bool { return g == all || g == rest })
		if len(h.groups) == 0 && f.join(membership{of: rest, host: h}) {
			rest.hosts = append(rest.hosts, h)
		}
	}
	rest.hosts = slices.DeleteFunc(rest.hosts, func(h *host) bool { return len(h.groups) > 0 })
	for _, h := range rest.hosts {
		h.groups = append(h.groups, rest)
	}
}

// everyHost returns the hosts of a group and of those below it, in the order of Ansible's groups[name].
func (g *group) everyHost() []*host {
	var hosts []*host
	met, queued := map[*host]bool{}, map[*group]bool{g: true}
	for queue := []*group{g}; len(queue) > 0; queue = queue[1:] {
		for _, h := range queue[0].hosts {
			if !met[h] {
				met[h], hosts = true, append(hosts, h)
			}
		}
		for _, child := range queue[0].children {
			if !queued[child] {
				queued[child], queue = true, append(queue, child)
			}
		}
	}
	return hosts
}

// variables is a value.Map in which a later value replaces an earlier one. Most
// hosts get theirs in one piece, which is kept as it is until something changes it.
type variables struct {
	value.Map
	index map[string]int // nil while Map may be shared
}

func (v *variables) merge(more value.Map) {
	if len(v.Map) == 0 {
		v.Map, v.index = more, nil
		return
	}
	for _, member := range more {
		v.set(member.Name, member.Value)
	}
}

func (v *variables) set(name string, to value.Value) {
	if v.index == nil {
		v.Map, v.index = slices.Clone(v.Map), make(map[string]int, len(v.Map))
		for i, member := range v.Map {
			v.index[member.Name] = i
		}
	}
	if i, found := v.index[name]; found {
		v.Map[i].Value = to
	} else {
		v.index[name] = len(v.Map)
		v.Add(name, to)
	}
}
