package pool_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// world plays the engine and a cloud. It judges the budgets by its own VMs, not by the planner's records.
type world struct {
	t       *testing.T
	goal    pool.Goal
	members []pool.Member
	vms     map[string]*vm // by ID
	made    int
	planned []pool.Move

	batchSize, maxFailures int
	// fails says whether acting on a member goes wrong.
	fails func(pool.Verb, pool.Member) bool
	// crashes says whether the server dies after acting, and before it records the result.
	crashes func(pool.Verb) bool
	// cancelled is asked before each step.
	cancelled func() bool
	// ceiling is the most VMs allowed: what the goal allows, or what the rollout found.
	ceiling    int
	transcript strings.Builder
}

type vm struct {
	name, zone, class string
	serving, off      bool
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, vms: map[string]*vm{}, batchSize: 1000}
	w.calm()
	return w
}

func (w *world) calm() {
	w.fails = func(pool.Verb, pool.Member) bool { return false }
	w.crashes = func(pool.Verb) bool { return false }
	w.cancelled = func() bool { return false }
}

func (w *world) logf(format string, args ...any) { fmt.Fprintf(&w.transcript, format+"\n", args...) }

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), w.transcript.String())
}

func (w *world) serving() int {
	total := 0
	for _, vm := range w.vms {
		if vm.serving && !vm.off {
			total++
		}
	}
	return total
}

// size counts the members that have a VM, or are about to.
func (w *world) size() int {
	return len(slices.DeleteFunc(slices.Clone(w.members), func(m pool.Member) bool { return m.Phase == pool.Vacant }))
}

func (w *world) listing() []pool.VM {
	var vms []pool.VM
	for id, vm := range w.vms {
		seen := pool.VM{ID: id, Name: vm.name}
		if vm.off {
			seen.Trouble = pool.PoweredOff
		}
		vms = append(vms, seen)
	}
	return vms
}

func (w *world) observe() { w.members = pool.Observe(w.members, w.listing(), time.Time{}) }

func (w *world) member(name string) *pool.Member {
	if i := slices.IndexFunc(w.members, func(m pool.Member) bool { return m.Name == name }); i >= 0 {
		return &w.members[i]
	}
	return nil
}

// rollOut reports whether every move was made.
func (w *world) rollOut(goal pool.Goal) bool {
	w.observe()
	return w.carryOut(goal, pool.Plan(goal, w.members))
}

// carryOut reports whether every move was made. Only the VMs that they name may come or go.
func (w *world) carryOut(goal pool.Goal, planned []pool.Move) bool {
	w.goal, w.ceiling, w.planned = goal, max(goal.Replicas+goal.MaxSurge, w.size()), planned
	w.logf("Goal: %d replicas in %v, maxSurge %d, maxUnavailable %d", goal.Replicas, goal.Zones, goal.MaxSurge, goal.MaxUnavailable)
	failures := 0
	for i, moves := range pool.Batches(goal, planned, w.batchSize) {
		w.logf("\nBatch %d", i+1)
		for _, move := range moves {
			w.logf("  %s", describeMove(move))
		}
		for len(moves) > 0 {
			var failed int
			if moves, failed = w.runBatch(moves); failed < 0 {
				w.logf("\nCancelled.")
				return false
			}
			if failures += failed; failures > w.maxFailures {
				w.logf("\nFailed, with %d serving.", w.serving())
				return false
			}
		}
	}
	w.logf("\nEnded, with %d serving.", w.serving())
	return failures == 0
}

func describeMove(move pool.Move) string {
	if move.Action == rollout.Replace {
		return fmt.Sprintf("replace %s with %s in %s (%s)", move.Name, move.Successor, move.Zone, move.Motive)
	}
	return fmt.Sprintf("%s %s in %s (%s)", move.Action, move.Name, move.Zone, move.Motive)
}

// runBatch returns the moves that never began, and how many failed: -1 if it was cancelled.
func (w *world) runBatch(moves []pool.Move) ([]pool.Move, int) {
	failed := 0
	for range 2000 {
		if w.cancelled() {
			return nil, -1
		}
		w.observe()
		batch := pool.Batch{Goal: w.goal, Members: slices.Clone(w.members), Moves: moves, Halted: failed > 0}
		step := pool.Next(batch)
		var names []string
		for _, member := range step.Members {
			names = append(names, member.Name)
		}
		w.logf("    %-9s %-28s %s", step.Verb, strings.Join(names, " "), step.Reason)
		if step.Reason == "" {
			w.fatalf("a step has no reason")
		}
		switch step.Verb {
		case pool.Finish:
			return batch.Unfinished(), failed
		case pool.Stuck:
			return nil, failed + len(batch.Unfinished())
		default:
		}
		for _, name := range w.take(step) {
			w.logf("    ! %s fails", name)
			i := slices.IndexFunc(moves, func(move pool.Move) bool { return move.Name == name || move.Successor == name })
			if i < 0 {
				return nil, failed + max(len(batch.Unfinished()), 1)
			}
			moves, failed = slices.Delete(slices.Clone(moves), i, i+1), failed+1
		}
	}
	w.fatalf("the batch does not end")
	return nil, 0
}

// take returns the names of the members on which the step failed.
func (w *world) take(step pool.Step) []string {
	var failed []string
	for _, member := range step.Members {
		ok := !w.fails(step.Verb, member)
		switch step.Verb {
		case pool.Add:
			w.add(member)
			continue
		case pool.Retire:
			w.retire(w.member(member.Name))
			continue
		case pool.Build:
			w.build(member)
		case pool.Configure:
			ok = ok && member.Trouble == ""
		case pool.Drain:
			ok = ok || !member.Served || member.Trouble != ""
		case pool.Destroy:
			if ok {
				w.destroy(member)
			}
		default:
		}
		if w.crashes(step.Verb) {
			w.logf("    ! the server dies")
			break
		}
		w.record(step.Verb, w.member(member.Name), ok)
		if !ok {
			failed = append(failed, member.Name)
		}
	}
	return failed
}

