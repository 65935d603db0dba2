// Package playscan reads playbooks and templates without running them, and says what each play may read of other hosts.
//
// It errs towards reading too much. Its types are stored as JSON, so their tags are a format.
package playscan

import (
	"cmp"
	"slices"
)

const (
	// Any stands for every variable or every group. A variable's name may also end in it.
	Any = "*"
	// AllHosts is the pattern of every host.
	AllHosts = "all"
	// PlayHosts stands for the pattern of the play in which a text is used.
	PlayHosts = "@play"
	// Regrouping is the name under which Scan.Derived has what group_by and add_host use.
	Regrouping = "@groups"
)

// Scan is what a playbook may read.
type Scan struct {
	Plays []ScannedPlay `json:"plays,omitempty"`
	// Vars are the variables of the group_vars and host_vars beside it that are made from others, or chosen by group_names.
	Vars map[string]Uses `json:"vars,omitempty"`
	// Derived are the variables that its plays and roles define.
	Derived map[string]Uses `json:"derived,omitempty"`
	// Transient are the variables that a host has only after set_fact or register ran for it.
	Transient []string `json:"transient,omitempty"`
}

// ScannedPlay is a play with its roles, includes and templates.
type ScannedPlay struct {
	Hosts string `json:"hosts"`
	Uses  Uses   `json:"uses"`
}

// Uses is what some text refers to.
type Uses struct {
	// Names are variables of the host itself.
	Names []string   `json:"names,omitempty"`
	Reads []HostRead `json:"reads,omitempty"`
	// Doubt says why Reads has more than the text may need.
	Doubt string `json:"doubt,omitempty"`
}

// HostRead is a variable of some hosts or, without Var, which hosts those are.
type HostRead struct {
	// Hosts is a pattern. Without Var, Any stands for each group.
	Hosts string `json:"hosts"`
	// First narrows Hosts to the first of them.
	First bool   `json:"first,omitempty"`
	Var   string `json:"var,omitempty"`
}

// Compare orders reads.
func (r HostRead) Compare(other HostRead) int {
	order := cmp.Or(cmp.Compare(r.Hosts, other.Hosts), cmp.Compare(r.Var, other.Var))
	switch {
	case order != 0 || r.First == other.First:
		return order
	case r.First:
		return 1
	default:
		return -1
	}
}

// Unseen returns the scan of a playbook that cannot be read, and so may read everything.
func Unseen(why string) *Scan {
	var uses Uses
	uses.assumeEverything(why)
	return &Scan{Plays: []ScannedPlay{{Hosts: AllHosts, Uses: uses}}}
}

// Add takes in what another text uses.
func (u *Uses) Add(other Uses) {
	u.Names, u.Reads, u.Doubt = append(u.Names, other.Names...), append(u.Reads, other.Reads...), cmp.Or(u.Doubt, other.Doubt)
}

func (u *Uses) assumeEverything(why string) {
	u.Add(Uses{Names: []string{Any}, Reads: []HostRead{{Hosts: Any}, {Hosts: AllHosts, Var: Any}}, Doubt: why})
}

func (u *Uses) read(hosts []string, variable string) {
	for _, pattern := range hosts {
		u.Reads = append(u.Reads, HostRead{Hosts: pattern, Var: variable})
	}
}

func (u *Uses) tidy() {
	slices.Sort(u.Names)
	slices.SortFunc(u.Reads, HostRead.Compare)
	u.Names, u.Reads = slices.Compact(u.Names), slices.Compact(u.Reads)
}
