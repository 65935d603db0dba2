package pool_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// membersOf reads "a-1 a-2:held,old": ready members of class "v1", unless their traits say otherwise. A stable name is in zone a.
func membersOf(text string) []pool.Member {
	var members []pool.Member
	for field := range strings.FieldsSeq(text) {
		name, traits, _ := strings.Cut(field, ":")
		member := pool.Member{Name: "web-" + name, Zone: "a", Class: "v1", Phase: pool.Ready, Served: true}
		if zone, _, zoned := strings.Cut(name, "-"); zoned {
			member.Zone = zone
		}
		for trait := range strings.SplitSeq(traits, ",") {
			switch trait {
			case "":
			case "held":
				member.Held = true
			case "stale":
				member.Stale = true
			case "other":
				member.Class = "v2"
			case "off":
				member.Trouble = pool.PoweredOff
			default:
				member.Phase, member.Served = pool.Phase(trait), trait == "draining"
			}
		}
		members = append(members, member)
	}
	return members
}

func summary(moves []pool.Move) string {
	var parts []string
	for _, move := range moves {
		parts = append(parts, string(move.Action)+" "+strings.TrimPrefix(move.Name, "web-"))
	}
	return strings.Join(parts, ", ")
}

func TestScale(t *testing.T) {
	t.Parallel()
	changing := func(replicas int) pool.Goal { return goalOf(replicas, 1, 0, "v1", "a", "b") }
	stable := func(replicas int) pool.Goal {
		goal := goalOf(replicas, 0, 1, "v1", "a")
		goal.Stable = true
		return goal
	}
	tests := map[string]struct {
		goal                   pool.Goal
		members, want, refusal string
	}{
		"another class counts":   {goal: changing(3), members: "a-1:other b-1", want: "create a-2"},
		"leftovers":              {goal: changing(4), members: "a-1 a-2:configuring,other b-1 b-2:configuring", want: "remove a-2, create b-2, create a-3"},
		"an unneeded leftover":   {goal: changing(1), members: "a-1 b-1:creating", want: "remove b-1"},
		"zones stay even":        {goal: changing(2), members: "a-1 a-2 a-3 b-1", want: "remove a-2, remove a-3"},
		"broken, and then stale": {goal: changing(2), members: "a-1:other a-2:other b-1:stale b-2:other,off", want: "remove b-2, remove b-1"},
		"held ones stay":         {goal: changing(2), members: "a-1:held,stale a-2:held b-1 b-2", want: "remove b-1, remove b-2"},
		"too many are held":      {goal: changing(1), members: "a-1:held a-2:held b-1", refusal: "web-a-1 and web-a-2 are on hold. Release"},
		"the held one is broken": {goal: changing(1), members: "a-1:held,off b-1", refusal: "web-a-1 is not powered on, so fewer than the 1"},
		"held leftovers":         {goal: changing(2), members: "a-1:held,configuring b-1:held,configuring", refusal: "maxSurge allows 3 VMs"},
		"stable up":              {goal: stable(3), members: "1:other 2:vacant", want: "create 2, create 3"},
		"stable down":            {goal: stable(1), members: "1:stale 2 3:vacant", want: "remove 3, remove 2"},
		"stable and held":        {goal: stable(1), members: "1 2:held", refusal: "highest number down, and web-2 is on hold"},
		"stable, half replaced":  {goal: stable(3), members: "1 2:configuring,other", refusal: "(web-2 is configuring)"},
	}
	for name, test := range tests {
		moves, err := pool.Scale(test.goal, membersOf(test.members))
		if test.refusal != "" && (!fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s: the error is %v, want a conflict with %q", name, err, test.refusal)
		}
		if got := summary(moves); test.refusal == "" && (err != nil || got != test.want) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, test.want)
		}
	}
}

