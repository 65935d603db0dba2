package web

import (
	"cmp"
	"slices"

	"rollcall/domain/fleet"
	"rollcall/domain/natural"
	"rollcall/domain/rollout"
)

// swap is what a rollout does in one place: the VM that goes and the one that comes. Either may have no name.
type swap struct {
	old, built namedVM
	state      rollout.State
}

type namedVM struct {
	name string
	look Look
}

// zoneSwaps is the swaps of one zone.
type zoneSwaps struct {
	zone  string
	swaps []swap
	done  int
}

// swapsOf returns a rollout's swaps by zone. The members say how far the unfinished ones have come.
func swapsOf(r *rollout.Rollout, members []fleet.PoolMember) (zones []*zoneSwaps) {
	byName := make(map[string]fleet.PoolMember, len(members))
	for _, member := range members {
		byName[member.Name] = member
	}
	for _, machine := range r.Machines {
		if !swapsVM(machine) {
			continue
		}
		index := slices.IndexFunc(zones, func(z *zoneSwaps) bool { return z.zone == machine.Zone })
		if index < 0 {
			index, zones = len(zones), append(zones, &zoneSwaps{zone: machine.Zone})
		}
		zone := zones[index]
		if zone.swaps = append(zone.swaps, swapOf(machine, byName, r.Phase.Active())); machine.State == rollout.StateDone {
			zone.done++
		}
	}
	slices.SortFunc(zones, func(a, b *zoneSwaps) int { return natural.Compare(a.zone, b.zone) })
	urgency := []rollout.State{rollout.StateDone, rollout.StatePending, rollout.StateUnreachable, rollout.StateFailed, rollout.StateChecking, rollout.StateRunning}
	for _, zone := range zones {
		if len(zone.swaps) > vmsPerZone {
			slices.SortStableFunc(zone.swaps, func(a, b swap) int { return slices.Index(urgency, b.state) - slices.Index(urgency, a.state) })
		}
	}
	return zones
}

func swapsVM(machine rollout.Machine) bool {
	return machine.Zone != "" && machine.Action != rollout.Reconfigure
}

// SwapsVMs reports whether a rollout creates, replaces or removes a VM of a pool.
func SwapsVMs(r *rollout.Rollout) bool { return slices.ContainsFunc(r.Machines, swapsVM) }

func swapOf(machine rollout.Machine, members map[string]fleet.PoolMember, active bool) swap {
	result := swap{state: machine.State}
	if machine.Action != rollout.Create {
		result.old = namedVM{machine.Name, destroyed}
		// A stable name passes to the next VM, so only the id tells the two apart.
		if old, exists := members[machine.Name]; exists && machine.State != rollout.StateDone && old.ID == cmp.Or(machine.VM, old.ID) {
			result.old.look = lookOfVM(old)
		}
	}
	if machine.Action == rollout.Remove {
		return result
	}
	result.built = namedVM{machine.Subject(), notBuilt}
	switch built, exists := members[machine.Subject()]; {
	case machine.State == rollout.StateDone:
		result.built.look = Look{Good, available.Icon, "Built"}
	case machine.State.Failure():
		result.built.look = stateLooks[machine.State]
	case active && exists && built.ID != machine.VM:
		result.built.look = lookOfVM(built)
	}
	return result
}
