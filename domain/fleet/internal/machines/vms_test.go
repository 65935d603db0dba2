package machines_test

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// units returns "machine=unit" for each, and checks that the machine's own info agrees.
func units(f *Fleet) string {
	f.T.Helper()
	page, err := f.Units(f.Ctx, "store", paging.Request{})
	f.Must(err)
	var all []string
	for _, unit := range page.Items {
		described, err := f.Provision(f.Ctx, "", []string{unit.Machine})
		f.Must(err)
		Equal(f, "the tag of "+unit.Machine, described[0].Info.Tags["rollcall-units-deployed"], unit.Name)
		all = append(all, strings.TrimPrefix(unit.Machine, "web-")+"="+unit.Name)
	}
	return strings.Join(all, " ")
}

func inBothZones(pool string) string { return strings.Replace(pool, "zones: [a]", "zones: [a, b]", 1) }

func TestAUnitKeepsItsNumber(t *testing.T) {
	for _, disks := range []document.DiskPolicy{document.DisksKeep, document.DisksDelete} { // the old VM goes first, or last
		t.Run(string(disks), func(t *testing.T) {
			Run(t, func(f *Fleet) {
				f.Build(2, disks)
				Equal(f, "at first", units(f), "a-1=store/0 a-2=store/1")
				f.Save(inBothZones(Pool(Web, "one", "old", 3, disks)))
				Equal(f, "with a zone pending", units(f), "a-1=store/0 a-2=store/1")
				f.RollOut(Web)
				Equal(f, "with a zone more", units(f), "a-1=store/0 a-2=store/1 b-1=store/2")
				f.Do(fleet.Intent{Kind: rollout.KindReplace, Machine: "web-a-1"})
				Equal(f, "after a replacement", units(f), "a-2=store/1 a-3=store/0 b-1=store/2")
				f.Save(inBothZones(Pool(Web, "one", "new", 4, disks)))
				f.RollOut(Web)
				Equal(f, "after all are replaced", units(f), "a-4=store/1 a-5=store/0 b-2=store/2 b-3=store/3")
			})
		})
	}
}

func TestAnUpgradeRecordsTheNumbersThatUnitsHad(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(2, document.DisksKeep)
		var members []*state.Member
		read := func(tx state.Tx) (err error) {
			members, err = tx.AllMembers(f.Ctx)
			return err
		}
		f.Must(f.Store.View(f.Ctx, read))
		for _, member := range members {
			member.Ordinal, member.BuiltIn = 0, 0
		}
		f.Must(f.Store.Update(f.Ctx, func(tx state.Tx) error { return tx.PutMembers(f.Ctx, members) }))
		f.RunUntil(func() bool {
			f.Must(f.Store.View(f.Ctx, read))
			return members[0].Ordinal != 0
		})
		Equal(f, "rollouts", f.Newest(Web).Version, 1)
		f.Save(inBothZones(Pool(Web, "one", "old", 3, document.DisksKeep)))
		Equal(f, "with a zone pending", units(f), "a-1=store/0 a-2=store/1")
	})
}

func history(f *Fleet, machine string) (all []string) {
	f.T.Helper()
	visits, err := f.MachineHistory(f.Ctx, "", machine)
	f.Must(err)
	for _, visit := range visits {
		all = append(all, fmt.Sprint(visit.Version, " ", visit.Action))
	}
	return all
}

func TestHistoryBelongsToTheVM(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, "")
		f.Do(fleet.Intent{Kind: rollout.KindReplace, Machine: "web-a-1"})
		Equal(f, "a successor's history", history(f, "web-a-2"), []string{"2 replace"})
		f.Do(ScaleTo(0))
		f.Do(ScaleTo(1))
		f.RollOut(Web, "web-a-1")
		Equal(f, "that of a reused name", history(f, "web-a-1"), []string{"5 reconfigure", "4 create"})

		f.Save(strings.Replace(Pool(Web, "one", "old", 1, ""), "min:", "identity: stable, min:", 1))
		f.RollOut(Web)
		f.Do(fleet.Intent{Kind: rollout.KindReplace, Machine: "web-1"})
		Equal(f, "that of a stable name", history(f, "web-1"), []string{"7 replace"})
	})
}

func TestAVMShowsWhatItWasBuiltWithBesideWhatIsPending(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, document.DisksKeep)
		f.Save(strings.Replace(Pool(Web, "one", "new", 1, document.DisksKeep), "min:", "disk: 30Gi, ignoreChanges: [disk], min:", 1), Hosts("db", "one", "h1"))
		facts, err := f.BuiltWith(f.Ctx, "", "web-a-1")
		f.Must(err)
		var differing []machineclass.Fact
		for _, fact := range facts {
			if fact.Built != fact.Saved || fact.Replaces {
				differing = append(differing, fact)
			}
		}
		Equal(f, "what differs", differing, []machineclass.Fact{
			{Field: "pool.image", Built: "old", Saved: "new", Replaces: true},
			{Field: "disk", Built: "20Gi", Saved: "30Gi"},
			{Field: "image.template", Built: "old", Saved: "new", Replaces: true},
		})
		_, err = f.BuiltWith(f.Ctx, "", "h1")
		f.Refused(err, fault.NotFound, "has no VM")
	})
}
