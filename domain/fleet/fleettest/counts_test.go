package fleettest_test

import (
	"testing"
	"testing/synctest"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

func censusOfWeb(f *fleettest.Fleet) fleet.Census {
	f.T.Helper()
	status, err := f.Status(f.Ctx, fleettest.Key("web"))
	f.Must(err)
	return status.Machines
}

func wantCountedAndFound(f *fleettest.Fleet, counted int, filter string, want int) {
	f.T.Helper()
	found, err := f.Machines(f.Ctx, fleet.MachineQuery{Text: filter}, paging.Request{})
	f.Must(err)
	if counted != want || found.Total != want {
		f.T.Errorf("%s: %d are counted and %d found, want %d", filter, counted, found.Total, want)
	}
}

func findDriftOn(f *fleettest.Fleet, machine string) {
	f.T.Helper()
	f.Alter(machine)
	f.Finish(f.RunJob(f.Ctx, fleettest.Key("web"), rollout.Job{Check: true}, nil))
	wantCountedAndFound(f, censusOfWeb(f).Drifted, "is:drifted", 1)
}

func TestAVMThatRecoversIsStillDrifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleettest.Start(t)
		f.Save(fleettest.Pool("web", "one", "old", 1, ""))
		f.RollOut("web")
		findDriftOn(f, "web-a-1")
		running := f.VMs()["web-a-1"]
		f.PowerOff("web-a-1")
		f.RunUntil(func() bool { return censusOfWeb(f).Unreachable == 1 })
		wantCountedAndFound(f, censusOfWeb(f).ByState[fleet.Unreachable], "is:unreachable state:unreachable", 1)
		f.Built[running.ID] = running
		f.RunUntil(func() bool { return censusOfWeb(f).Unreachable == 0 })
		wantCountedAndFound(f, censusOfWeb(f).Drifted, "is:drifted state:ready", 1)
	})
}

func TestARetiringMachineDoesNotCountAsDrifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleettest.Start(t)
		f.Save(fleettest.Hosts("web", "one", "h1 h2"))
		f.RollOut("web")
		findDriftOn(f, "h2")
		f.Save(fleettest.Hosts("web", "one", "h1"))
		wantCountedAndFound(f, censusOfWeb(f).Drifted, "is:drifted", 0)
		f.Save(fleettest.Hosts("web", "one", "h1 h2"))
		wantCountedAndFound(f, censusOfWeb(f).Drifted, "is:drifted", 1)
	})
}

func TestANewVMIsUnreachableUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleettest.Start(t)
		f.Save(fleettest.Pool("web", "one", "old", 1, ""))
		f.Afflict("web-a-1", fleettest.Unreachable)
		f.RollOut("web")
		wantCountedAndFound(f, censusOfWeb(f).Unreachable, "is:unreachable", 1)
		f.Afflict("web-a-1", fleettest.Healthy)
		f.RollOut("web")
		wantCountedAndFound(f, censusOfWeb(f).Unreachable, "is:unreachable", 0)
	})
}

// The first release marked a VM so when its kept disk was asked to shrink. No rollout would take the mark away.
func TestAVMThatWasMarkedForANeedlessReplacementIsJudgedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleettest.Start(t)
		f.Save(fleettest.Pool("web", "one", "old", 1, document.DisksKeep))
		f.RollOut("web")
		machine, err := f.Machine(f.Ctx, "", "web-a-1")
		f.Must(err)
		machine.Desired.Fingerprint = "outdated"
		f.Must(f.Store.Update(f.Ctx, func(tx fleet.Tx) error { return tx.PutMachines(f.Ctx, []*fleet.Machine{machine}) }))
		wantCountedAndFound(f, censusOfWeb(f).OutOfDate, "is:outdated", 1)
		f.RunUntil(func() bool { return censusOfWeb(f).UpToDate == 1 })
	})
}
