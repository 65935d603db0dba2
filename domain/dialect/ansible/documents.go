package ansible

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// defaultName does not depend on the name of a file, so that an inventory is the
// same node set whether it arrives as a folder, an archive or pasted text.
const defaultName = "inventory"

var plainAddress = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._]*$`)

// documents returns the hosts as one node set, and their groups.
func (f *fleet) documents(name, environment string, origin *document.Origin, at fault.Position) []*document.Document {
	// Nodes are in the order of groups.all, so that a play on all meets them as before.
	hosts := f.groupOf[allGroup].everyHost()
	if len(hosts) < len(f.hosts) {
		hosts = f.hosts // some are in a cycle of groups, which compiling reports
	}
	origin.Ungrouped = f.keepUngrouped()
	f.warnOfPasswords(at)
	name = f.nodeSetName(name, hosts)
	origin.HasGroup = f.groupOf[name] != nil

	nodes := make(source.Ordered[document.Node], len(hosts))
	order, places := make(map[*host]int, len(hosts)), make(map[string]fault.Position, len(hosts))
	for i, h := range hosts {
		nodes[i] = source.Entry[document.Node]{Name: h.name, Value: h.node(name)}
		order[h], places[h.name] = i, h.at
	}
	from := document.HostOrigin{Top: at, Hosts: places, FieldHasHost: true}
	docs := []*document.Document{document.NewImported(name, environment, nodes, from, f.report)}
	docs[0].Spec.(*document.NodeSet).Origin = origin
	for _, g := range f.groups {
		spec := g.spec(order)
		if g.name == allGroup {
			spec.Children = f.hostlessGroups()
		}
		if g.needsDocument(spec) {
			from := groupOrigin{at: cmp.Or(g.at, at), childrenAt: g.childrenAt, overridesAt: g.overridesAt}
			docs = append(docs, document.NewImportedGroup(g.name, docs[0].Key(), spec, from, f.report))
		}
	}
	return docs
}

// keepUngrouped renames the group ungrouped if it has anything to keep, since a
// machine in a node set is no longer ungrouped to Ansible. It returns the new name, if any.
func (f *fleet) keepUngrouped() string {
	g := f.groupOf[ungrouped]
	if len(g.vars.Map)+len(g.overrides.Map)+len(g.children) == 0 && !g.hasParent {
		return ""
	}
	g.name = f.freeName("ungrouped_hosts")
	f.groupOf[g.name] = g
	f.report.Warnf(cmp.Or(g.at, f.groupOf[allGroup].at), "the group ungrouped is called %s here, because every machine is in its node set's group; "+
		"the runs of an exact node set still call it ungrouped", g.name)
	return g.name
}

// warnOfPasswords names the first place that has each, since a fleet tends to repeat one on every host.
func (f *fleet) warnOfPasswords(first fault.Position) {
	unseen := []string{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password", "ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"}
	check := func(owner string, vars value.Map, at fault.Position) {
		for _, variable := range vars {
			i := slices.Index(unseen, variable.Name)
			if i < 0 || variable.Value.Text() == "" || variable.Value.Kind() == value.KindVault || strings.Contains(variable.Value.Text(), "{{") {
				continue
			}
			unseen = slices.Delete(unseen, i, i+1)
			f.report.Warnf(cmp.Or(at, first), "the %s of %s is stored in the clear, where every viewer can read it; "+
				"encrypt it with ansible-vault, or use ssh.passwordSecret or ssh.becomeSecret", variable.Name, owner)
		}
	}
	for _, g := range f.groups {
		check(g.name, slices.Concat(g.vars.Map, g.overrides.Map), g.at)
	}
	for _, h := range f.hosts {
		check(h.name, h.vars.Map, h.at)
	}
}

func (f *fleet) freeName(wanted string) string {
	name := wanted
	for n := 2; f.groupOf[name] != nil || f.hostOf[name] != nil; n++ {
		name = wanted + "-" + strconv.Itoa(n)
	}
	return name
}

// nodeSetName keeps the node set's own group from adding hosts to one of the inventory's.
func (f *fleet) nodeSetName(asked string, hosts []*host) string {
	name := cmp.Or(asked, defaultName)
	g := f.groupOf[name]
	switch {
	case g != nil && len(g.hosts) == len(hosts):
	case asked == "":
		return f.freeName(name)
	case g == nil && f.hostOf[name] != nil:
		f.report.Errorf(f.hostOf[name].at, "a node set is also a group, and Ansible mixes up a group and a host of one name; give the node set another name than %s", name)
	case g == nil:
	case len(g.everyHost()) == len(hosts):
		g.hosts = g.everyHost()
	default:
		f.report.Errorf(g.at, "a node set is also a group, so calling it %s would put every host into this group; give the node set another name", name)
	}
	return name
}

func (h *host) node(nodeSet string) document.Node {
	var node document.Node
	for _, g := range h.groups {
		if g.name != ungrouped && g.name != nodeSet {
			node.Groups = append(node.Groups, g.name)
		}
	}
	node.Vars = h.vars.Map
	isAddress := func(variable value.Member) bool {
		return variable.Name == inventory.HostVariable && variable.Value.Kind() == value.KindString && plainAddress.MatchString(variable.Value.Text())
	}
	switch i := slices.IndexFunc(node.Vars, isAddress); {
	case i == 0: // as is usual, which saves a copy
		node.Address, node.Vars = node.Vars[0].Value.Text(), node.Vars[1:]
	case i > 0:
		node.Address, node.Vars = node.Vars[i].Value.Text(), slices.Concat(node.Vars[:i], node.Vars[i+1:])
	}
	return node
}

// spec lists the group's hosts only if their order is not that of the nodes.
func (g *group) spec(order map[*host]int) *document.Group {
	spec := &document.Group{Priority: g.priority, Vars: g.vars.Map, Overrides: g.overrides.Map}
	if g.name == allGroup {
		return spec
	}
	for _, child := range g.children {
		spec.Children = append(spec.Children, child.name)
	}
	if !slices.IsSortedFunc(g.hosts, func(a, b *host) int { return order[a] - order[b] }) {
		for _, h := range g.hosts {
			spec.Hosts = append(spec.Hosts, h.name)
		}
	}
	return spec
}

// hostlessGroups go under all, by which a run's inventory has them: templates loop over groups that may be empty.
func (f *fleet) hostlessGroups() []string {
	parents, hasHosts := map[*group][]*group{}, map[*group]bool{}
	var queue []*group
	for _, g := range f.groups {
		for _, child := range g.children {
			parents[child] = append(parents[child], g)
		}
		if len(g.hosts) > 0 || g.name == allGroup || g.name == ungrouped {
			queue = append(queue, g)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if !hasHosts[queue[0]] {
			hasHosts[queue[0]], queue = true, append(queue, parents[queue[0]]...)
		}
	}
	var names []string
	for _, g := range f.groups {
		if !hasHosts[g] {
			names = append(names, g.name)
		}
	}
	return names
}

// needsDocument is false for a group that only has members, which exists once it is named.
func (g *group) needsDocument(spec *document.Group) bool {
	return g.name != ungrouped && (spec.Priority != nil || len(spec.Vars)+len(spec.Overrides)+len(spec.Children)+len(spec.Hosts) > 0)
}

// groupOrigin leads a problem in a converted group back to the line that first names it, or to its group_vars.
type groupOrigin struct{ at, childrenAt, overridesAt fault.Position }

func (o groupOrigin) Position(path source.Path) fault.Position {
	if len(path) > 1 && path[1] == "overrides" {
		return cmp.Or(o.overridesAt, o.at)
	}
	if slices.Contains(path, "children") {
		return o.childrenAt
	}
	return o.at
}
