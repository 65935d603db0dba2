package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/rollout"
)

// Motive is why a machine comes or goes.
type Motive string

// The motives.
const (
	ForClass    Motive = "class"
	ForZones    Motive = "zones"
	ForIdentity Motive = "identity"
	ForReplicas Motive = "replicas"
	ForRepair   Motive = "repair"
	ForRequest  Motive = "requested"
	// ForUnfinished completes what an earlier rollout began.
	ForUnfinished Motive = "unfinished"
)

// Move is one machine's part in bringing a pool to its goal.
type Move struct {
	Name   string
	Action rollout.Action
	Motive Motive
	// Successor is the machine to build. It is Name for a creation and for a stable name, and empty for a removal.
	Successor string
	// Zone is where Successor is built or, for a removal, where the machine is.
	Zone string
}

// Plan returns the moves that bring members to the goal, in the order in which to make them.
func Plan(goal Goal, members []Member) []Move {
	p := plan{Goal: goal, byName: map[string]Member{}, kept: map[string]bool{}, room: shares(goal, members), promised: map[string]int{}}
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int {
		return cmp.Or(trueFirst(a.pinned(), b.pinned()), trueFirst(a.Available(), b.Available()),
			trueFirst(a.unfinished(), b.unfinished()), CompareNames(a.Name, b.Name))
	})
	if !goal.Stable && count(members, Member.ready) > goal.Replicas {
		p.seatHeld(members)
	}
	for _, member := range members {
		p.byName[member.Name] = member
	}
	var unwanted []Member
	for _, member := range members {
		if !p.keep(member) && !goal.Reserves(member.Name) {
			unwanted = append(unwanted, member)
		}
	}
	if goal.Stable {
		p.fillStableNames()
	} else {
		p.openings = append(p.openings, goal.newMachines(members, p.room)...)
	}
	p.dismiss(unwanted)
	slices.SortStableFunc(p.moves, func(a, b Move) int {
		return cmp.Or(cmp.Compare(p.urgency(a), p.urgency(b)),
			trueFirst(p.byName[a.Successor].unfinished(), p.byName[b.Successor].unfinished()), CompareNames(a.Name, b.Name))
	})
	return p.moves
}

// shares spreads the replicas evenly. Those left over go to zones that have the
// machines already, so that the order of zones moves none.
func shares(goal Goal, members []Member) map[string]int {
	if len(goal.Zones) == 0 {
		return nil
	}
	even := goal.Replicas / len(goal.Zones)
	available, current, present := map[string]int{}, map[string]int{}, map[string]int{}
	for _, member := range members {
		if goal.Stable && !goal.Reserves(member.Name) {
			continue
		}
		present[member.Zone]++
		if goal.Current(member) {
			current[member.Zone]++
			if member.Available() {
				available[member.Zone]++
			}
		}
	}
	zones := slices.SortedStableFunc(slices.Values(goal.Zones), func(a, b Zone) int {
		fuller := func(counts map[string]int) int { return trueFirst(counts[a.Name] > even, counts[b.Name] > even) }
		return cmp.Or(fuller(available), fuller(current), fuller(present))
	})
	room := map[string]int{}
	for i, zone := range zones {
		room[zone.Name] = even
		if i < goal.Replicas%len(zones) {
			room[zone.Name]++
		}
	}
	return room
}

type plan struct {
	Goal
	byName map[string]Member
	room   map[string]int // the places in each zone that are not given out yet
	// promised are those of the places that wait for the successors of held members.
	promised map[string]int
	kept     map[string]bool
	// openings are creations that an unwanted member may be paired with, which makes them replacements.
	openings []Move
	moves    []Move
}

// seatHeld finds each held member of a shrinking pool a place, if need be at another zone's cost.
func (p *plan) seatHeld(members []Member) {
	seated := map[string]int{}
	hasRoom := func(zone string) bool { return seated[zone] < p.room[zone] }
	for _, member := range members[:min(count(members, Member.pinned), p.Replicas)] {
		zone := member.Zone
		if !hasRoom(zone) {
			donor := slices.MinFunc(p.Zones, func(a, b Zone) int {
				return cmp.Or(trueFirst(hasRoom(a.Name), hasRoom(b.Name)), cmp.Compare(p.room[b.Name], p.room[a.Name]))
			}).Name
			if p.ClassOf(zone) == "" {
				zone = donor
			}
			p.room[donor]--
			p.room[zone]++
		}
		seated[zone]++
		if !p.Current(member) {
			p.promised[zone]++
		}
	}
}

// keep gives a member a place if it is current and its zone has one.
func (p *plan) keep(member Member) bool {
	if !p.Current(member) || p.room[member.Zone] == p.promised[member.Zone] || p.Stable && !p.Reserves(member.Name) {
		return false
	}
	p.room[member.Zone]--
	p.kept[member.Name] = true
	if member.unfinished() {
		p.openings = append(p.openings, creation(member.Name, member.Zone, ForUnfinished))
	}
	return true
}

func creation(name, zone string, motive Motive) Move {
	return Move{Name: name, Action: rollout.Create, Motive: motive, Successor: name, Zone: zone}
}

func removal(member Member, motive Motive) Move {
	return Move{Name: member.Name, Action: rollout.Remove, Motive: motive, Zone: member.Zone}
}

