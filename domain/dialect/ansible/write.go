package ansible

import (
	"slices"

	"rollcall/domain/inventory"
	"rollcall/domain/parallel"
	"rollcall/domain/value"
)

const (
	hostsPerRun = 50
	roomPerHost = 64
)

// YAML returns an inventory for a file named *.yml.
func YAML(inv *inventory.Inventory) ([]byte, error) {
	return Tree(inv.Layout()).AppendYAML(nil), nil
}

// JSON returns the same structure as YAML, for a file named *.json. Ansible
// reads it several times faster.
func JSON(inv *inventory.Inventory) ([]byte, error) {
	return append(appendIndented(nil, Tree(inv.Layout()), 0), '\n'), nil
}

// Tree returns sections in the structure of a YAML inventory.
func Tree(sections []inventory.Section) value.Value {
	groups := make(value.Map, 0, len(sections))
	for _, section := range sections {
		hosts := make(value.Map, len(section.Hosts))
		for i, host := range section.Hosts {
			hosts[i] = value.Member{Name: host.Name, Value: value.Mapping(host.Vars)}
		}
		var children, group value.Map
		for _, child := range section.Children {
			children.Add(child, value.Mapping(nil))
		}
		addUnlessEmpty(&group, "vars", value.Mapping(section.Vars))
		addUnlessEmpty(&group, "hosts", value.Mapping(hosts))
		addUnlessEmpty(&group, "children", value.Mapping(children))
		groups.Add(section.Name, value.Mapping(group))
	}
	return value.Mapping(groups)
}

// Script returns what ansible-inventory --list prints, and an inventory script must.
func Script(inv *inventory.Inventory) ([]byte, error) {
	out := appendHostVars([]byte("{\n  \"_meta\": {\n    \"hostvars\": {"), inv)
	out = append(out, "}\n  }"...)
	for _, section := range underAll(inv.Outline()) {
		hosts := make([]string, len(section.Hosts))
		for i, host := range section.Hosts {
			hosts[i] = host.Name
		}
		var group value.Map
		addUnlessEmpty(&group, "hosts", value.Strings(hosts))
		addUnlessEmpty(&group, "children", value.Strings(section.Children))
		// Ansible would take an empty group for a host. Its parent names it.
		if len(group) > 0 {
			out = appendMember(append(out, ','), value.Member{Name: section.Name, Value: value.Mapping(group)}, 1)
		}
	}
	return append(out, "\n}\n"...), nil
}

// appendHostVars resolves one host at a time, since all their effective variables
// together are several times the size of the text.
func appendHostVars(out []byte, inv *inventory.Inventory) []byte {
	type run struct {
		set   *inventory.Set
		hosts []*inventory.Host
	}
	var runs []run
	for _, set := range inv.Sets {
		for hosts := range slices.Chunk(set.Hosts, hostsPerRun) {
			runs = append(runs, run{set, hosts})
		}
	}
	texts := parallel.Map(runs, func(r run) (text []byte) {
		for i, host := range r.hosts {
			text = appendMember(append(text, ','), value.Member{Name: host.Name, Value: value.Mapping(inv.HostVars(r.set, host))}, 3)
			if i == 0 {
				text = slices.Grow(text, len(text)*len(r.hosts)) // the others are much like it
			}
		}
		return text
	})
	if len(texts) == 0 {
		return out
	}
	texts[0] = append(out, texts[0][len(","):]...)
	// With room for the groups that follow, so that all this is not copied again.
	room := make([]byte, len(runs)*hostsPerRun*roomPerHost)
	joined := slices.Concat(append(texts, room)...)
	return appendLine(joined[:len(joined)-len(room)], 2)
}

// underAll spells out the group all, with every group that has no parent as its child.
func underAll(sections []inventory.Section) []inventory.Section {
	all := inventory.Section{Name: "all"}
	hasParent := map[string]bool{}
	for _, section := range sections {
		for _, child := range section.Children {
			hasParent[child] = true
		}
	}
	if len(sections) > 0 && sections[0].Name == all.Name {
		all, sections = sections[0], sections[1:]
	}
	all.Children = append([]string{"ungrouped"}, all.Children...)
	for _, section := range sections {
		if !hasParent[section.Name] {
			all.Children = append(all.Children, section.Name)
		}
	}
	return append([]inventory.Section{all}, sections...)
}

func addUnlessEmpty(parent *value.Map, name string, content value.Value) {
	if len(content.Members()) > 0 {
		parent.Add(name, content)
	}
}

// appendIndented appends JSON with a line for each member.
func appendIndented(out []byte, v value.Value, depth int) []byte {
	if len(v.Members()) == 0 {
		return v.AppendJSON(out)
	}
	brackets := "{}"
	if v.Kind() == value.KindList {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, member := range v.Members() {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind() == value.KindList {
			out = appendIndented(appendLine(out, depth+1), member.Value, depth+1)
		} else {
			out = appendMember(out, member, depth+1)
		}
	}
	return append(appendLine(out, depth), brackets[1])
}

func appendMember(out []byte, member value.Member, depth int) []byte {
	out = value.String(member.Name).AppendJSON(appendLine(out, depth))
	return appendIndented(append(out, ": "...), member.Value, depth)
}

func appendLine(out []byte, depth int) []byte {
	out = append(out, '\n')
	for range depth {
		out = append(out, "  "...)
	}
	return out
}
