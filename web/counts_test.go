package web

import (
	"slices"
	"testing"

	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func TestVMsThatAreNotBuiltCountInNoFilter(t *testing.T) {
	t.Parallel()
	unbuilt := fleet.Status{Machines: fleet.Census{OutOfDate: 3, Missing: 3}}
	for _, concern := range concernsOf(Overview{Sets: []fleet.Status{unbuilt}}.census()) {
		if concern.Count != 0 {
			t.Errorf("%s is %d, want 0", concern.Label, concern.Count)
		}
	}
}

func TestABarGivesEachMachineOnePlace(t *testing.T) {
	t.Parallel()
	// One is up to date and powered off, one is waiting, and five are not built.
	census := fleet.Census{Total: 3, UpToDate: 2, OutOfDate: 6, Missing: 5, Waiting: 1, ByState: map[fleet.MachineState]int{fleet.Ready: 2, fleet.Unreachable: 1}}
	if got, want := sharesOf(census), []Share{{upToDate, 1}, {outOfDate, 1}, {failed, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADiskThatTheVMLacksIsShownApart(t *testing.T) {
	t.Parallel()
	disks := []machineclass.DataDisk{{Name: "kept"}, {Name: "dropped"}}
	attached, detached := splitDisks(pool.DiskSet{Disks: disks}.AttachedTo(&machineclass.Class{DataDisks: disks[:1]}))
	if !slices.Equal(attached, disks[:1]) || !slices.Equal(detached, disks[1:]) {
		t.Errorf("%v are in use and %v detached", attached, detached)
	}
}
