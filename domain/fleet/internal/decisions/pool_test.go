package decisions_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func replace(machine string) fleet.Intent {
	return fleet.Intent{Kind: rollout.KindReplace, Machine: machine}
}

func vmNames(f *Fleet) []string { return slices.Sorted(maps.Keys(f.VMs())) }

func TestEveryDiskThatIsLostIsNamed(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(2, document.DisksDelete)
		survivor := f.VMs()["web-a-1"].Data
		decided := f.Decided(ScaleTo(1))
		Equal(f, "fates", Fates(decided.Machines), []string{"remove web-a-2"})
		Equal(f, "lost", decided.Machines[0].LostDisks, []rollout.Disk{{Name: "store/data/0", SizeMiB: 1024}})
		f.Do(ScaleTo(1))
		Equal(f, "disks", f.Contents(), []string{survivor})

		f.Save(Pool(Web, "one", "new", 1, document.DisksDelete))
		Equal(f, "a new image loses disks", f.Decided(RollOut).LosesDisks(), true)
	})
}

func TestDisksMoveOnceTheSavedDocumentKeepsThem(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, document.DisksDelete)
		data := f.VMs()["web-a-1"].Data
		f.Save(Pool(Web, "one", "old", 1, document.DisksKeep))
		decided := f.Decided(replace("web-a-1"))
		f.Says(decided.Machines[0].DataDisks, "move to its replacement")
		Equal(f, "budget", *decided.Budget, rollout.Budget{Surge: 0, Unavailable: 1})
		f.Do(replace("web-a-1"))
		Equal(f, "data", f.VMs()[decided.Machines[0].Successor].Data, data)
	})
}

func TestARolloutThatWaitedKeepsDisksIfTheDocumentNowDoes(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, document.DisksDelete)
		data := f.Contents()
		waiting := f.Begin(ScaleTo(0))
		f.Save(Pool(Web, "one", "old", 0, document.DisksKeep))
		f.Finish(waiting, nil)
		Equal(f, "VMs", vmNames(f), nil)
		Equal(f, "disks", f.Contents(), data)
	})
}

func TestScalingDownSparesHeldVMs(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(4, "")
		for _, name := range []string{"web-a-3", "web-a-4"} {
			f.Must(f.HoldMachine(f.Ctx, "", name, ""))
		}
		_, err := f.Act(f.Ctx, Key(Web), ScaleTo(1))
		f.Refused(err, fault.Conflict, "web-a-3")
		f.Do(ScaleTo(2))
		Equal(f, "VMs", vmNames(f), []string{"web-a-3", "web-a-4"})
	})
}

func TestScalingAfterHalfAReplacementTakesTheOldClassFirst(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(3, "")
		f.Save(Pool(Web, "one", "new", 3, ""))
		replacing := f.Begin(RollOut)
		f.During(func(context.Context, Call) {
			f.During(nil)
			_, err := f.Pause(f.Ctx, Key(Web), replacing.Version)
			f.Must(err)
		})
		f.Finish(replacing, nil)
		_, err := f.Cancel(f.Ctx, Key(Web), replacing.Version)
		f.Must(err)
		Equal(f, "VMs", vmNames(f), []string{"web-a-2", "web-a-3", "web-a-4"})

		Equal(f, "fates", Fates(f.Decided(ScaleTo(4)).Machines), []string{"create web-a-5"})
		f.Do(ScaleTo(4))
		Equal(f, "VMs", vmNames(f), []string{"web-a-2", "web-a-3", "web-a-4", "web-a-5"})
		Equal(f, "the image of the new VM", f.VMs()["web-a-5"].Image, "old")
		f.Do(ScaleTo(1))
		Equal(f, "VMs", vmNames(f), []string{"web-a-4"})
	})
}

func TestARollbackKeepsTheSizeThatAPoolWasScaledTo(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, "")
		f.Save(Pool(Web, "two", "old", 1, ""))
		f.RollOut(Web)
		f.Do(ScaleTo(2))
		f.Do(replace("web-a-1"))
		f.Do(RollBack)
		Equal(f, "releases", f.Releases(vmNames(f)...), []string{"one", "one"})
	})
}

func TestACancelledScalingDoesNotEmptyThePoolLater(t *testing.T) {
	Run(t, func(f *Fleet) {
		const drained = "removePlaybook: " + Drain
		f.Build(2, "", drained)
		f.Save(Pool(Web, "two", "old", 2, "", drained))
		f.RollOut(Web)
		f.During(func(run context.Context, _ Call) { f.Interrupt(run, Web, 3) })
		Equal(f, "the scaling", f.Do(ScaleTo(0)).Phase, rollout.Cancelled)
		f.During(nil)
		f.Do(RollBack)
		Equal(f, "releases", f.Releases(vmNames(f)...), []string{"one", "one"})
	})
}