// newMachines names some machines for each zone, counting on from the zone's highest number.
func (g Goal) newMachines(members []Member, perZone map[string]int) []Move {
	var moves []Move
	for _, zone := range g.Zones {
		prefix, last := g.Name+"-"+strings.ToLower(zone.Name), 0
		for _, member := range members {
			last = max(last, numberAfter(prefix, member.Name))
		}
		for i := range perZone[zone.Name] {
			moves = append(moves, creation(fmt.Sprintf("%s-%d", prefix, last+1+i), zone.Name, ForReplicas))
		}
	}
	return moves
}

// fillStableNames builds each name that is not kept, in the zone that it has if that has room.
func (p *plan) fillStableNames() {
	var homeless []string
	for number := 1; number <= p.Replicas; number++ {
		name := fmt.Sprintf("%s-%d", p.Name, number)
		switch member := p.byName[name]; {
		case p.kept[name]:
		case p.room[member.Zone] > 0:
			p.buildStable(name, member.Zone)
		default:
			homeless = append(homeless, name)
		}
	}
	for _, name := range homeless {
		emptiest := slices.MaxFunc(p.Zones, func(a, b Zone) int { return cmp.Compare(p.room[a.Name], p.room[b.Name]) })
		p.buildStable(name, emptiest.Name)
	}
}

func (p *plan) buildStable(name, zone string) {
	p.room[zone]--
	switch member, exists := p.byName[name]; {
	case !exists:
		p.openings = append(p.openings, creation(name, zone, ForReplicas))
	case member.Phase == Vacant:
		p.openings = append(p.openings, creation(name, zone, ForUnfinished))
	default:
		p.moves = append(p.moves, Move{Name: name, Action: rollout.Replace, Motive: p.motiveToReplace(member), Successor: name, Zone: zone})
	}
}

// dismiss pairs unwanted members with openings, within a zone where it can. The
// members that are left are removed, and the openings that are left are created.
func (p *plan) dismiss(unwanted []Member) {
	var serving []Member
	surplus := count(unwanted, Member.ready) - len(p.openings)
	for _, member := range unwanted {
		switch {
		case member.Phase != Ready:
			p.remove(member, ForUnfinished)
		case surplus > 0 && !member.Available() && !member.Held:
			surplus--
			p.remove(member, cmp.Or(member.Condemned, ForReplicas))
		default:
			serving = append(serving, member)
		}
	}
	// A half-built machine has a place already, so it needs no predecessor to give one up.
	spare := len(p.openings) - len(serving)
	p.openings = slices.DeleteFunc(p.openings, func(opening Move) bool {
		if spare <= 0 || !p.byName[opening.Name].unfinished() {
			return false
		}
		spare, p.moves = spare-1, append(p.moves, opening)
		return true
	})
	var unpaired []Member
	if spare < 0 { // some are removed for good, and the held are the last of those
		held := count(serving, Member.pinned)
		unpaired, serving = p.pair(serving[:held]), serving[held:]
	}
	for _, member := range slices.Concat(unpaired, p.pair(serving)) {
		p.remove(member, cmp.Or(member.Condemned, ForReplicas))
	}
	p.moves = append(p.moves, p.openings...)
}

// pair gives each member an opening, and returns those that get none.
func (p *plan) pair(members []Member) []Member {
	members = p.pairWithin(members, func(zone string) string { return zone })
	return p.pairWithin(members, func(string) string { return "anywhere" })
}

func (p *plan) pairWithin(members []Member, areaOf func(zone string) string) []Member {
	waiting, taken := map[string][]Move{}, map[string]bool{}
	for _, opening := range p.openings {
		waiting[areaOf(opening.Zone)] = append(waiting[areaOf(opening.Zone)], opening)
	}
	members = slices.DeleteFunc(members, func(member Member) bool {
		area := areaOf(member.Zone)
		if len(waiting[area]) == 0 {
			return false
		}
		move := waiting[area][0]
		move.Name, move.Action, move.Motive = member.Name, rollout.Replace, p.motiveToReplace(member)
		p.moves, waiting[area], taken[move.Successor] = append(p.moves, move), waiting[area][1:], true
		return true
	})
	p.openings = slices.DeleteFunc(p.openings, func(opening Move) bool { return taken[opening.Successor] })
	return members
}

func (p *plan) remove(member Member, motive Motive) {
	p.moves = append(p.moves, removal(member, motive))
}

func (p *plan) motiveToReplace(member Member) Motive {
	switch class := p.ClassOf(member.Zone); {
	case class != "" && class != member.Class:
		return ForClass
	case member.Condemned != "":
		return member.Condemned
	case member.leaving():
		return ForUnfinished
	case p.Stable && !p.Reserves(member.Name):
		return ForIdentity
	default:
		return ForZones
	}
}

// urgency puts what costs no capacity first, then what adds some, and last what takes some away.
func (p *plan) urgency(move Move) int {
	switch costly := p.byName[move.Name].Available(); {
	case move.Action == rollout.Remove && !costly:
		return 0
	case move.Action == rollout.Create:
		return 1
	case !costly:
		return 2
	case move.Action == rollout.Remove:
		return 3
	default:
		return 4
	}
}

// Batches cuts a plan into runs of one action, of at most size moves. A batch of
// replacements is no larger than the budgets let proceed together.
func Batches(goal Goal, moves []Move, size int) [][]Move {
	surge, unavailable := goal.Budget()
	var batches [][]Move
	for _, move := range moves {
		limit := size
		if move.Action == rollout.Replace {
			limit = min(size, surge+unavailable)
		}
		if last := len(batches) - 1; last >= 0 && batches[last][0].Action == move.Action && len(batches[last]) < limit {
			batches[last] = append(batches[last], move)
		} else {
			batches = append(batches, []Move{move})
		}
	}
	return batches
}
