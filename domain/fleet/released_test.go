package fleet_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// runChores does one round of the background work. It works only within synctest.Test.
func runChores(f *fleettest.Fleet) {
	ctx, stop := context.WithCancel(f.Ctx)
	var running sync.WaitGroup
	running.Go(func() { f.Run(ctx) })
	synctest.Wait()
	stop()
	running.Wait()
}

func TestTheReleasedHistoriesPlanNoChangeAndStartNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := releasedFleet(t)
		const triggers = "triggers: {configChange: true}"
		plan := f.Save(
			fleettest.Hosts("trial", "three", "trial-1 trial-2"), fleettest.Hosts("triggered", "two", "triggered-1 triggered-2", triggers),
			fleettest.Pool("pool", "two", "new", 3, "keep"),
			// A new label on the playbook has every node set compiled again.
			strings.Replace(fleettest.Playbook(fleettest.Site), "name: site}", "name: site, labels: {seen: again}}", 1),
		)
		if len(plan.Revisions) != len(releasedRollouts) {
			t.Errorf("only %d node sets were compiled", len(plan.Revisions))
		}
		for _, set := range plan.NodeSets {
			if len(set.Machines) > 0 || set.StartsRollout {
				t.Errorf("the same documents now plan %+v", set)
			}
		}
		runChores(f)
		outOfDate := map[string][]string{"back": {"back-1", "back-2"}, "cancelled": {"cancelled-2"}}
		for set, version := range releasedRollouts {
			pending, err := f.Pending(f.Ctx, fleettest.Key(set))
			f.Must(err)
			var names []string
			for _, machine := range pending.Machines {
				names = append(names, machine.Name)
			}
			if newest := f.Newest(set); !slices.Equal(names, outOfDate[set]) || newest.Version != version {
				t.Errorf("%s has %v out of date and is at version %d; want %v and %d", set, names, newest.Version, outOfDate[set], version)
			}
		}

		f.Save(fleettest.Hosts("triggered", "three", "triggered-1 triggered-2", triggers))
		runChores(f)
		if f.Newest("triggered").Version == releasedRollouts["triggered"] {
			t.Error("a real change starts nothing either")
		}
	})
}

// filesOf returns the different files that a node set's machines have.
func filesOf(f *fleettest.Fleet, set string) (files []fleettest.File) {
	for name, file := range f.Files() {
		if strings.HasPrefix(name, set+"-") && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

func wantFiles(f *fleettest.Fleet, after *rollout.Rollout, release, password string) {
	f.T.Helper()
	want := []fleettest.File{{Release: release, Password: password}}
	if got := filesOf(f, after.NodeSet); after.Phase != rollout.Succeeded || !slices.Equal(got, want) {
		f.T.Fatalf("%q has %s, and left %v; want %v", after.Message, after.Phase, got, want)
	}
}

func TestTheReleasedHistoriesRollBackAlongTheirGoodLines(t *testing.T) {
	t.Parallel()
	for set, releases := range map[string][]string{
		"back": {"zero"}, "forth": {"one", "zero"}, "triggered": {"one", "zero"}, "trial": {"one"},
		"drift": {"one"}, "cancelled": {"one", "zero"}, "secret": {"one"}, "pool": {"one"},
	} {
		t.Run(set, func(t *testing.T) {
			f := releasedFleet(t)
			for _, release := range releases {
				wantFiles(f, f.Finish(f.Rollback(f.Ctx, fleettest.Key(set), fleet.RollbackRequest{})), release, "second")
			}
			if _, err := f.Rollback(f.Ctx, fleettest.Key(set), fleet.RollbackRequest{}); !fault.Is(err, fault.Conflict) {
				t.Errorf("one more rollback gives %v, want a conflict", err)
			}
		})
	}
}

func TestTheReleasedHistoriesKeepTheirSecretsLiveRevisionsAndDisks(t *testing.T) {
	t.Parallel()
	f := releasedFleet(t)
	wantFiles(f, f.Finish(f.Rollback(f.Ctx, fleettest.Key("secret"), fleet.RollbackRequest{EarlierSecrets: true})), "one", "first")
	wantFiles(f, f.Finish(f.RunJob(f.Ctx, fleettest.Key("back"), rollout.Job{Playbook: fleettest.Site}, nil)), "one", "second")

	f.Alter("back-2")
	f.Finish(f.RunJob(f.Ctx, fleettest.Key("back"), rollout.Job{Check: true}, nil))
	wantFiles(f, f.Finish(f.CorrectDrift(f.Ctx, fleettest.Key("back"))), "one", "second")

	data := f.Contents()
	f.Finish(f.Rollback(f.Ctx, fleettest.Key("pool"), fleet.RollbackRequest{}))
	var mounted []string
	for _, vm := range f.VMs() {
		if vm.Image == "old" {
			mounted = append(mounted, vm.Data)
		}
	}
	if slices.Sort(mounted); len(f.VMs()) != 3 || !slices.Equal(mounted, data) {
		t.Errorf("the pool has %v, want three VMs of the old image with %v", f.VMs(), data)
	}
}
