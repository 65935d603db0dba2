package machineclass_test

import (
	"fmt"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
)

func TestAKeptDiskReplacesItsVMOnlyToGrow(t *testing.T) {
	t.Parallel()
	disk := func(gib int, datastore string) []machineclass.DataDisk {
		return []machineclass.DataDisk{{Name: "data", SizeMiB: gib << 10, Datastore: datastore}}
	}
	for name, test := range map[string]struct {
		policy              document.DiskPolicy
		built, made, wanted []machineclass.DataDisk
		want                string
	}{
		"smaller":             {document.DisksKeep, disk(100, "a"), disk(100, "a"), disk(50, "a"), "[]"},
		"elsewhere":           {document.DisksKeep, disk(100, "a"), disk(100, "a"), disk(100, "b"), "[]"},
		"up to its true size": {document.DisksKeep, disk(50, "a"), disk(100, "a"), disk(100, "a"), "[]"},
		"beyond it":           {document.DisksKeep, disk(50, "a"), disk(100, "a"), disk(101, "a"), "[{dataDisks.data 100Gi on a 101Gi on a}]"},
		"detached":            {document.DisksKeep, nil, disk(100, "a"), disk(50, "a"), "[{dataDisks.data  50Gi on a}]"},
		"not kept":            {document.DisksDelete, disk(100, "a"), disk(100, "a"), disk(50, "a"), "[{dataDisks.data 100Gi on a 50Gi on a}]"},
	} {
		wanted := machineclass.Class{Zone: "z", DataDisks: test.wanted}
		pool := machineclass.Pool{DataDisks: test.policy, Deployments: []machineclass.Deployment{{Zone: "z", Class: wanted}}}
		credited := pool.Credit(&machineclass.Class{Zone: "z", DataDisks: test.built}, test.made)
		same := pool.Fingerprint(credited) == pool.Fingerprint(&wanted)
		if got := fmt.Sprint(pool.Outdated(credited)); got != test.want || same != (test.want == "[]") {
			t.Errorf("%s: got %s and same fingerprint = %t, want %s", name, got, same, test.want)
		}
	}
}
