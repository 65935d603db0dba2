package pool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
)

// Scale returns the creations and removals that leave goal.Replicas VMs in service, in an order that the budgets allow.
// It replaces nothing: a ready VM counts whatever its class, and one in trouble is left to be repaired.
// No move concerns a held member. If the count cannot be reached so, the error is a Conflict fault.
func Scale(goal Goal, members []Member) ([]Move, error) {
	s := scaling{Goal: goal, byName: map[string]Member{}, perZone: map[string]int{}}
	s.members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return CompareNames(a.Name, b.Name) })
	for _, member := range s.members {
		s.byName[member.Name] = member
		if member.ready() && !s.outnumbered(member) {
			s.staying = append(s.staying, member)
			s.perZone[member.Zone]++
		}
	}
	if err := s.checkHolds(); err != nil {
		return nil, err
	}
	s.shrink()
	if !goal.Stable {
		s.grow()
	} else if err := s.growStable(); err != nil {
		return nil, err
	}
	return s.schedule()
}

type scaling struct {
	Goal
	members []Member
	byName  map[string]Member
	// staying are the ready members that are not removed.
	staying   []Member
	creations []Move
	// perZone counts both.
	perZone map[string]int
}

// outnumbered reports whether a member has a stable name beyond the goal's last.
func (s *scaling) outnumbered(m Member) bool {
	return s.Stable && numberAfter(s.Name, m.Name) > s.Replicas
}

func (s *scaling) finishable(m Member) bool {
	return m.unfinished() && s.Current(m) && m.Trouble == "" && !m.Held
}

func (s *scaling) lacking() int { return s.Replicas - len(s.staying) - len(s.creations) }

func (s *scaling) refusal(format string, args ...any) error {
	return fault.New(fault.Conflict, "%s cannot be scaled to %d: %s", s.Name, s.Replicas, fmt.Sprintf(format, args...))
}

func (s *scaling) checkHolds() error {
	held := those(s.members, func(m Member) bool { return m.Held && m.Phase != Vacant })
	if beyond := those(held, s.outnumbered); len(beyond) > 0 {
		return s.refusal("stable names go from the highest number down, and %s. Release the hold, or keep more replicas.", onHold(beyond))
	}
	reserved := count(s.staying, func(m Member) bool { return s.Reserves(m.Name) && !m.Held })
	if len(held) > s.Replicas || count(held, Member.ready)+reserved > s.Replicas {
		return s.refusal("%s. Release a hold, or keep more replicas.", onHold(held))
	}
	return nil
}

// shrink gives up the broken first, then the stale, and then those of the fullest zone.
func (s *scaling) shrink() {
	for s.lacking() < 0 {
		candidates := those(s.staying, func(m Member) bool { return !m.Held && !s.Reserves(m.Name) })
		first := slices.MinFunc(candidates, func(a, b Member) int {
			return cmp.Or(trueFirst(!a.Available(), !b.Available()), trueFirst(a.Stale, b.Stale),
				trueFirst(s.ClassOf(a.Zone) == "", s.ClassOf(b.Zone) == ""), cmp.Compare(s.perZone[b.Zone], s.perZone[a.Zone]),
				trueFirst(!s.Current(a), !s.Current(b)), CompareNames(b.Name, a.Name))
		})
		s.staying = those(s.staying, func(m Member) bool { return m.Name != first.Name })
		s.perZone[first.Zone]--
	}
}

func (s *scaling) create(name, zone string, motive Motive) {
	s.creations = append(s.creations, creation(name, zone, motive))
	s.perZone[zone]++
}

func (s *scaling) emptiestZone() string {
	return slices.MinFunc(s.Zones, func(a, b Zone) int { return cmp.Compare(s.perZone[a.Name], s.perZone[b.Name]) }).Name
}

func (s *scaling) grow() {
	for _, member := range those(s.members, s.finishable) {
		if s.lacking() > 0 {
			s.create(member.Name, member.Zone, ForUnfinished)
		}
	}
	added := map[string]int{}
	for range s.lacking() {
		zone := s.emptiestZone()
		added[zone]++
		s.perZone[zone]++
	}
	s.creations = append(s.creations, s.newMachines(s.members, added)...)
}

