package ansible

import (
	"cmp"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const metaKey = "_meta"

var groupKeys = []string{"hosts", "children", "vars"}

// readTree reads a YAML inventory, or the output of ansible-inventory --list,
// which has lists of names in place of mappings and its hosts' variables apart.
func (f *fleet) readTree(tree *source.Tree) {
	var meta *source.Tree
	for key, content := range tree.Entries(f.report) {
		if key.Name == metaKey {
			meta = content
		} else {
			f.readGroup(key, content)
		}
	}
	if meta == nil {
		return
	}
	for key, hostVars := range meta.Entries(f.report) {
		if key.Name == "hostvars" {
			f.readHostVars(hostVars)
		}
	}
}

func (f *fleet) readHostVars(hostVars *source.Tree) {
	for key, vars := range hostVars.Entries(f.report) {
		if h := f.hostOf[key.Name]; h != nil {
			h.vars.merge(vars.Variables(f.report))
			f.flattened = true
		} else {
			f.report.Warnf(key, "no group has a host %.80s, so Ansible leaves it out, and so does Rollcall", key.Name)
		}
	}
}

func (f *fleet) readGroup(name source.Key, content *source.Tree) *group {
	g := f.group(name.Name, name.Position)
	switch {
	case content.IsList():
		f.readHosts(g, content)
	case content.Scalar() != "":
		f.report.Errorf(name, "%.80s stands where a group does, but has a single value; a group has hosts, children and vars", name.Name)
	}
	for key, part := range content.Entries(f.report) {
		switch key.Name {
		case "hosts":
			f.readHosts(g, part)
		case "children":
			for _, child := range f.namesIn(part) {
				f.addChild(g, f.group(child.Name, child.Position), child.Position)
			}
			for child, content := range part.Entries(f.report) {
				f.addChild(g, f.readGroup(child, content), child.Position)
			}
		case "vars":
			f.setGroupVars(g, part.Variables(f.report), key.Position)
		default:
			f.report.Warnf(key, "Ansible skips the key %.80q in group %.80s, and so does Rollcall; %s", key.Name, g.name, fault.Suggest(key.Name, groupKeys))
		}
	}
	return g
}

func (f *fleet) readHosts(g *group, hosts *source.Tree) {
	for _, name := range f.namesIn(hosts) {
		f.addPattern(name.Name, g, nil, name.Position)
	}
	for pattern, vars := range hosts.Entries(f.report) {
		f.addPattern(pattern.Name, g, vars.Variables(f.report), pattern.Position)
	}
}

// namesIn returns a list of names, or the one name that stands in place of a mapping.
func (f *fleet) namesIn(tree *source.Tree) []source.Key {
	items := tree.Items()
	if name := tree.Scalar(); name != "" {
		items = append(items, tree)
	}
	names := make([]source.Key, 0, len(items))
	for _, item := range items {
		// Ansible marks the names that an inventory plugin found as unsafe.
		name := source.Key{Name: cmp.Or(item.Scalar(), item.Scalar("__ansible_unsafe")), Position: item.Position(nil)}
		if name.Name == "" {
			f.report.Errorf(name, `expected a name; to give it variables, write "name:" without the dash`)
			continue
		}
		names = append(names, name)
	}
	return names
}

// share undoes the flattening of --list: a value that every host of a group has
// goes back on the group, the largest first. No other group can then have that
// variable for any of its hosts, so the order of groups cannot change a value.
func (f *fleet) share() {
	if slices.ContainsFunc(f.groups, func(g *group) bool { return len(g.vars.Map)+len(g.overrides.Map) > 0 }) {
		return
	}
	all := f.groupOf[allGroup]
	all.vars.merge(takeCommon(f.hosts))
	for _, g := range slices.SortedStableFunc(slices.Values(f.groups), func(a, b *group) int { return len(b.hosts) - len(a.hosts) }) {
		if g != all && g.name != ungrouped && len(g.children) == 0 {
			g.vars.merge(takeCommon(g.hosts))
		}
	}
}

// takeCommon removes and returns the variables that all of two or more hosts have alike.
func takeCommon(hosts []*host) value.Map {
	if len(hosts) < 2 {
		return nil
	}
	first, common := hosts[0].vars.Map, map[string]value.Value{}
	for _, member := range first {
		common[member.Name] = member.Value
	}
	delete(common, priorityVariable)
	for _, h := range hosts[1:] {
		still := make(map[string]value.Value, len(common))
		for _, member := range h.vars.Map {
			if shared, found := common[member.Name]; found && identical(shared, member.Value) {
				still[member.Name] = shared
			}
		}
		if common = still; len(common) == 0 {
			return nil
		}
	}
	isCommon := func(member value.Member) bool { _, found := common[member.Name]; return found }
	taken := slices.DeleteFunc(slices.Clone(first), func(member value.Member) bool { return !isCommon(member) })
	for _, h := range hosts {
		h.vars = variables{Map: slices.DeleteFunc(slices.Clone(h.vars.Map), isCommon)}
	}
	return taken
}

// identical is stricter than Equal: a template that loops over a mapping sees the order of its keys.
func identical(a, b value.Value) bool {
	return a.Kind() == b.Kind() && a.Text() == b.Text() &&
		slices.EqualFunc(a.Members(), b.Members(), func(a, b value.Member) bool { return a.Name == b.Name && identical(a.Value, b.Value) })
}
