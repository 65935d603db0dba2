package plans

import (
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// newHostsShown is enough to see whether an input was understood.
const newHostsShown = 50

// NewHost is a machine that a plan adds, as Ansible will see it. Its secrets are masked.
type NewHost struct {
	Name        string    `json:"name"`
	NodeSet     string    `json:"nodeSet"`
	Environment string    `json:"environment"`
	Address     string    `json:"address,omitempty"`
	Groups      []string  `json:"groups"`
	Vars        value.Map `json:"vars"`
}

// FirstNewHosts describes the first listed hosts that the plan adds, and counts all of them.
func (p *Plan) FirstNewHosts() (hosts []NewHost, total int) {
	for _, planned := range p.NodeSets {
		compiled := p.Revisions[document.KindNodeSet.Key(planned.Environment, planned.Name)]
		if compiled == nil || compiled.Pool != nil {
			continue
		}
		isShown := map[string]bool{}
		for _, machine := range planned.Machines {
			if machine.Action != rollout.Create {
				continue
			}
			if total++; total <= newHostsShown {
				isShown[machine.Name] = true
			}
		}
		for _, host := range compiled.Inventory.Hosts {
			if isShown[host.Name] {
				hosts = append(hosts, newHost(planned, compiled.Inventory, host))
			}
		}
	}
	return hosts, total
}

func newHost(planned NodeSetPlan, set *inventory.Set, host *inventory.Host) NewHost {
	described := NewHost{Name: host.Name, NodeSet: planned.Name, Environment: planned.Environment, Groups: set.GroupNames(host)}
	for _, variable := range set.Vars(host) {
		if variable.Name == inventory.HostVariable && variable.Value.Kind() == value.KindString {
			described.Address = variable.Value.Text()
		} else {
			described.Vars.Add(variable.Name, variable.Value)
		}
	}
	return described
}
