// Package inventory compiles node sets into hosts, groups and variables.
//
// Variables are kept as the layers that they were written in, so that a shared
// value is held once and every value knows its source. No secret value enters
// an inventory: it holds references, which a writer may resolve.
package inventory

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// Set is one compiled node set. It is stored as JSON, so its tags are a format.
type Set struct {
	Metadata document.Metadata `json:"metadata"`
	// Groups are those that have a host of the set, lowest precedence first.
	Groups []Group `json:"groups"`
	// Layers are the template's variables, lowest precedence first.
	Layers []Layer `json:"layers,omitempty"`
	Hosts  []*Host `json:"-"`
	// Blueprint is set for a pool, whose hosts come from WithMembers.
	Blueprint *Blueprint `json:"blueprint,omitempty"`

	indexOnce sync.Once
	position  map[string]int   // of each group
	parents   map[string][]int // the positions of each group's parents
}

// Host is one machine of a set.
type Host struct {
	Name string `json:"name"`
	// Groups are those that name the host or that it names, its set's included.
	Groups    []string          `json:"groups"`
	Labels    map[string]string `json:"labels,omitempty"`
	Addresses []Address         `json:"addresses,omitempty"`
	KeySecret string            `json:"keySecret,omitempty"`
	Layers    []Layer           `json:"layers,omitempty"`

	Connection document.Connection `json:"connection,omitzero"`

	// Provisioning reads these. Needs are a node's own, and Zone is a pool member's.
	HostName string          `json:"hostName,omitempty"`
	Zone     string          `json:"zone,omitempty"`
	Needs    *document.Needs `json:"needs,omitempty"`
	Units    []string        `json:"units,omitempty"`
}

// Address is a host's lease on a network.
type Address struct {
	Network      string     `json:"network"`
	Subnet       string     `json:"subnet"`
	IP           netip.Addr `json:"address"`
	DefaultRoute bool       `json:"defaultRoute,omitempty"`
}

// InWords returns the address with its network.
func (a Address) InWords() string { return a.IP.String() + " (" + a.Network + ")" }

// Layer is the variables of one source.
type Layer struct {
	Source Source    `json:"source"`
	Vars   value.Map `json:"vars"`
	// Secrets has an entry for each of Vars if the source is a Secret. Vars then holds masks.
	Secrets []SecretRef `json:"secrets,omitempty"`
}

// SecretRef stands for a secret value.
type SecretRef struct {
	Secret string `json:"secret"`
	Key    string `json:"key"`
	Digest string `json:"digest"` // keyed, so that it cannot be used to guess the value
}

// Source is where a variable is written, or what it is generated from.
type Source struct {
	Kind document.Kind `json:"kind"`
	Name string        `json:"name"`
	// Part is a field of the spec, or for a Network the subnet.
	Part string `json:"part,omitempty"`
}

func (s Source) String() string {
	if s.Part == "" {
		return string(s.Kind) + " " + s.Name
	}
	return string(s.Kind) + " " + s.Name + " (" + s.Part + ")"
}

// Var is one value that a layer gives to a name.
type Var struct {
	Name   string
	Value  value.Value // masked if Secret is set
	Secret *SecretRef
	Source *Source
}

// Same reports whether two variables have the same value.
func (v Var) Same(other Var) bool {
	if v.Secret != nil && other.Secret != nil {
		return v.Secret.Digest == other.Secret.Digest
	}
	return v.Secret == other.Secret && v.Value.Equal(other.Value)
}

// Explained is a host's variable with the values that it hides, nearest first.
type Explained struct {
	Var
	Shadowed []Var
}

// Name returns the name of the node set.
func (s *Set) Name() string { return s.Metadata.Name }

// Vars returns a host's effective variables, by name.
func (s *Set) Vars(host *Host) []Var { return winners(s.layersOf(host)) }