func TestAShrinkingPlanKeepsHeldMembers(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]string{
		"a-1 a-2:held b-1 b-2:held":                       "remove a-1, remove b-1",
		"a-1:held a-2:held b-1 b-2":                       "remove b-1, remove b-2",
		"a-1 a-2:held,other b-1":                          "remove a-1, replace a-2",
		"a-1:other b-1:other c-1:held,other c-2:held,off": "replace c-2, remove a-1, remove b-1, replace c-1",
	} {
		if got := summary(pool.Plan(goalOf(2, 1, 0, "v1", "a", "b"), membersOf(members))); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestWithRoomNamesOnlyLeftoversThatAreInTheWay(t *testing.T) {
	t.Parallel()
	replace := []pool.Move{{Name: "web-a-1", Action: rollout.Replace, Successor: "web-a-4", Zone: "a"}}
	for _, test := range []struct {
		surge          int
		leftover, want string
	}{
		{1, "configuring,other", "remove a-3, replace a-1"},
		{2, "configuring,other", "replace a-1"},
		{1, "configuring,held", "replace a-1"},
	} {
		if got := summary(pool.WithRoom(goalOf(2, test.surge, 0, "v1", "a"), membersOf("a-1 a-2 a-3:"+test.leftover), replace)); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestBudgetIsWhatAReplacementUses(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		goal pool.Goal
		want [2]int
	}{
		{pool.Goal{MaxSurge: 2}, [2]int{2, 0}},
		{pool.Goal{}, [2]int{0, 1}},
		{pool.Goal{MaxSurge: 2, DeleteFirst: true}, [2]int{0, 1}},
		{pool.Goal{MaxSurge: 2, MaxUnavailable: 3, Stable: true}, [2]int{0, 3}},
	} {
		if surge, unavailable := test.goal.Budget(); [2]int{surge, unavailable} != test.want {
			t.Errorf("%+v: got %d and %d", test, surge, unavailable)
		}
	}
}

// disordered returns a pool after rollouts that went wrong, with some members held, and one of the goals that it has had.
func disordered(t *testing.T, random *rand.Rand) (*world, pool.Goal) {
	t.Helper()
	goals := []pool.Goal{randomGoal(random)}
	w := settled(t, goals[0])
	for i := range 1 + random.IntN(2) {
		goals = append(goals, edit(goals[i], random))
		w.disturb(random)
		w.rollOut(goals[i+1])
	}
	w.calm()
	w.observe()
	for i := range w.members {
		member := &w.members[i]
		member.Condemned, member.Held, member.Stale = "", random.IntN(8) == 0, member.Class != w.goal.ClassOf(member.Zone)
	}
	return w, goals[random.IntN(len(goals))]
}

func (w *world) onHold(move pool.Move) bool {
	return slices.ContainsFunc(w.members, func(m pool.Member) bool { return m.Held && (m.Name == move.Name || m.Name == move.Successor) })
}

func TestSeededScalingsArriveAndReplaceNothing(t *testing.T) {
	t.Parallel()
	const seeds = 2000
	refused := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		w, goal := disordered(t, random)
		goal.Replicas = random.IntN(13)
		w.logf("Seed %d scales %+v", seed, w.members)
		moves, err := pool.Scale(goal, w.members)
		if err != nil {
			if refused++; !fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), "web-") {
				w.fatalf("the refusal names no machine: %v", err)
			}
			continue
		}
		for _, move := range moves {
			if move.Action == rollout.Replace || w.onHold(move) {
				w.fatalf("a scaling must not %s", describeMove(move))
			}
		}
		if !w.carryOut(goal, moves) {
			w.fatalf("the scaling did not succeed")
		}
		others := slices.DeleteFunc(slices.Clone(w.members), func(m pool.Member) bool { return m.Phase != pool.Ready && (m.Held || m.Phase == pool.Vacant) })
		if len(others) != goal.Replicas || slices.ContainsFunc(others, func(m pool.Member) bool { return m.Phase != pool.Ready }) {
			w.fatalf("the scaling left %+v", w.members)
		}
		if again, _ := pool.Scale(goal, w.members); len(again) > 0 {
			w.fatalf("scaling again would %s", summary(again))
		}
	}
	if refused > seeds/4 {
		t.Errorf("%d of %d scalings were refused", refused, seeds)
	}
}

// The world itself fails if a VM comes or goes that no move names.
func TestSeededPartsOfAPlanTouchOnlyWhatTheyName(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 2))
		w, goal := disordered(t, random)
		w.logf("Seed %d has %+v", seed, w.members)
		w.disturb(random)
		plan := pool.Plan(goal, w.members)
		held := slices.DeleteFunc(slices.Clone(w.members), func(m pool.Member) bool { return !m.Held || m.Phase != pool.Ready })
		for _, move := range plan {
			if move.Action == rollout.Remove && !goal.Stable && len(held) <= goal.Replicas && w.onHold(move) && w.member(move.Name).Phase == pool.Ready {
				w.fatalf("the plan removes %s, which is held", move.Name)
			}
		}
		some := slices.DeleteFunc(plan, func(move pool.Move) bool { return w.onHold(move) || random.IntN(2) == 0 })
		w.carryOut(goal, pool.WithRoom(goal, w.members, some))
	}
}
