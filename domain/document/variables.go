package document

import (
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// VarSet is variables that node sets share.
type VarSet struct {
	Vars value.Map `json:"vars,omitempty"`
}

func (s *VarSet) validate(at source.Place, report *fault.Report) {
	checkVars(s.Vars, at.Field("vars"), report)
}

// Group is an Ansible group that cuts across the node sets of an environment.
type Group struct {
	Children []string `json:"children,omitempty"`
	// Hosts are members that come first, in this order.
	Hosts    []string  `json:"hosts,omitempty"`
	Priority *int      `json:"priority,omitempty"`
	Vars     value.Map `json:"vars,omitempty"`
	// Overrides is Ansible's group_vars/ layer, which beats the vars of every group.
	Overrides value.Map `json:"overrides,omitempty"`
}

func (g *Group) validate(at source.Place, report *fault.Report) {
	checkNames(g.Children, checkGroupName, at.Field("children"), report)
	if i := slices.Index(g.Children, "all"); i >= 0 {
		report.Errorf(at.Field("children").Index(i), "the group all contains every other, and cannot be a child; remove it")
	}
	checkNames(g.Hosts, checkMachineName, at.Field("hosts"), report)
	checkVars(g.Vars, at.Field("vars"), report)
	if _, found := g.Vars.Get(PriorityVariable); found {
		report.Errorf(at.Field("vars", PriorityVariable), "this is no ordinary variable; set spec.priority instead")
	}
	checkVars(g.Overrides, at.Field("overrides"), report)
}