func (w *world) add(member pool.Member) {
	w.made++
	member.ID = fmt.Sprint("vm-", w.made)
	switch holder := w.member(member.Name); {
	case holder != nil && holder.Phase == pool.Vacant:
		*holder = member
	case holder != nil:
		w.fatalf("%s is added twice", member.Name)
	case w.size() >= w.goal.Replicas+w.goal.MaxSurge:
		w.fatalf("adding %s breaks maxSurge", member.Name)
	default:
		w.members = append(w.members, member)
	}
}

func (w *world) retire(member *pool.Member) {
	if vm := w.vms[member.ID]; vm != nil && vm.serving {
		spare := w.goal.MaxUnavailable
		if spare == 0 && (w.goal.MaxSurge == 0 || w.goal.Stable || w.goal.DeleteFirst) {
			spare = 1
		}
		if vm.serving = false; !vm.off && w.serving() < w.goal.Replicas-spare {
			w.fatalf("retiring %s breaks maxUnavailable", member.Name)
		}
	}
	*member = member.Retired()
}

func (w *world) build(member pool.Member) {
	if !slices.ContainsFunc(w.planned, func(move pool.Move) bool { return move.Successor == member.Name }) {
		w.fatalf("%s is built, and no move names it", member.Name)
	}
	for id, other := range w.vms {
		if other.name == member.Name && id != member.ID {
			w.fatalf("two VMs are called %s", member.Name)
		}
	}
	w.vms[member.ID] = &vm{name: member.Name, zone: member.Zone, class: member.Class}
	if len(w.vms) > w.ceiling {
		w.fatalf("there are %d VMs, and %d are allowed", len(w.vms), w.ceiling)
	}
}

func (w *world) destroy(member pool.Member) {
	if !slices.ContainsFunc(w.planned, func(move pool.Move) bool { return move.Name == member.Name || move.Successor == member.Name }) {
		w.fatalf("%s is destroyed, and no move names it", member.Name)
	}
	if vm := w.vms[member.ID]; vm != nil && vm.serving {
		w.fatalf("%s is destroyed while it serves", member.Name)
	}
	delete(w.vms, member.ID)
}

func (w *world) record(verb pool.Verb, member *pool.Member, ok bool) {
	switch {
	case verb == pool.Build && !ok:
		w.destroy(*member)
		w.record(pool.Destroy, member, true)
	case !ok:
	case verb == pool.Build:
		member.Phase = pool.Configuring
	case verb == pool.Configure:
		member.Phase, member.Served, w.vms[member.ID].serving = pool.Ready, true, true
	case verb == pool.Drain:
		member.Phase = pool.Destroying
	case w.goal.Reserves(member.Name):
		*member = member.Vacated()
	default:
		name := member.Name
		w.members = slices.DeleteFunc(w.members, func(m pool.Member) bool { return m.Name == name })
	}
}

// checkArrived compares the VMs with the goal.
func (w *world) checkArrived() {
	w.t.Helper()
	if len(w.vms) != w.goal.Replicas || len(w.members) != w.goal.Replicas || w.serving() != w.goal.Replicas {
		w.fatalf("%d VMs, %d records and %d serving, want %d of each", len(w.vms), len(w.members), w.serving(), w.goal.Replicas)
	}
	perZone := map[string]int{}
	for _, vm := range w.vms {
		perZone[vm.zone]++
		if !slices.Contains(w.goal.Zones, pool.Zone{Name: vm.zone, Class: vm.class}) || w.goal.Stable && !w.goal.Reserves(vm.name) {
			w.fatalf("%+v is not what the goal asks for", *vm)
		}
	}
	for _, zone := range w.goal.Zones {
		if extra := perZone[zone.Name] - w.goal.Replicas/len(w.goal.Zones); extra < 0 || extra > 1 {
			w.fatalf("the zones are uneven: %v", perZone)
		}
	}
	if moves := pool.Plan(w.goal, w.members); len(moves) > 0 {
		w.fatalf("the plan still has %+v", moves)
	}
}

func goalOf(replicas, maxSurge, maxUnavailable int, class string, zones ...string) pool.Goal {
	goal := pool.Goal{Name: "web", Replicas: replicas, MaxSurge: maxSurge, MaxUnavailable: maxUnavailable}
	for _, zone := range zones {
		goal.Zones = append(goal.Zones, pool.Zone{Name: zone, Class: class})
	}
	return goal
}

// settled returns a world that has reached a goal, with an empty transcript.
func settled(t *testing.T, goal pool.Goal) *world {
	t.Helper()
	w := newWorld(t)
	w.rollOut(goal)
	w.checkArrived()
	w.transcript.Reset()
	return w
}

func randomGoal(random *rand.Rand) pool.Goal {
	zones := []string{"a", "b", "c", "d"}
	random.Shuffle(len(zones), func(i, j int) { zones[i], zones[j] = zones[j], zones[i] })
	goal := goalOf(random.IntN(13), random.IntN(4), random.IntN(3), fmt.Sprint("v", random.IntN(3)), zones[:1+random.IntN(4)]...)
	goal.Stable, goal.DeleteFirst = random.IntN(4) == 0, random.IntN(8) == 0
	return goal
}
