package decisions

import (
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/hostpattern"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

// limitOf returns the machines that an order's patterns select: among a revision's hosts, the set's other machines, and those that are to come.
func (d *decider) limitOf(o Order, listing *revision.Revision, coming ...string) (map[string]bool, error) {
	names := o.Limit
	if len(names) > 0 && o.waited == nil { // a job that has waited names machines, some of which may have left
		var err error
		if names, err = d.matchable(d.hostsOf(listing).Inventory, coming).Select(o.Limit); err != nil {
			return nil, fault.New(fault.Invalid, "%s has %v; correct the limit.", d.set, err)
		}
	}
	limit := make(map[string]bool, len(names))
	for _, name := range names {
		limit[name] = true
	}
	return limit, nil
}

func (d *decider) matchable(set *inventory.Set, coming []string) (inv hostpattern.Inventory) {
	listed := map[string]bool{}
	ungrouped := hostpattern.Group{Name: "ungrouped"}
	for _, host := range set.Hosts {
		listed[host.Name], inv.Hosts = true, append(inv.Hosts, host.Name)
		if !slices.ContainsFunc(host.Groups, func(group string) bool { return group != set.Name() && group != "all" }) {
			ungrouped.Hosts = append(ungrouped.Hosts, host.Name)
		}
	}
	for _, machine := range d.machines {
		coming = append(coming, machine.Name)
	}
	for _, name := range coming {
		if name != "" && !listed[name] {
			listed[name], inv.Hosts = true, append(inv.Hosts, name)
		}
	}
	for _, section := range (&inventory.Inventory{Sets: []*inventory.Set{set}}).Outline() {
		group := hostpattern.Group{Name: section.Name, Children: section.Children}
		for _, entry := range section.Hosts {
			group.Hosts = append(group.Hosts, entry.Name)
		}
		inv.Groups = append(inv.Groups, group)
	}
	inv.Groups = append(inv.Groups, ungrouped)
	return inv
}
