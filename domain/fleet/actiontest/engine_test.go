package actiontest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func states(r *rollout.Rollout) (all []rollout.State) {
	for _, machine := range r.Machines {
		all = append(all, machine.State)
	}
	return all
}

func cancel(f *Fleet, r *rollout.Rollout) *rollout.Rollout {
	f.T.Helper()
	cancelled, err := f.Cancel(f.Ctx, r.Key(), r.Version)
	f.Must(err)
	return cancelled
}

func TestAMachineIsNotDoneUntilItHasPassed(t *testing.T) {
	for name, interrupt := range map[string]func(*Fleet, *rollout.Rollout){
		"paused while it ran, and cancelled": func(f *Fleet, r *rollout.Rollout) {
			f.Afflict("h1", Sick)
			f.During(func(context.Context, Call) {
				_, err := f.Pause(f.Ctx, Key(Web), r.Version)
				f.Must(err)
			})
			Equal(f, "while paused", states(f.Finish(r, nil)), []rollout.State{rollout.StateChecking, rollout.StatePending})
		},
		"cancelled during its check": func(f *Fleet, r *rollout.Rollout) {
			f.During(func(run context.Context, call Call) {
				if call.Playbook == Health {
					f.Interrupt(run, Web, r.Version)
				}
			})
			f.Finish(r, nil)
		},
		"cancelled during its soak": func(f *Fleet, r *rollout.Rollout) {
			Equal(f, "waiting for", f.Finish(r, nil).Wait.For, rollout.ForSoak)
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(f *Fleet) {
				f.Ship("zero", "one")
				f.Save(Hosts(Web, "two", "h1 h2", "rollout: {canary: 1, soak: 1h, "+Checked+"}"))
				started := f.Begin(RollOut)
				interrupt(f, started)
				f.Have("two", "one")
				Equal(f, "states", states(cancel(f, started)), []rollout.State{rollout.StatePending, rollout.StatePending})
				Equal(f, "the next rollout", Fates(f.Decided(RollOut).Machines), []string{"reconfigure h1", "reconfigure h2"})
				Equal(f, "the way back", f.Decided(RollBack).ToVersion, 2)
			})
		})
	}
}

func TestARolloutGoesOnWaitingForOneThatWasCancelled(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts("db", "one", "d1"), Hosts(Web, "one", "h1", "rollout: {after: [db]}"))
		first, err := f.Act(f.Ctx, Key("db"), RollOut)
		f.Must(err)
		second := f.Begin(RollOut)
		cancel(f, first)
		f.Says(f.Finish(second, nil).Reason, "db", "was cancelled")
		f.Have("")
		f.RollOut("db")
		Equal(f, "phase", f.Finish(second, nil).Phase, rollout.Succeeded)
	})
}

func TestNothingBeginsOnAPausedNodeSet(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1"))
		_, err := f.StartFreeze(f.Ctx, "Holidays.", time.Time{})
		f.Must(err)
		waiting := f.Do(RollOut)
		f.Save(Hosts(Web, "one", "h1", "paused: true"))
		f.Must(f.LiftFreeze(f.Ctx))
		Equal(f, "waiting for", f.Finish(waiting, nil).Wait.For, rollout.ForPause)
		f.Have("")
		f.Save(Hosts(Web, "one", "h1"))
		f.Finish(waiting, nil)
		f.Have("one")
	})
}

func TestAJobKeepsItsTurn(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "one", "h1 h2", "rollout: {approval: required}"))
		job := f.Do(RunSite)
		_, err := f.Act(f.Ctx, Key(Web), RunSite)
		f.Refused(err, fault.Conflict, "under way")
		f.Save(Hosts(Web, "two", "h1 h2", "rollout: {approval: required}"))
		behind, approver := f.Begin(RollOut), f.As("second", access.Approver)
		Equal(f, "waiting for", f.Finish(f.Approve(approver, Key(Web), behind.Version, "")).Wait.For, rollout.ForTurn)
		Equal(f, "the job", f.Finish(f.Approve(approver, Key(Web), job.Version, "")).Phase, rollout.Succeeded)
		f.Have("one", "one")
		f.Finish(behind, nil)
		f.Have("two", "two")
	})
}

func TestAQueuedJobDoesNotBringBackWhatWasRolledBack(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "bad", "h1 h2", "rollout: {onFailure: rollback}"))
		f.Afflict("h1", Failing)
		failing, queued := f.Begin(RollOut), RunSite
		queued.Queue = true
		job := f.Begin(queued)
		Equal(f, "waiting for", job.Wait.For, rollout.ForTurn)
		f.Finish(failing, nil)
		f.Afflict("h1", Healthy)
		Equal(f, "the rollback, which goes first", f.Finish(f.Newest(Web), nil).Phase, rollout.Succeeded)
		Equal(f, "the job ships", f.Finish(job, nil).Decision.Ships, rollout.ShipsLive)
		f.Have("one", "one")
	})
}

func TestADryRunNamesTheDriftedAndTheUnseen(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Says(f.Do(DryRun).Reason, "Nothing would change")
		f.Alter("h1")
		f.Afflict("h2", Unreachable)
		looked := f.Do(DryRun)
		Equal(f, "phase", looked.Phase, rollout.Failed)
		Equal(f, "reason", looked.Reason, "Drifted: h1. Could not look at h2.")
		Equal(f, "drifted", []bool{looked.Machines[0].Drifted, looked.Machines[1].Drifted}, []bool{true, false})
	})
}

func TestARolloutSaysThatItWaitsForAWorkerAndARollbackNeedsNone(t *testing.T) {
	t.Parallel()
	const workers = 8
	f := Start(t)
	f.Ship("one", "two")
	var hung sync.WaitGroup
	hung.Add(workers)
	f.During(func(run context.Context, call Call) {
		if strings.HasPrefix(call.Machine, "hung") {
			hung.Done()
			<-run.Done()
		}
	})
	ctx, stop := context.WithCancel(f.Ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { _ = f.Store.Work(ctx, f.Advance) })
	begin := func(name string) {
		f.Save(Hosts(name, "one", name+"-1"))
		_, err := f.Act(f.Ctx, Key(name), RollOut)
		f.Must(err)
	}
	for i := range workers {
		begin(fmt.Sprint("hung", i))
	}
	hung.Wait()
	begin("ninth")
	f.Begin(RollBack)
	f.RunUntil(func() bool { return f.Newest("ninth").Wait != nil && f.Newest(Web).Phase == rollout.Succeeded })
	f.Says(f.Newest("ninth").Reason, "Waiting for a worker")
	f.Have("one", "one")
	cancel(f, f.Newest("hung0"))
	f.RunUntil(func() bool { return f.Newest("ninth").Phase == rollout.Succeeded })
}
