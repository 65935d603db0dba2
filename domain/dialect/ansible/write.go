package ansible

import (
	"rollcall/domain/inventory"
	"rollcall/domain/stream"
	"rollcall/domain/value"
)

// YAML returns an inventory for a file named *.yml.
func YAML(inv *inventory.Inventory) stream.Output {
	return groupsOf(inv.LazyLayout()).yaml().Write
}

// JSON returns the same structure as YAML, for a file named *.json. Ansible
// reads it several times faster.
func JSON(inv *inventory.Inventory) stream.Output {
	return groupsOf(inv.LazyLayout()).json().Write
}

// Tree returns what JSON does as one value, for sections whose hosts have their variables.
func Tree(sections []inventory.Section) value.Value {
	return groupsOf(sections, func(entry inventory.Entry) value.Map { return entry.Vars }).whole()
}

func groupsOf(sections []inventory.Section, varsOf func(inventory.Entry) value.Map) outline {
	groups := make(outline, len(sections))
	for i, section := range sections {
		var group, hosts outline
		for _, host := range section.Hosts {
			hosts = append(hosts, branch{name: host.Name, leaf: func() value.Value { return value.Mapping(varsOf(host)) }})
		}
		var children value.Map
		for _, child := range section.Children {
			children.Add(child, value.Mapping(nil))
		}
		group.addUnlessEmpty("vars", value.Mapping(section.Vars))
		if len(hosts) > 0 {
			group = append(group, branch{name: "hosts", inner: hosts})
		}
		group.addUnlessEmpty("children", value.Mapping(children))
		groups[i] = branch{name: section.Name, inner: group}
	}
	return groups
}

// Script returns what ansible-inventory --list prints, and an inventory script must.
func Script(inv *inventory.Inventory) stream.Output {
	var hostVars outline
	for _, set := range inv.Sets {
		for _, host := range set.Hosts {
			hostVars = append(hostVars, branch{name: host.Name, leaf: func() value.Value { return value.Mapping(inv.HostVars(set, host)) }})
		}
	}
	listing := outline{{name: "_meta", inner: outline{{name: "hostvars", inner: hostVars}}}}
	for _, section := range underAll(inv.Outline()) {
		hosts := make([]string, len(section.Hosts))
		for i, host := range section.Hosts {
			hosts[i] = host.Name
		}
		var group outline
		group.addUnlessEmpty("hosts", value.Strings(hosts))
		group.addUnlessEmpty("children", value.Strings(section.Children))
		// Ansible would take an empty group for a host. Its parent names it.
		if len(group) > 0 {
			listing = append(listing, branch{name: section.Name, inner: group})
		}
	}
	return listing.json().Write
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
