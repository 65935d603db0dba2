package rollouts_test

import (
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestARolloutGoesOnWaitingForOneThatWasCancelled(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts("db", "one", "d1"), Hosts(Web, "one", "h1", "rollout: {after: [db]}"))
		first, err := f.Act(f.Ctx, Key("db"), RollOut)
		f.Must(err)
		second := f.Begin(RollOut)
		f.Abandon(first)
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

func TestARetryDoesNotBringBackOldGuards(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1"))
		cancelled := f.Abandon(f.Begin(RollOut))
		f.Save(Hosts(Web, "one", "h1", "rollout: {approval: required}"))
		_, err := f.Retry(f.Ctx, Key(Web), cancelled.Version)
		f.Refused(err, fault.Conflict, "policy has changed")
	})
}
