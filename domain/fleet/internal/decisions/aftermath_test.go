package decisions_test

import (
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestARetryLeavesAloneWhatHasPassedInTheSameBatch(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1 h2", "rollout: {"+Checked+"}"))
		f.Afflict("h2", Failing)
		f.Do(RollOut)
		Equal(f, "the retry", f.Do(fleet.Intent{Kind: rollout.KindRetry, Version: 1}).Phase, rollout.Failed)
		Equal(f, "the next rollout", Fates(f.Decided(RollOut).Machines), []string{"create h2"})
	})
}

func TestARolloutThatFinishesAScalingAddsNothingToTheGoodLine(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, "")
		f.Save(Pool(Web, "two", "old", 1, ""))
		f.Do(RollOut)
		f.Afflict("web-a-2", Failing)
		Equal(f, "the scaling", f.Do(ScaleTo(2)).Phase, rollout.Failed)
		f.Afflict("web-a-2", Healthy)
		f.Do(RollOut)
		f.Do(RollBack)
		Equal(f, "releases", f.Releases(vmNames(f)...), []string{"one", "one"})
	})
}

func TestARollbackLooksPastATrialWhoseVMHasBeenReplaced(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(2, "")
		f.Save(Pool(Web, "two", "old", 2, ""))
		f.Do(RollOut)
		f.Save(Pool(Web, "trial", "old", 2, ""))
		f.RollOut(Web, "web-a-1")
		f.Do(replace("web-a-1"))
		f.Do(RollBack)
		Equal(f, "releases", f.Releases(vmNames(f)...), []string{"one", "one"})
	})
}

func TestARollbackThatAHoldStopsNamesTheHeldVM(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, "")
		f.Save(Pool(Web, "one", "new", 1, ""))
		f.Do(RollOut)
		f.Must(f.HoldMachine(f.Ctx, "", "web-a-2", ""))
		_, err := f.Act(f.Ctx, Key(Web), RollBack)
		f.Refused(err, fault.Conflict, "web-a-2: On hold")
	})
}

func TestADecisionWarnsOfAReplacementThatTheBudgetRulesOut(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, "")
		Equal(f, "a warning in a whole pool", strings.Contains(f.Decided(replace("web-a-1")).Reason, "will fail"), false)
		f.Afflict("web-a-2", Failing)
		f.Do(ScaleTo(2))
		f.Says(f.Decided(replace("web-a-1")).Reason, "will fail", "needs 2")
		Equal(f, "phase", f.Do(replace("web-a-1")).Phase, rollout.Failed)
	})
}
