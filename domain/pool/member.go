// Package pool decides what happens to the VMs of a pool: which to create,
// replace and remove, in what order the budgets allow it, and which to repair.
// It does no I/O: the engine in package fleet records each decision, and then
// acts on it through a Provider.
//
//	creating ──▶ configuring ──▶ ready ──▶ draining ──▶ destroying ──▶ gone
//	   ▲                                                    │
//	   └────────────── vacant (a stable name) ◀─────────────┘
package pool

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Phase is how far a member has come. It is recorded before the work that it names begins.
type Phase string

// The phases.
const (
	// Creating has a name and leases, and perhaps a VM.
	Creating Phase = "creating"
	// Configuring has a running guest, on which the playbooks have yet to succeed.
	Configuring Phase = "configuring"
	Ready       Phase = "ready"
	Draining    Phase = "draining"
	Destroying  Phase = "destroying"
	// Vacant has no VM, and holds a stable name and its leases for the next one.
	Vacant Phase = "vacant"
)

// Member is one machine of a pool.
type Member struct {
	Name string `json:"name"`
	Zone string `json:"zone"`
	// ID is the instance UUID of its VM, chosen before cloning.
	ID string `json:"id"`
	// Class is the fingerprint of the class that the VM is built from.
	Class string `json:"class"`
	Phase Phase  `json:"phase"`
	// Served says that the member is or once was ready.
	Served bool `json:"served"`
	// Address is the one that the guest last reported.
	Address string `json:"address,omitempty"`
	// Trouble is what was wrong with the VM when it was last looked at.
	Trouble      Trouble   `json:"trouble,omitempty"`
	TroubleSince time.Time `json:"troubleSince,omitzero"`
	// Condemned is why the member is to be replaced even if its class is current.
	Condemned Motive `json:"-"`
	// Held says that someone has put the machine on hold.
	Held bool `json:"-"`
	// Stale says that the VM is not of the class in the saved documents, which may be ahead of the goal.
	Stale bool `json:"-"`
}

// Available reports whether the member counts towards the pool's capacity.
func (m Member) Available() bool { return m.Phase == Ready && m.Trouble == "" }

// Retired returns the member on its way out. One that never started has nothing to drain.
func (m Member) Retired() Member {
	if m.Phase == Creating {
		m.Phase = Destroying
	} else {
		m.Phase = Draining
	}
	return m
}

// Vacated returns what is left of a member with a stable name once its VM is destroyed.
func (m Member) Vacated() Member { return Member{Name: m.Name, Zone: m.Zone, Phase: Vacant} }

func (m Member) unfinished() bool { return m.Phase == Creating || m.Phase == Configuring }

func (m Member) leaving() bool { return !m.unfinished() && m.Phase != Ready }

func (m Member) ready() bool { return m.Phase == Ready }

// pinned reports whether a hold keeps the member in service.
func (m Member) pinned() bool { return m.Held && m.ready() }

// Goal is what a revision asks of a pool.
type Goal struct {
	Name     string
	Zones    []Zone
	Replicas int
	// MaxSurge and MaxUnavailable hold for the whole pool, not for each zone.
	MaxSurge, MaxUnavailable int
	// Stable machines are called NAME-1 to NAME-Replicas, and are rebuilt under those names.
	Stable bool
	// DeleteFirst says that a successor needs something that the old VM holds, so the old one goes first.
	DeleteFirst bool
}

// Zone is a place for machines, with the fingerprint of the class to build there.
type Zone struct{ Name, Class string }

// ClassOf returns the fingerprint of a zone's class, or "" if the pool is not in the zone.
func (g Goal) ClassOf(zone string) string {
	if i := slices.IndexFunc(g.Zones, func(z Zone) bool { return z.Name == zone }); i >= 0 {
		return g.Zones[i].Class
	}
	return ""
}

// Reserves reports whether a name and its leases outlast their VM.
func (g Goal) Reserves(name string) bool {
	number := numberAfter(g.Name, name)
	return g.Stable && number >= 1 && number <= g.Replicas
}

// Ceiling is the size that no new member may take the pool beyond.
func (g Goal) Ceiling() int { return g.Replicas + g.MaxSurge }

// Floor is the number of available members that no removal may take the pool below.
func (g Goal) Floor() int { return max(g.Replicas-g.spare(), 0) }

// Budget returns how many VMs beyond its replicas the pool may have while it replaces some, and how many may be down.
func (g Goal) Budget() (surge, unavailable int) {
	if g.Stable || g.DeleteFirst {
		return 0, g.spare()
	}
	return g.MaxSurge, g.spare()
}

// spare is how many may be unavailable: at least one where nothing could be replaced otherwise.
func (g Goal) spare() int {
	if g.Stable || g.DeleteFirst || g.MaxSurge == 0 {
		return max(g.MaxUnavailable, 1)
	}
	return g.MaxUnavailable
}

// Current reports whether a member is of its zone's class, and meant to stay.
func (g Goal) Current(m Member) bool {
	return m.Class == g.ClassOf(m.Zone) && m.Condemned == "" && !m.leaving()
}

// numberAfter returns N for the name PREFIX-N, and otherwise 0.
func numberAfter(prefix, name string) int {
	digits, found := strings.CutPrefix(name, prefix+"-")
	if number, err := strconv.Atoi(digits); found && err == nil {
		return number
	}
	return 0
}

// CompareNames orders a pool's names by their numbers, so that web-10 follows web-9.
func CompareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func count[T any](items []T, matches func(T) bool) int {
	total := 0
	for _, item := range items {
		if matches(item) {
			total++
		}
	}
	return total
}

func those(members []Member, match func(Member) bool) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !match(m) })
}

// trueFirst is a comparison that sorts true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
