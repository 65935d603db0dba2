package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func states(r *rollout.Rollout) (all []rollout.State) {
	for _, machine := range r.Machines {
		all = append(all, machine.State)
	}
	return all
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
				Equal(f, "states", states(f.Abandon(started)), []rollout.State{rollout.StatePending, rollout.StatePending})
				Equal(f, "the next rollout", Fates(f.Decided(RollOut).Machines), []string{"reconfigure h1", "reconfigure h2"})
				Equal(f, "the way back", f.Decided(RollBack).ToVersion, 2)
			})
		})
	}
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
	f.Abandon(f.Newest("hung0"))
	f.RunUntil(func() bool { return f.Newest("ninth").Phase == rollout.Succeeded })
}
