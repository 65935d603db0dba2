package fleet_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

var (
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first random sequence")
	sequenceCount = flag.Uint64("sequences", 500, "how many random sequences to run")
	sequenceSteps = flag.Int("steps", 10, "how many steps a random sequence has")
)

const modelSet = "web"

// Every third seed has a pool, and the others listed nodes. Every fourth has a promotion.
// With -v, each sequence prints its steps.
func TestRandomSequencesDoWhatTheModelSays(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*sequenceCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := &sequence{random: rand.New(rand.NewPCG(seed, 0)), set: fleettest.Key(modelSet)}
				s.Fleet = fleettest.Start(t, func(config *fleet.Config) {
					now := config.Now
					var ticks atomic.Int64 // since spare disks are told apart by when they were freed
					config.Now = func() time.Time { return now().Add(time.Duration(ticks.Add(1)) * time.Millisecond) }
				})
				defer func() {
					if t.Failed() || testing.Verbose() {
						t.Logf("go test ./domain/fleet -run RandomSequences -seed %d -sequences 1 -steps %d\n%s", seed, *sequenceSteps, strings.Join(s.story, "\n"))
					}
				}()
				s.setUp(seed%3 == 0, seed%4 == 1)
				for range *sequenceSteps {
					s.step()
					s.checkWorld()
					s.checkCounts()
				}
			})
		})
	}
}

// sequence does the same to the service and to the model.
type sequence struct {
	*fleettest.Fleet
	model
	random *rand.Rand
	set    document.Key
	batch  int
	edits  int
	// next is nil unless another node set is promoted from this one.
	next  *downstream
	story []string
}

func (s *sequence) tell(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf(format, args...))
}

func (s *sequence) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pickOne[T any](s *sequence, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *sequence) setUp(pool, promotes bool) {
	s.model = model{pool: pool, checked: s.oneIn(2), machines: map[string]*modelMachine{}, data: map[string]bool{}}
	s.saved.File = fleettest.File{Release: "r0", Password: "first"}
	if s.batch = 1; pool {
		s.saved.image, s.saved.replicas, s.saved.disks = "old", 2, pickOne(s, "", document.DisksKeep, document.DisksDelete)
	} else {
		s.batch, s.soaks = pickOne(s, 1, 1, 2, 3), s.checked && s.oneIn(2)
		s.machines = map[string]*modelMachine{"h1": {}, "h2": {}, "h3": {}}
	}
	if promotes {
		s.next = &downstream{release: s.saved.Release}
	}
	s.tell("rollout: {%s}", s.policy())
	s.save(s.saved)
	s.act(fleet.Intent{Kind: rollout.KindRollout}, s.oneIn(4))
}

func (s *sequence) policy() string {
	policy := fmt.Sprintf("batchSize: %d", s.batch)
	if s.checked {
		policy += ", " + fleettest.Checked
	}
	if s.soaks {
		policy += ", soak: 1m"
	}
	return policy
}

func (s *sequence) save(edited config) {
	s.saved = edited
	s.tell("save %v", edited)
	more := `schedules: [{cron: "0 0 * * *", check: true}], rollout: {` + s.policy() + "}"
	set := fleettest.Hosts(modelSet, edited.Release, "h1 h2 h3", more)
	if s.pool {
		set = fleettest.Pool(modelSet, edited.Release, edited.image, edited.replicas, edited.disks, more)
	}
	s.Save(s.sharing(set, edited.Release), fleettest.Password(edited.Password))
}

// edit saves one change.
func (s *sequence) edit() {
	edited := s.saved
	s.edits++
	switch roll := s.random.IntN(10); {
	case roll == 0:
		edited.Password = fmt.Sprint("password-", s.edits)
	case roll == 1 && len(s.line) > 0:
		edited.Release = pickOne(s, s.line...).Release
	case roll == 2 && s.pool:
		edited.replicas = 1 + s.random.IntN(3)
	case roll == 3 && edited.disks != "":
		edited.disks = pickOne(s, document.DisksKeep, document.DisksDelete)
	case roll <= 6 && s.pool:
		edited.image = pickOne(s, "old", "new", "newest")
	default:
		edited.Release = fmt.Sprint("r", s.edits)
	}
	s.save(edited)
}

