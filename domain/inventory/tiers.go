package inventory

import (
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// Tiers is Layout with each variable at the level where Ansible would have read it, so that the group_vars
// beside a playbook fall between them as they do without Rollcall. A template's variables go on its hosts.
func (inv *Inventory) Tiers() []Section {
	l := inv.newLayout()
	for i, group := range l.groups {
		section := &l.sections[i]
		section.Vars, section.Overrides = slices.Clone(group.Vars), group.Overrides
		if group.Priority != defaultPriority {
			section.Vars.Add(document.PriorityVariable, value.Int(group.Priority))
		}
		for j, entry := range section.Hosts {
			if entry.host != nil {
				section.Hosts[j].Vars = inv.resolveLayers(entry.set, slices.Concat(entry.set.Layers, entry.host.Layers))
			}
		}
	}
	return slices.DeleteFunc(l.sections, isImplied)
}