// growStable takes up the names that have a zone already, and then the unused ones.
func (s *scaling) growStable() error {
	var unused []string
	var blocked []Member
	for number := 1; number <= s.Replicas && s.lacking() > 0; number++ {
		name := fmt.Sprintf("%s-%d", s.Name, number)
		member, exists := s.byName[name]
		switch vacant := member.Phase == Vacant && !member.Held; {
		case member.ready():
		case s.finishable(member), vacant && s.ClassOf(member.Zone) != "":
			s.create(name, member.Zone, ForUnfinished)
		case !exists, vacant:
			unused = append(unused, name)
		default:
			blocked = append(blocked, member)
		}
	}
	for _, name := range unused[:min(len(unused), s.lacking())] {
		s.create(name, s.emptiestZone(), ForReplicas)
	}
	if s.lacking() == 0 {
		return nil
	}
	if held := those(blocked, func(m Member) bool { return m.Held }); len(held) > 0 {
		return s.refusal("%s, and not in service. Release the hold.", onHold(held))
	}
	return s.refusal("a rollout was left unfinished (%s), and a stable name has one VM at a time. Replace what it left, or roll out the pool.",
		describe(blocked))
}

// leavers returns the members to remove: those whose loss costs no capacity, and the others.
func (s *scaling) leavers() (free, costly []Member) {
	stays := map[string]bool{}
	for _, member := range s.staying {
		stays[member.Name] = true
	}
	for _, move := range s.creations {
		stays[move.Name] = true
	}
	for _, member := range s.members {
		switch {
		case stays[member.Name], member.Held, member.Phase == Vacant && s.Reserves(member.Name):
		case member.Available():
			costly = append(costly, member)
		default:
			free = append(free, member)
		}
	}
	return free, costly
}

// schedule puts what costs no capacity first, and builds before it removes wherever there is room.
func (s *scaling) schedule() ([]Move, error) {
	var moves []Move
	free, costly := s.leavers()
	hasVM := func(m Member) bool { return m.Phase != Vacant }
	size, available := count(s.members, hasVM)-count(free, hasVM), count(s.members, Member.Available)
	for _, member := range free {
		motive := ForUnfinished
		if member.ready() {
			motive = ForReplicas
		}
		moves = append(moves, removal(member, motive))
	}
	var unbuilt []Move
	for _, move := range s.creations {
		if s.byName[move.Name].unfinished() {
			moves = append(moves, move)
			available++
		} else {
			unbuilt = append(unbuilt, move)
		}
	}
	for len(unbuilt)+len(costly) > 0 {
		switch {
		case len(unbuilt) > 0 && size < s.Ceiling():
			moves, unbuilt = append(moves, unbuilt[0]), unbuilt[1:]
			size, available = size+1, available+1
		case len(costly) > 0 && available > s.Floor():
			moves, costly = append(moves, removal(costly[0], ForReplicas)), costly[1:]
			size, available = size-1, available-1
		default:
			return nil, s.obstacle(len(costly) > 0)
		}
	}
	return moves, nil
}

func (s *scaling) obstacle(removing bool) error {
	if broken := those(s.staying, func(m Member) bool { return !m.Available() }); removing && len(broken) > 0 {
		return s.refusal(
			"%s, so fewer than the %d that maxUnavailable asks for would be available. Repair or replace what is unavailable, or release its hold.",
			describe(broken), s.Floor())
	}
	idle := those(s.members, func(m Member) bool { return m.Held && !m.ready() && m.Phase != Vacant })
	return s.refusal("%s, and not in service, and maxSurge allows %s. Release the hold, or raise maxSurge.",
		onHold(idle), english.Plural(s.Ceiling(), "VM", "VMs"))
}

// onHold says that members are on hold, naming the first few.
func onHold(members []Member) string {
	var names []string
	for _, member := range members[:min(len(members), mostNamed)] {
		names = append(names, member.Name)
	}
	if len(members) > mostNamed {
		names = append(names, fmt.Sprintf("%d more", len(members)-mostNamed))
	}
	return english.OxfordWordSeries(names, "and") + " " + english.PluralWord(len(members), "is", "are") + " on hold"
}