// step does something that is possible now.
func (s *sequence) step() {
	var possible []func()
	offer := func(weight int, when bool, do func()) {
		if when {
			possible = append(possible, slices.Repeat([]func(){do}, weight)...)
		}
	}
	ask := func(intent fleet.Intent) func() { return func() { s.act(intent, s.oneIn(3)) } }
	ready := slices.DeleteFunc(s.names(), func(name string) bool { return s.machines[name].unready })
	var name string
	if len(ready) > 0 {
		name = pickOne(s, ready...)
	}
	proven := s.pool && len(s.line) > 0

	offer(3, true, s.edit)
	offer(6, true, func() { s.edit(); ask(fleet.Intent{Kind: rollout.KindRollout})() })
	offer(2, true, ask(fleet.Intent{Kind: rollout.KindRollout, All: s.oneIn(2)}))
	offer(2, name != "", func() { s.edit(); ask(fleet.Intent{Kind: rollout.KindRollout, Limit: []string{name}})() })
	offer(1, true, s.editAfterReview)
	offer(6, s.unfinished != nil, func() { ask(fleet.Intent{Kind: rollout.KindRetry, Version: s.unfinished.version})() })
	offer(5, true, ask(fleet.Intent{Kind: rollout.KindRollback, EarlierSecrets: s.oneIn(4)}))
	offer(2, len(s.line) > 1, func() {
		ask(fleet.Intent{Kind: rollout.KindRollback, ToVersion: pickOne(s, s.line[:len(s.line)-1]...).version})()
	})
	offer(2, name != "", ask(fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: fleettest.Site}}))
	offer(1, name != "", ask(fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Check: true}}))
	offer(3, name != "", func() { s.drift(name) })
	offer(1, true, ask(fleet.Intent{Kind: rollout.KindCorrection}))
	offer(8, s.any(func(m *modelMachine) bool { return m.drifted }), ask(fleet.Intent{Kind: rollout.KindCorrection}))
	offer(2, name != "", func() { s.toggleHold(name) })
	offer(3, proven, ask(fleet.Intent{Kind: rollout.KindScale, Replicas: new(1 + s.random.IntN(4))}))
	offer(2, proven && name != "", ask(fleet.Intent{Kind: rollout.KindReplace, Machine: name}))
	offer(2, proven && s.settled() && !s.machines[name].held, func() { s.repair(name) })
	offer(8, s.next != nil, s.promote)
	pickOne(s, possible...)()
}

func (s *sequence) toggleHold(name string) {
	machine := s.machines[name]
	if machine.held = !machine.held; machine.held {
		s.tell("hold %s", name)
		s.Must(s.HoldMachine(s.Ctx, "", name, "under repair"))
	} else {
		s.tell("release %s", name)
		s.Must(s.ReleaseMachine(s.Ctx, "", name))
	}
}

// chores does one round of the background work, and returns the rollout or job that it has started, or nil.
func (s *sequence) chores() *rollout.Rollout {
	before := s.Newest(modelSet)
	runChores(s.Fleet)
	if after := s.Newest(modelSet); after.Version != before.Version {
		return after
	}
	return nil
}

// drift alters a machine, and lets the schedule's dry run come round.
func (s *sequence) drift(name string) {
	s.tell("alter %s, and wait for the scheduled check", name)
	s.Alter(name)
	s.machines[name].file.Release = fleettest.Altered
	appointments, err := s.Schedules(s.Ctx, s.set)
	s.Must(err)
	s.Pass(appointments[0].Next.Sub(s.Now()))
	s.unasked(scheduledCheck())
}

func (s *sequence) repair(name string) {
	s.tell("power off %s, and wait for its repair", name)
	s.PowerOff(name)
	s.same("what starts before the health timeout", s.chores(), (*rollout.Rollout)(nil))
	census := s.census()
	s.same("the unreachable", s.found(fleet.IsUnreachable), census.Unreachable)
	s.same("whether a VM that is off counts as unreachable", census.Unreachable > 0, true)
	s.Pass(20 * time.Minute)
	s.unasked(s.aim(fleet.Intent{Kind: rollout.KindRepair, Machine: name}))
}

