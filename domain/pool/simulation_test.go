package pool_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/pool"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

// Each seed puts a pool through rollouts that fail, crash and are cancelled for
// another goal, while VMs die. Then one undisturbed rollout has to arrive.
func TestSeededRolloutsKeepTheirBudgetsAndConverge(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		goal := randomGoal(random)
		w := settled(t, goal)
		w.logf("Seed %d", seed)
		for range 1 + random.IntN(4) {
			goal = edit(goal, random)
			w.disturb(random)
			w.rollOut(goal)
		}
		w.calm()
		w.observe()
		for i := range w.members {
			if w.members[i].Trouble != "" {
				w.members[i].Condemned = pool.ForRepair
			}
		}
		if !w.rollOut(goal) {
			w.fatalf("an undisturbed rollout did not succeed")
		}
		w.checkArrived()
	}
}

func edit(goal pool.Goal, random *rand.Rand) pool.Goal {
	other := randomGoal(random)
	switch random.IntN(5) {
	case 0:
		goal.Replicas = other.Replicas
	case 1:
		goal.Zones = other.Zones
	case 2:
		goal.Zones, goal.Replicas, goal.MaxSurge, goal.MaxUnavailable = other.Zones, other.Replicas, other.MaxSurge, other.MaxUnavailable
	case 3:
		return other
	}
	return goal
}

func (w *world) disturb(random *rand.Rand) {
	chance := func(most float64) func() bool {
		rate := most * float64(random.IntN(3)) / 2
		return func() bool { return random.Float64() < rate }
	}
	fails, crashes, cancelled, dies := chance(0.2), chance(0.2), chance(0.06), chance(0.06)
	w.batchSize, w.maxFailures = 1+random.IntN(12), random.IntN(4)
	w.fails = func(pool.Verb, pool.Member) bool { return fails() }
	w.crashes = func(pool.Verb) bool { return crashes() }
	w.cancelled = func() bool {
		if len(w.members) > 0 && dies() {
			victim := w.members[random.IntN(len(w.members))]
			w.logf("    ! %s dies", victim.Name)
			if vm := w.vms[victim.ID]; vm != nil && random.IntN(2) == 0 {
				vm.off = true
			} else {
				delete(w.vms, victim.ID)
			}
		}
		return cancelled()
	}
	if len(w.members) > 0 && random.IntN(4) == 0 {
		w.members[random.IntN(len(w.members))].Condemned = pool.ForRequest
	}
}

func TestTranscripts(t *testing.T) {
	t.Parallel()
	stable := func(goal pool.Goal) pool.Goal { goal.Stable = true; return goal }
	tests := map[string]struct {
		from, to pool.Goal
		prepare  func(*world)
	}{
		"surge":          {from: goalOf(3, 1, 0, "small", "a", "b", "c"), to: goalOf(3, 1, 0, "large", "a", "b", "c")},
		"both-budgets":   {from: goalOf(4, 1, 1, "small", "a", "b"), to: goalOf(4, 1, 1, "large", "a", "b")},
		"swap-a-zone":    {from: goalOf(4, 1, 0, "small", "a", "b"), to: goalOf(5, 1, 0, "small", "b", "c")},
		"shrink-and-mix": {from: goalOf(4, 1, 0, "small", "a", "b"), to: goalOf(2, 1, 0, "large", "b")},
		"stable":         {from: stable(goalOf(2, 0, 1, "small", "a", "b")), to: stable(goalOf(2, 0, 1, "large", "a", "b"))},
		"bad-image": {from: goalOf(4, 1, 2, "good", "a", "b"), to: goalOf(4, 1, 2, "bad", "a", "b"), prepare: func(w *world) {
			w.fails = func(verb pool.Verb, _ pool.Member) bool { return verb == pool.Build }
		}},
		"crashes": {from: goalOf(1, 1, 0, "small", "a"), to: goalOf(1, 1, 0, "large", "a"), prepare: func(w *world) {
			crashed := map[pool.Verb]bool{}
			w.crashes = func(verb pool.Verb) bool { crashed[verb] = !crashed[verb]; return crashed[verb] }
		}},
		"stuck": {from: goalOf(2, 1, 0, "small", "a"), to: goalOf(2, 1, 0, "small", "a"), prepare: func(w *world) {
			w.vms[w.members[0].ID].off, w.members[1].Condemned = true, pool.ForRequest
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := settled(t, test.from)
			if test.prepare != nil {
				test.prepare(w)
			}
			if w.rollOut(test.to) {
				w.checkArrived()
			}
			path := filepath.Join("testdata", name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(w.transcript.String()), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), w.transcript.String()); diff != "" {
				t.Errorf("the transcript differs (-want +got); if that is meant, run with -update:\n%s", diff)
			}
		})
	}
}

func TestReorderingZonesMovesNothing(t *testing.T) {
	t.Parallel()
	for _, stable := range []bool{false, true} {
		for replicas := range 8 {
			t.Run(fmt.Sprint(replicas, stable), func(t *testing.T) {
				t.Parallel()
				before, after := goalOf(replicas, 1, 0, "small", "a", "b", "c"), goalOf(replicas, 1, 0, "small", "c", "b", "a")
				before.Stable, after.Stable = stable, stable
				if moves := pool.Plan(after, settled(t, before).members); len(moves) > 0 {
					t.Errorf("the plan is %+v, want none", moves)
				}
			})
		}
	}
}