// Explain returns a host's effective variables, by name, each with what it hides.
func (s *Set) Explain(host *Host) []Explained {
	var explained []Explained
	for candidate := range candidates(s.layersOf(host)) {
		if last := len(explained) - 1; last >= 0 && explained[last].Name == candidate.Name {
			explained[last].Shadowed = append(explained[last].Shadowed, candidate)
		} else {
			explained = append(explained, Explained{Var: candidate})
		}
	}
	return explained
}

// GroupNames returns every group that a host is in, directly or not, by name.
func (s *Set) GroupNames(host *Host) []string {
	var names []string
	for _, group := range s.groupsOf(host) {
		if group.Name != allGroup {
			names = append(names, group.Name)
		}
	}
	slices.Sort(names)
	return names
}

// layersOf is the order of precedence, lowest first.
func (s *Set) layersOf(host *Host) []Layer {
	return slices.Concat(s.inherited(s.groupsOf(host)), host.Layers)
}

func (s *Set) inherited(groups []*Group) []Layer {
	var vars, overrides []Layer
	for _, group := range groups {
		if len(group.Vars) > 0 {
			vars = append(vars, group.layer("vars", group.Vars))
		}
		if len(group.Overrides) > 0 {
			overrides = append(overrides, group.layer("overrides", group.Overrides))
		}
	}
	return slices.Concat(vars, overrides, s.Layers)
}

// groupsOf returns a host's groups and their ancestors, lowest precedence first.
func (s *Set) groupsOf(host *Host) []*Group {
	s.indexOnce.Do(func() {
		s.position, s.parents = map[string]int{}, map[string][]int{}
		for i, group := range s.Groups {
			s.position[group.Name] = i
			for _, child := range group.Children {
				s.parents[child] = append(s.parents[child], i)
			}
		}
	})
	found := []int{s.position[allGroup]}
	add := func(position int) {
		if !slices.Contains(found, position) {
			found = append(found, position)
		}
	}
	for _, name := range host.Groups {
		add(s.position[name])
	}
	for i := 0; i < len(found); i++ {
		for _, parent := range s.parents[s.Groups[found[i]].Name] {
			add(parent)
		}
	}
	slices.Sort(found)
	groups := make([]*Group, len(found))
	for i, position := range found {
		groups[i] = &s.Groups[position]
	}
	return groups
}

// candidates yields every value in the layers, by name and then by falling precedence.
func candidates(layers []Layer) iter.Seq[Var] {
	// Sorting these is several times faster than sorting the variables themselves.
	type slot struct {
		name          string
		layer, member int32
	}
	return func(yield func(Var) bool) {
		slots := make([]slot, 0, 64) // on the stack
		for i := range layers {
			for j := range layers[i].Vars {
				slots = append(slots, slot{layers[i].Vars[j].Name, int32(i), int32(j)})
			}
		}
		slices.SortFunc(slots, func(a, b slot) int { return cmp.Or(strings.Compare(a.name, b.name), int(b.layer-a.layer)) })
		for _, slot := range slots {
			layer := &layers[slot.layer]
			candidate := Var{Name: slot.name, Value: layer.Vars[slot.member].Value, Source: &layer.Source}
			if layer.Secrets != nil {
				candidate.Secret = &layer.Secrets[slot.member]
			}
			if !yield(candidate) {
				return
			}
		}
	}
}

// winnersAs returns the value of highest precedence for each name, by name, converted.
func winnersAs[T any](layers []Layer, convert func(Var) T) []T {
	count := 0
	for i := range layers {
		count += len(layers[i].Vars)
	}
	kept, last := make([]T, 0, count), ""
	for candidate := range candidates(layers) {
		if len(kept) == 0 || candidate.Name != last {
			kept, last = append(kept, convert(candidate)), candidate.Name
		}
	}
	return kept
}

func winners(layers []Layer) []Var { return winnersAs(layers, func(v Var) Var { return v }) }

// Find returns the variable of a name from a list that is sorted by name.
func Find(vars []Var, name string) (Var, bool) {
	i, found := slices.BinarySearchFunc(vars, name, func(v Var, name string) int { return cmp.Compare(v.Name, name) })
	if !found {
		return Var{}, false
	}
	return vars[i], true
}
