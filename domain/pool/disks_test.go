package pool_test

import (
	"testing"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func TestAssignDisks(t *testing.T) {
	t.Parallel()
	on := func(datastore string) []machineclass.DataDisk {
		return []machineclass.DataDisk{{Name: "data", SizeMiB: 1, Datastore: datastore}}
	}
	sets := []pool.DiskSet{
		{ID: "held", Zone: "a", Machine: "busy", Disks: on("local-a")},
		{ID: "promised", Zone: "a", Machine: "waiting", State: pool.Spare, Disks: on("local-a")},
		{ID: "left over", Zone: "a", Machine: "scaled-away", State: pool.Spare, Disks: on("local-a")},
		{ID: "own", Zone: "a", Machine: "old", State: pool.Spare, Disks: on("local-a")},
	}
	others := []pool.Move{{Name: "waiting", Successor: "later"}}
	for name, c := range map[string]struct{ from, zone, datastore, want, wantStore string }{
		"a replacement takes its predecessor's":  {"old", "a", "local-a", "own", "local-a"},
		"which stay on their datastore":          {"old", "a", "faster", "own", "local-a"},
		"and follow it over a shared datastore":  {"old", "b", "local-a", "own", "local-a"},
		"but not to a zone with another":         {"old", "b", "local-b", "new", "local-b"},
		"a new machine takes a set nobody needs": {"next", "a", "local-a", "left over", "local-a"},
		"but only in its own zone":               {"next", "b", "local-a", "new", "local-a"},
	} {
		class := &machineclass.Class{Zone: c.zone, DataDisks: on(c.datastore)}
		got := pool.AssignDisks(sets, pool.Move{Name: c.from, Successor: "next"}, others, class, "new")
		if got.ID != c.want || got.Disks[0].Datastore != c.wantStore || got.State != pool.InUse || got.Machine != "next" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
