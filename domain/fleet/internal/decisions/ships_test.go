package decisions_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestARollbackLooksPastADriftCorrection(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		f.Alter("h1")
		f.Do(DryRun)
		f.Do(Correct)
		f.Have("two", "two")
		f.Do(RollBack)
		f.Have("one", "one")
	})
}

func TestARollbackLooksPastATrial(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "trial", "h1 h2"))
		f.RollOut(Web, "h1")
		f.Ship("three")
		f.Do(RollBack)
		f.Have("one", "one")
	})
}

func TestARollbackAfterATrialGoesToTheEndOfTheGoodLine(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("zero", "one")
		f.Save(Hosts(Web, "trial", "h1 h2"))
		f.RollOut(Web, "h1")
		Equal(f, "fates", Fates(f.Decided(RollBack).Machines), []string{"reconfigure h1"})
		f.Do(RollBack)
		f.Have("one", "one")
	})
}

func TestRollbacksGoBackAndNeverForward(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("zero", "one", "two")
		f.Afflict("h2", Unreachable)
		Equal(f, "the first rollback", f.Do(RollBack).Phase, rollout.Failed)
		f.Afflict("h2", Healthy)
		f.Do(RollBack)
		f.Have("one", "one")
		f.Do(RollBack)
		f.Have("zero", "zero")
		_, err := f.Act(f.Ctx, Key(Web), RollBack)
		f.Refused(err, fault.Conflict, "nothing to roll back to")
	})
}

func TestARollbackThatWouldRunNothingIsRefused(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Password("second"))
		f.RollOut(Web)
		_, err := f.Act(f.Ctx, Key(Web), RollBack)
		f.Refused(err, fault.Conflict, "would run no machine", "earlier secret values")

		earlier := fleet.Intent{Kind: rollout.KindRollback, EarlierSecrets: true}
		planned := f.Decided(earlier).Machines
		Equal(f, "fates", Fates(planned), []string{"reconfigure h1", "reconfigure h2"})
		f.Says(strings.Join(planned[0].Reasons, " "), "password")
		f.Do(earlier)
		Equal(f, "h1", f.Files()["h1"], File{Release: "one", Password: "first"})
	})
}

func TestAJobRunsWhatIsLiveUntilTheSavedRevisionIsRolledOut(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		f.Do(RollBack)
		f.Do(RunSite)
		f.Have("one", "one")
		f.Ship("three")
		f.Save(Hosts(Web, "four", "h1 h2"))
		f.Do(RunSite)
		f.Have("four", "four")
	})
}

func TestDriftIsCorrectedToEachMachinesLiveRevision(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "trial", "h1 h2"))
		f.RollOut(Web, "h1")
		f.Save(Hosts(Web, "three", "h1 h2", `schedules: [{cron: "* * * * *", check: true}]`), Password("second"))
		f.Alter("h1")
		f.Alter("h2")
		f.Pass(time.Minute)
		f.RunUntil(func() bool { return f.Newest(Web).Job != nil })
		f.Says(f.Finish(f.Newest(Web), nil).Reason, "Drifted: ", "h1", "h2")
		f.Do(Correct)
		Equal(f, "files", f.Files(), map[string]File{"h1": {Release: "trial", Password: "first"}, "h2": {Release: "one", Password: "first"}})
	})
}

func TestDriftIsCorrectedToTheBaseline(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1"))
		_, err := f.Baseline(f.Ctx, Key(Web))
		f.Must(err)
		f.Do(DryRun)
		f.Save(Hosts(Web, "two", "h1"))
		f.Do(Correct)
		f.Have("one")
	})
}

func TestAHeldMachineIsShownAsSkipped(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "two", "h1 h2"))
		f.Must(f.HoldMachine(f.Ctx, "", "h2", "Disk repair."))
		pending, err := f.Pending(f.Ctx, Key(Web))
		f.Must(err)
		decided := f.Decided(RollOut)
		kept, err := f.Shipment(f.Ctx, Key(Web), f.Do(RollOut).Version)
		f.Must(err)
		for _, plans := range [][]fleet.MachinePlan{pending.Machines, decided.Machines, kept.Machines} {
			Equal(f, "fates", slices.Sorted(slices.Values(Fates(plans))), []string{"reconfigure h1", "skip h2"})
			f.Says(plans[0].Skipped+plans[1].Skipped, "Disk repair.")
		}
		f.Have("two", "one")
	})
}

func TestAHostThatNothingRemovesIsNotCountedAsRemoved(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "one", "h1"))
		decided := f.Decided(RollOut)
		Equal(f, "fates", Fates(decided.Machines), nil)
		Equal(f, "retiring", decided.Retiring, []string{"h2"})
		f.Says(f.Do(RollOut).Reason, "no removePlaybook", "h2")
	})
}

func TestEachMachinesChangeIsFromWhatItHad(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("blue")
		f.Save(Hosts(Web, "pink", "h1 h2", "rollout: {batchSize: 1}"))
		f.During(func(run context.Context, call Call) {
			if call.Machine == "h2" {
				f.Interrupt(run, Web, 2)
			}
		})
		f.RollOut(Web)
		f.During(nil)
		f.Ship("blue")
		kept, err := f.Shipment(f.Ctx, Key(Web), 3)
		f.Must(err)
		Equal(f, "changes of h1", len(kept.Machines[0].Changes), 1)
		f.Says(kept.Machines[0].Changes[0].Before, "pink")
		Equal(f, "reasons of h2", kept.Machines[1].Reasons, []string{"vars.release", "unfinished run"})
	})
}

