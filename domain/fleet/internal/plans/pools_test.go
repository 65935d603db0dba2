package plans_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestThePlanSaysThatAVMsNameIsTooLong(t *testing.T) {
	Run(t, func(f *Fleet) {
		set, zone := strings.Repeat("s", 60), strings.Repeat("z", 17)
		withZone := func(zone string) *fleet.Plan {
			return f.Save(strings.Replace(Basics, "{name: a,", "{name: "+zone+",", 1), strings.Replace(Pool(set, "one", "old", 1, ""), "[a]", "["+zone+"]", 1))
		}
		Equal(f, "warnings at 80 characters", withZone(zone).Warnings, []string{})
		const problem = "a name of 81 characters, and vSphere allows 80"
		f.Says(strings.Join(withZone(zone+"z").Warnings, "\n"), problem)
		failed := f.RollOut(set)
		Equal(f, "the phase", failed.Phase, rollout.Failed)
		f.Says(failed.Reason, problem)
	})
}

func TestDeletingAPoolNamesItsSpareDisks(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, document.DisksKeep)
		id := f.VMs()["web-a-1"].Disks
		f.Do(ScaleTo(0))
		plan, err := f.Apply(f.Ctx, fleet.Delete(Key(Web)))
		f.Must(err)
		f.Says(strings.Join(plan.Warnings, "\n"), "spare disks of web-a-1", "store/data/0, 1Gi on ds", id)
		f.Must(f.DeleteDisks(f.Ctx, Key(Web), id))
		Equal(f, "disks left", len(f.Contents()), 0)
	})
}
