package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/value"
)

const (
	allGroup        = "all"
	defaultPriority = 1
)

// Group is an Ansible group.
type Group struct {
	Name string `json:"name"`
	// Depth is the longest way down from the group all.
	Depth     int       `json:"depth"`
	Priority  int       `json:"priority"`
	Children  []string  `json:"children,omitempty"`
	Hosts     []string  `json:"hosts,omitempty"` // members that come first, in this order
	Vars      value.Map `json:"vars,omitempty"`
	Overrides value.Map `json:"overrides,omitempty"`
}

func (g *Group) layer(field string, vars value.Map) Layer {
	return Layer{Source: Source{Kind: document.KindGroup, Name: g.Name, Part: field}, Vars: vars}
}

// compareGroups is the order in which Ansible applies the variables of groups.
func compareGroups(a, b Group) int {
	return cmp.Or(cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Name, b.Name))
}

// Hierarchy is the groups of one environment.
type Hierarchy struct {
	documents map[string]*document.Document
	parents   map[string][]string // of each group
	listedIn  map[string][]string // the groups whose hosts name each machine
	depths    map[string]int
}

// NewHierarchy relates the Group documents of an environment, and reports cycles among them.
func NewHierarchy(groups []*document.Document, report *fault.Report) *Hierarchy {
	h := &Hierarchy{
		documents: map[string]*document.Document{},
		parents:   map[string][]string{},
		listedIn:  map[string][]string{},
		depths:    map[string]int{allGroup: 0},
	}
	for _, doc := range groups {
		name, spec := doc.Metadata.Name, doc.Spec.(*document.Group)
		h.documents[name] = doc
		for _, child := range spec.Children {
			h.parents[child] = append(h.parents[child], name)
		}
		for _, host := range spec.Hosts {
			h.listedIn[host] = append(h.listedIn[host], name)
		}
	}
	for _, doc := range groups {
		h.measure(doc.Metadata.Name, nil, report)
		for _, child := range doc.Spec.(*document.Group).Children {
			h.measure(child, nil, report)
		}
	}
	return h
}

// measure finds a group's depth. below is the way up to it so far.
func (h *Hierarchy) measure(name string, below []string, report *fault.Report) int {
	const measuring = -1
	switch depth, known := h.depths[name]; {
	case depth == measuring:
		cycle := slices.Concat(below[slices.Index(below, name):], []string{name})
		slices.Reverse(cycle)
		report.Errorf(h.documents[name].At("spec", "children"), "groups contain each other (%s); take one out of its parent", strings.Join(cycle, " > "))
		return 0
	case known:
		return depth
	}
	h.depths[name] = measuring
	depth := 1
	for _, parent := range h.parents[name] {
		depth = max(depth, h.measure(parent, append(below, name), report)+1)
	}
	h.depths[name] = depth
	return depth
}

// Groups returns every group that has a document, lowest precedence first.
func (h *Hierarchy) Groups() []Group {
	return h.withAncestors(slices.Collect(maps.Keys(h.documents)))
}

// withAncestors returns the named groups and those above them, lowest precedence first.
func (h *Hierarchy) withAncestors(names []string) []Group {
	var groups []Group
	seen := map[string]bool{}
	for queue := append(names, allGroup); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			groups = append(groups, h.group(name))
			queue = append(queue, h.parents[name]...)
		}
	}
	slices.SortFunc(groups, compareGroups)
	return groups
}

func (h *Hierarchy) group(name string) Group {
	group := Group{Name: name, Depth: 1, Priority: defaultPriority}
	if depth, known := h.depths[name]; known {
		group.Depth = depth
	}
	if doc := h.documents[name]; doc != nil {
		spec := doc.Spec.(*document.Group)
		group.Children, group.Hosts, group.Vars, group.Overrides = spec.Children, spec.Hosts, spec.Vars, spec.Overrides
		if spec.Priority != nil {
			group.Priority = *spec.Priority
		}
	}
	return group
}
