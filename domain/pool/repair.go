package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Trouble is what is wrong with a VM. It completes the sentence "The VM is ...".
type Trouble string

// The troubles of any VM. A driver may report others, in its own words.
const (
	Vanished   Trouble = "gone"
	PoweredOff Trouble = "not powered on"
)

// Message says what the trouble is, as a machine shows it.
func (t Trouble) Message() string { return "The VM is " + string(t) + "." }

// Observe returns the members with the trouble and addresses that the cloud
// shows. vms must be a complete listing: after an error there is nothing to observe.
func Observe(members []Member, vms []VM, now time.Time) []Member {
	byID := make(map[string]VM, len(vms))
	for _, vm := range vms {
		byID[vm.ID] = vm
	}
	members = slices.Clone(members)
	for i := range members {
		member := &members[i]
		if member.Phase == Creating || member.Phase == Destroying || member.Phase == Vacant {
			continue
		}
		vm, found := byID[member.ID]
		if !found {
			vm.Trouble = Vanished
		}
		if vm.Trouble == "" {
			member.TroubleSince = time.Time{}
		} else if member.Trouble == "" {
			member.TroubleSince = now
		}
		// A guest may put a floating address first, which is no way to reach this machine.
		member.Trouble = vm.Trouble
		if !slices.Contains(vm.Others, member.Address) {
			member.Address = cmp.Or(vm.Address, member.Address)
		}
	}
	return members
}

// Unexplained returns the VMs that belong to none of the members.
func Unexplained(members []Member, vms []VM) []VM {
	known := make(map[string]bool, len(members))
	for _, member := range members {
		known[member.ID] = member.Phase != Vacant
	}
	return slices.DeleteFunc(slices.Clone(vms), func(vm VM) bool { return known[vm.ID] })
}

// RepairPolicy says when a member in trouble is replaced.
type RepairPolicy struct {
	// Manual only reports.
	Manual bool
	// HealthTimeout is how long a VM that exists may be in trouble before it counts as dead.
	HealthTimeout time.Duration
}

// Repair is the members to replace now, and why those or none. Reason is empty if all is well.
type Repair struct {
	Dead   []Member
	Reason string
}

// DecideRepair picks the dead among observed members.
func DecideRepair(policy RepairPolicy, members []Member, now time.Time) Repair {
	ready := inPhase(members, Ready)
	troubled := slices.DeleteFunc(slices.Clone(ready), Member.Available)
	if len(troubled) == 0 {
		return Repair{}
	}
	// Many at once point to a host, a network or a permission, which new VMs would not mend.
	if len(troubled) > 1 && 3*len(troubled) > len(ready) {
		return Repair{Reason: fmt.Sprintf("%d of %d machines look dead at once, so none is replaced. Look for a common cause, or replace them one by one.",
			len(troubled), len(ready))}
	}
	dead := slices.DeleteFunc(slices.Clone(troubled), func(m Member) bool {
		return m.Trouble != Vanished && now.Sub(m.TroubleSince) < policy.HealthTimeout
	})
	switch {
	case policy.Manual:
		return Repair{Reason: describe(troubled) + ". Repair is manual, so nothing is replaced until someone asks."}
	case len(dead) == 0:
		return Repair{Reason: fmt.Sprintf("%s. A VM is replaced once that has lasted %s.", describe(troubled), policy.HealthTimeout)}
	default:
		return Repair{Dead: dead, Reason: describe(dead) + "."}
	}
}

const mostNamed = 5

// describe says why members are unavailable, naming the first few.
func describe(members []Member) string {
	var clauses []string
	for _, member := range members[:min(len(members), mostNamed)] {
		state := string(member.Phase)
		if member.Phase == Ready {
			state = string(member.Trouble)
		}
		clauses = append(clauses, member.Name+" is "+state)
	}
	if more := len(members) - mostNamed; more > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more %s unavailable", more, english.PluralWord(more, "is", "are")))
	}
	return english.OxfordWordSeries(clauses, "and")
}
