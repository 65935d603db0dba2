package ansible

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// YAML returns an inventory for a file named *.yml.
func YAML(inv *inventory.Inventory) ([]byte, error) {
	return Tree(inv.Layout()).AppendYAML(nil), nil
}

// JSON returns the same structure as YAML, for a file named *.json. Ansible
// reads it several times faster.
func JSON(inv *inventory.Inventory) ([]byte, error) {
	return indented(Tree(inv.Layout()))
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
	var hostVars value.Map
	for _, set := range inv.Sets {
		for _, host := range set.Hosts {
			hostVars.Add(host.Name, value.Mapping(inv.HostVars(set, host)))
		}
	}
	listing := value.Map{{Name: "_meta", Value: value.Mapping(value.Map{{Name: "hostvars", Value: value.Mapping(hostVars)}})}}
	for _, section := range underAll(inv.Outline()) {
		hosts := make([]string, len(section.Hosts))
		for i, host := range section.Hosts {
			hosts[i] = host.Name
		}
		var group value.Map
		addUnlessEmpty(&group, "hosts", value.Strings(hosts))
		addUnlessEmpty(&group, "children", value.Strings(section.Children))
		// Ansible would take an empty group for a host. Its parent names it.
		addUnlessEmpty(&listing, section.Name, value.Mapping(group))
	}
	return indented(value.Mapping(listing))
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

func indented(tree value.Value) ([]byte, error) {
	encoded := jsontext.Value(tree.AppendJSON(nil))
	if err := encoded.Indent(jsontext.WithIndent("  ")); err != nil {
		return nil, fmt.Errorf("indent the inventory: %w", err)
	}
	return append(encoded, '\n'), nil
}