// unasked follows what the background work is about to start.
func (s *sequence) unasked(c course) {
	started := s.chores()
	if started == nil {
		s.T.Fatal("nothing started")
	}
	announced := keptBy(started)
	s.complete(&c, announced)
	s.checkDecision(&c, announced)
	s.follow(c, announced, started, false)
}

// editAfterReview has a change saved between the dialog and its button.
func (s *sequence) editAfterReview() {
	s.tell("review a rollout")
	reviewed, err := s.Decide(s.Ctx, s.set, fleet.Intent{Kind: rollout.KindRollout})
	s.Must(err)
	edited := s.saved
	s.edits++
	edited.Release = fmt.Sprint("r", s.edits)
	s.save(edited)
	_, err = s.Act(s.Ctx, s.set, fleet.Intent{Kind: rollout.KindRollout, Decision: reviewed.ID})
	s.same("the answer to a stale decision", fault.CodeOf(err), fault.Stale)
	_, err = s.Instantiate(s.Ctx, s.set, fleet.Request{Force: true, Revision: reviewed.Revision})
	s.same("the answer to a stale revision", fault.CodeOf(err), fault.Stale)
}

// act asks for the decision, and then acts on it. If unlucky, a mishap befalls one machine.
func (s *sequence) act(intent fleet.Intent, unlucky bool) {
	text, err := json.Marshal(intent)
	s.Must(err)
	s.tell("%s", text)
	c := s.aim(intent)
	decision, refusal := s.Decide(s.Ctx, s.set, intent)
	if refusal != nil {
		s.tell("    refused: %v", refusal)
		s.checkRefusal(&c, refusal)
		_, err := s.start(intent, "")
		s.same("the refusal of the action", fmt.Sprint(err), refusal.Error())
		return
	}
	s.complete(&c, decision)
	s.checkDecision(&c, decision)
	started, err := s.start(intent, decision.ID)
	s.Must(err)
	if intent.Kind == rollout.KindCorrection && len(c.moves)+len(c.skipped) == 0 {
		s.same("the correction of no drift", started, (*rollout.Rollout)(nil))
		return
	}
	s.follow(c, decision, started, unlucky)
}

// start goes by Act or, as often, by the method that the action has to itself.
func (s *sequence) start(intent fleet.Intent, decision string) (*rollout.Rollout, error) {
	switch {
	case s.oneIn(2):
		intent.Decision = decision
		return s.Act(s.Ctx, s.set, intent)
	case intent.Kind == rollout.KindRollout:
		return s.Instantiate(s.Ctx, s.set, fleet.Request{Force: true, Selection: fleet.Selection{All: intent.All, Limit: intent.Limit}})
	case intent.Kind == rollout.KindRetry:
		return s.Retry(s.Ctx, s.set, intent.Version)
	case intent.Kind == rollout.KindRollback:
		return s.Rollback(s.Ctx, s.set, fleet.RollbackRequest{ToVersion: intent.ToVersion, EarlierSecrets: intent.EarlierSecrets})
	case intent.Kind == rollout.KindJob:
		return s.RunJob(s.Ctx, s.set, *intent.Job, nil)
	case intent.Kind == rollout.KindCorrection:
		return s.CorrectDrift(s.Ctx, s.set)
	case intent.Kind == rollout.KindScale:
		return s.Scale(s.Ctx, s.set, *intent.Replicas)
	default:
		return s.ReplaceMachine(s.Ctx, "", intent.Machine)
	}
}

// pickMishap returns one that can befall a move.
func (s *sequence) pickMishap(c *course, mv move) mishap {
	if c.Job.Inspects() {
		return pickOne(s, fails, isUnreachable)
	}
	possible := []mishap{fails, pausedResumed, pausedCancelled, cancelledInPlay}
	if mv.action == rollout.Reconfigure { // a new VM is given minutes to answer
		possible = append(possible, isUnreachable)
	}
	if s.checked {
		possible = append(possible, isSick, cancelledInCheck)
	}
	if s.soaks {
		possible = append(possible, cancelledInSoak)
	}
	return pickOne(s, possible...)
}