func TestWhatWasReviewedIsWhatRuns(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "two", "h1 h2"))
		pending, err := f.Pending(f.Ctx, Key(Web))
		f.Must(err)
		decided := f.Decided(RollOut)
		f.Save(Hosts(Web, "three", "h1 h2"))
		_, err = f.Instantiate(f.Ctx, Key(Web), fleet.Request{Force: true, Revision: pending.Revision})
		f.Refused(err, fault.Stale)
		_, err = f.Act(f.Ctx, Key(Web), fleet.Intent{Kind: rollout.KindRollout, Decision: decided.ID})
		f.Refused(err, fault.Stale)

		decided = f.Decided(RollOut)
		f.Must(f.HoldMachine(f.Ctx, "", "h1", ""))
		_, err = f.Act(f.Ctx, Key(Web), fleet.Intent{Kind: rollout.KindRollout, Decision: decided.ID})
		f.Refused(err, fault.Stale)
		Equal(f, "newest", f.Newest(Web).Version, 1)
	})
}

func TestARolloutBringsTheNewImagesThatItsDecisionShowed(t *testing.T) {
	Run(t, func(f *Fleet) {
		set := strings.Replace(Hosts(Web, "one", "h1", `triggers: {images: [{from: "app:stable", to: [app]}]}`), "template: {", "template: {images: {app: old}, ", 1)
		f.Save(documenttest.YAML(document.KindImageStream, "app", `tags: {stable: {ref: "registry.invalid/app:1"}}`), set)
		latest := fleet.Intent{Kind: rollout.KindRollout, Latest: true}
		f.Do(latest)
		_, err := f.Apply(f.Ctx, fleet.MoveTag("app", "stable", "registry.invalid/app:2"))
		f.Must(err)
		f.Says(f.Decided(latest).Machines[0].Changes[0].After, "app:2")
		Equal(f, "done", f.Do(latest).Count(rollout.StateDone), 1)
	})
}

func TestAnIntentIsCheckedBeforeItIsDecided(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		for complaint, intent := range map[string]fleet.Intent{
			"takes no limit": {Kind: rollout.KindRollback, Limit: []string{"h1"}},
			"needs replicas": {Kind: rollout.KindScale},
			"no action":      {Kind: rollout.KindRepair},
		} {
			_, err := f.Act(f.Ctx, Key(Web), intent)
			f.Refused(err, fault.Invalid, complaint)
		}
	})
}

func TestPruningSparesWhatIsLiveAndTheWayBack(t *testing.T) {
	t.Parallel()
	f := Start(t, func(config *fleet.Config) { config.Retention.History = time.Hour })
	f.Ship("zero", "bad")
	f.Must(f.HoldMachine(f.Ctx, "", "h2", ""))
	f.Do(RollBack)
	f.Save(Password("second"))
	f.Ship("one", "two", "three")
	f.Pass(2 * time.Hour)
	f.Must(f.Prune(f.Ctx))
	_, err := f.Rollout(f.Ctx, Key(Web), 4)
	f.Refused(err, fault.NotFound)

	f.Must(f.ReleaseMachine(f.Ctx, "", "h2"))
	f.Must(f.HoldMachine(f.Ctx, "", "h1", ""))
	f.Alter("h2")
	f.Save(Hosts(Web, "three", "h1 h2", `schedules: [{cron: "* * * * *", check: true}]`))
	f.Pass(time.Minute)
	f.RunUntil(func() bool { return f.Newest(Web).Job != nil })
	f.Finish(f.Newest(Web), nil)
	f.Do(Correct)
	Equal(f, "h2", f.Files()["h2"], File{Release: "bad", Password: "first"})
	f.Must(f.ReleaseMachine(f.Ctx, "", "h1"))
	f.Do(RollBack)
	f.Have("two", "two")
	f.Do(RollBack)
	f.Have("zero", "zero")
}

func TestALimitThatLeavesAHeldMachineOutIsATrial(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Must(f.HoldMachine(f.Ctx, "", "h2", ""))
		f.Save(Hosts(Web, "trial", "h1 h2"))
		f.RollOut(Web, "h1")
		f.Must(f.ReleaseMachine(f.Ctx, "", "h2"))
		f.Ship("three")
		f.Do(RollBack)
		f.Have("one", "one")
	})
}

func TestARollbackNamesWhatItLeavesAndTheNextTakesThatBack(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("zero", "one")
		f.Save(Hosts(Web, "two", "h1 h2 h3"))
		f.RollOut(Web)
		f.Must(f.HoldMachine(f.Ctx, "", "h2", ""))
		Equal(f, "fates", Fates(f.Decided(RollBack).Machines), []string{"skip h2", "skip h3", "reconfigure h1"})
		f.Do(RollBack)
		f.Must(f.ReleaseMachine(f.Ctx, "", "h2"))
		f.Do(RollBack)
		f.Have("one", "one", "two")
		f.Do(RollBack)
		f.Have("zero", "zero", "two")
	})
}

func TestAHostThatCameAndWentLeavesNoMarkOnTheGoodLine(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		f.Save(Hosts(Web, "two", "h1 h2 h3"))
		f.RollOut(Web)
		f.Ship("two")
		f.Do(RollBack)
		f.Have("one", "one")
	})
}

func TestARollbackSupersedesACorrectionThatWaits(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		f.Alter("h1")
		f.Do(DryRun)
		_, err := f.StartFreeze(f.Ctx, "Holidays.", time.Time{})
		f.Must(err)
		correction, rollback := f.Begin(Correct), f.Begin(RollBack)
		f.Must(f.LiftFreeze(f.Ctx))
		f.Finish(rollback, nil)
		Equal(f, "the correction", f.Finish(correction, nil).Phase, rollout.Cancelled)
		f.Have("one", "one")
	})
}
