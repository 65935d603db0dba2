package fleettest_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestHostsGetTheirFilesAndARunCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleettest.Start(t)
		const policy = "rollout: {batchSize: 1, " + fleettest.Checked + "}"
		f.Save(fleettest.Hosts("web", "one", "h1 h2", policy))
		if r := f.RollOut("web"); r.Phase != rollout.Succeeded || f.Files()["h2"] != (fleettest.File{Release: "one", Password: "first"}) {
			t.Fatalf("%s: %s The files are %v.", r.Phase, r.Reason, f.Files())
		}
		f.Save(fleettest.Hosts("web", "two", "h1 h2", policy))
		f.During(func(run context.Context, _ fleettest.Call) { f.Interrupt(run, "web", 2) })
		if r := f.RollOut("web"); r.Phase != rollout.Cancelled || !slices.Equal(f.Releases("h1", "h2"), []string{"two", "one"}) {
			t.Fatalf("%s: %s The files are %v.", r.Phase, r.Reason, f.Files())
		}
	})
}

func TestADeadVMIsRepairedAndKeepsItsData(t *testing.T) {
	f := fleettest.Start(t)
	f.Save(fleettest.Pool("db", "one", "old", 2, document.DisksKeep))
	f.RollOut("db")
	before := f.VMs()["db-a-1"]
	f.PowerOff("db-a-1")
	f.RunUntil(func() bool {
		status, err := f.Pool(f.Ctx, fleettest.Key("db"))
		f.Must(err)
		return status.Available == 1
	})
	f.Pass(time.Hour)
	f.RunUntil(func() bool { return f.Newest("db").Version == 2 })
	r := f.Finish(f.Newest("db"), nil)
	if after := f.VMs()[r.Machines[0].Successor]; r.Phase != rollout.Succeeded || after.ID == before.ID || after.Data != before.Data || after.Data == "" {
		t.Errorf("%s: %s The VM was %v, and is %v.", r.Phase, r.Reason, before, after)
	}
}