// follow takes a rollout to its end, in the service and in the model.
func (s *sequence) follow(c course, announced *fleet.Decision, started *rollout.Rollout, unlucky bool) {
	c.version = started.Version
	victim, what := "", noMishap
	if targets := slices.DeleteFunc(slices.Clone(c.moves), func(mv move) bool { return mv.subject == "" }); unlucky && len(targets) > 0 {
		mv := pickOne(s, targets...)
		victim, what = mv.subject, s.pickMishap(&c, mv)
		s.tell("    %s %s", victim, what)
	}
	before := s.VMs()
	ended, mounted := s.drive(&c, announced, victim, what)
	s.tell("    version %d %s: %s", ended.Version, ended.Phase, ended.Reason)
	for _, visit := range ended.Machines {
		if visit.State.Failure() && visit.Subject() != victim {
			s.tell("    %s: %s", visit.Name, visit.Message)
		}
	}
	s.checkMounts(&c, before, mounted)
	want := s.carryOut(c, s.batchesOf(&c, ended), victim, what, func(vm string) string { return mounted[vm] })
	s.checkOutcome(&c, announced, want, ended)
}

// batchesOf groups and orders a course's moves as a rollout does.
func (s *sequence) batchesOf(c *course, r *rollout.Rollout) (batches [][]move) {
	numbered := map[int][]move{}
	for _, visit := range r.Machines {
		if i := slices.IndexFunc(c.moves, func(mv move) bool { return mv.listed() == visit.Name }); i >= 0 {
			numbered[visit.Batch] = append(numbered[visit.Batch], c.moves[i])
		}
	}
	for _, number := range slices.Sorted(maps.Keys(numbered)) {
		s.same("whether a batch is too large", len(numbered[number]) > s.batch, false)
		batches = append(batches, numbered[number])
	}
	return batches
}

// drive advances a rollout until it ends, with a mishap. It also returns the data that each VM had when a playbook ran on it.
func (s *sequence) drive(c *course, announced *fleet.Decision, victim string, what mishap) (*rollout.Rollout, map[string]string) {
	s.Afflict(victim, map[mishap]fleettest.Ailment{fails: fleettest.Failing, isUnreachable: fleettest.Unreachable, isSick: fleettest.Sick}[what])
	defer s.Afflict(victim, fleettest.Healthy)
	mounted, struck := map[string]string{}, false
	s.During(func(run context.Context, call fleettest.Call) {
		mounted[call.Machine] = s.VMs()[call.Machine].Data
		s.checkCall(c, announced, call)
		if call.Machine != victim || struck || what == cancelledInCheck && call.Playbook != fleettest.Health {
			return
		}
		switch struck = true; what {
		case cancelledInPlay, cancelledInCheck:
			s.Interrupt(run, modelSet, c.version)
		case pausedResumed, pausedCancelled:
			if _, err := s.Pause(s.Ctx, s.set, c.version); err != nil {
				s.T.Errorf("cannot pause: %v", err)
			}
		default:
		}
	})
	for {
		s.Must(s.Advance(s.Ctx, s.set))
		r, err := s.Rollout(s.Ctx, s.set, c.version)
		s.Must(err)
		soaking := r.Wait != nil && r.Wait.For == rollout.ForSoak
		switch {
		case !r.Phase.Active():
			return r, mounted
		case r.Phase == rollout.Paused && what == pausedResumed:
			_, err = s.Resume(s.Ctx, s.set, c.version)
		case r.Phase == rollout.Paused, soaking && struck && what == cancelledInSoak:
			_, err = s.Cancel(s.Ctx, s.set, c.version)
		case soaking:
			s.Pass(2 * time.Minute)
		default:
			s.T.Fatalf("the rollout is %s, and does not move: %s", r.Phase, r.Reason)
		}
		s.Must(err)
	}
}
