package api_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vmware/govmomi/simulator"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// ceph is the example's pool, rolled out on a simulator.
type ceph struct {
	*servertest.Server
	vcenter *vcsimtest.VCenter
	example string
}

// startCeph and edit take texts to replace in the example, each followed by its replacement.
func startCeph(t *testing.T, replacements ...string) *ceph {
	t.Helper()
	example, err := os.ReadFile("../../domain/provisioning/testdata/provisioning.yaml")
	if err != nil {
		t.Fatal(err)
	}
	c := &ceph{Server: servertest.Start(t), vcenter: vcsimtest.Start(t), example: string(example)}
	c.Apply(c.vcenter.CloudYAML())
	c.edit(replacements...)
	c.RollOut("ceph", rollout.Succeeded)
	return c
}

func (c *ceph) edit(replacements ...string) servertest.Response {
	c.T.Helper()
	c.example = strings.NewReplacer(replacements...).Replace(c.example)
	return c.Do("POST /apply", c.example).Want(http.StatusOK)
}

// files returns the data disks of every VM, as the simulator has them.
func (c *ceph) files() (files []string) {
	for _, name := range c.vcenter.Names() {
		files = append(files, c.vcenter.DiskFiles(name)[1:]...)
	}
	return files
}

func (c *ceph) wantFiles(files []string) {
	c.T.Helper()
	if got := c.files(); !slices.Equal(got, files) {
		c.T.Errorf("%v have the disks\n%v, want\n%v", c.vcenter.Names(), got, files)
	}
}

func TestTheExampleBuildsItsVMsAndTheirDisksMoveToReplacements(t *testing.T) {
	t.Parallel()
	c := startCeph(t)
	var built []string
	for _, vm := range c.vcenter.VMs() {
		built = append(built, fmt.Sprint(vm.Name, " ", vm.CPUs, vm.MemoryMiB, vm.DisksGiB, vm.Networks, " ", vm.Tags["rollcall-units-deployed"]))
	}
	if want := []string{"ceph-east-a-1 8 32768 [80 100 100] [DC0_DVPG0] osd/0", "ceph-east-b-1 8 32768 [80 100 100] [DC0_DVPG1] osd/1"}; !slices.Equal(built, want) {
		t.Fatalf("the simulator has %q\nwant %q", built, want)
	}
	c.Do("GET /machines/ceph-east-a-1/provisioning", "").Want(http.StatusOK, `"size":102400`, c.vcenter.VM("ceph-east-a-1").Tags["rollcall-model-uuid"])
	files := c.files()

	c.edit(`version: "24.04"`, `version: "26.04"`, "100G", "200G").Want(http.StatusOK, `"action":"replace"`, "move to its replacement, and it is down while they move")
	c.vcenter.Fail("PowerOnVM_Task", 3, simulator.FaultTypeGeneric)
	c.RollOut("ceph", rollout.Failed)
	c.Restart()
	c.RollOut("ceph", rollout.Succeeded)
	c.wantFiles(files)
	for _, vm := range c.vcenter.VMs() {
		if !slices.Equal(vm.DisksGiB, []int{80, 200, 200}) {
			t.Errorf("%s has disks of %v GiB", vm.Name, vm.DisksGiB)
		}
	}
}

func TestARemovedMachineLeavesItsDisksSpare(t *testing.T) {
	t.Parallel()
	c := startCeph(t, "dataDisks: keep", "identity: stable")
	files := c.files()
	c.edit("min: 2", "min: 1").Want(http.StatusOK, "kept as spares")
	c.RollOut("ceph", rollout.Succeeded)
	c.edit("min: 1", "min: 2", `"24.04"`, `"26.04"`)
	c.RollOut("ceph", rollout.Succeeded)
	c.wantFiles(files)

	inUse := servertest.Get[paging.Page[pool.DiskSet]](c.Client, "/nodesets/ceph/disks").Items[0]
	c.Do("DELETE /nodesets/ceph/disks/"+inUse.ID, "").Want(http.StatusNotFound)
	c.edit("min: 2", "min: 0")
	c.RollOut("ceph", rollout.Succeeded)
	c.Do("DELETE /nodesets/ceph", "").Want(http.StatusNoContent)
	c.Do("DELETE /nodesets/ceph/disks/"+inUse.ID, "").Want(http.StatusNoContent)
	if c.vcenter.HasFile(files[0]) || !c.vcenter.HasFile(files[2]) {
		t.Errorf("want only the first machine's of %v deleted", files)
	}
}

func TestNoTriggerDeletesADiskWithoutApproval(t *testing.T) {
	t.Parallel()
	c := startCeph(t, "dataDisks: keep", "dataDisks: delete")
	files := c.files()
	c.edit(`"24.04"`, `"26.04"`, "  pool:", "  triggers: {configChange: true}\n  pool:").Want(http.StatusOK, "its data disks are deleted")
	if waiting := c.Await("ceph", 2, rollout.Waiting); waiting.Wait.For != rollout.ForApproval || !strings.Contains(waiting.Reason, "deletes data disks") {
		t.Errorf("the rollout waits for %+v", waiting.Wait)
	}
	c.wantFiles(files)

	c.Do("POST /nodesets/ceph/rollouts/2/cancel", "").Want(http.StatusOK)
	c.Await("ceph", 2, rollout.Cancelled)
	c.RollOut("ceph", rollout.Succeeded)
	if now := c.files(); len(now) != 4 || slices.ContainsFunc(files, c.vcenter.HasFile) {
		t.Errorf("the disks were %v and are %v; want the first deleted", files, now)
	}
}

func TestASnapshotStopsAReplacementBeforeTheVMIsDrained(t *testing.T) {
	t.Parallel()
	c := startCeph(t)
	files, vm := c.files(), c.vcenter.VM("ceph-east-a-1").Object
	c.vcenter.Await(vm.CreateSnapshot(t.Context(), "backup", "", false, false))
	c.Do("POST /machines/ceph-east-a-1/replace", "").Want(http.StatusCreated)
	if reason := c.Await("ceph", 2, rollout.Failed).Reason; !strings.Contains(reason, "has a snapshot") {
		t.Errorf("it failed because %s", reason)
	}
	c.Do("GET /nodesets/ceph/pool", "").Want(http.StatusOK, `"available":2`)
	c.vcenter.Await(vm.RemoveAllSnapshot(t.Context(), nil))
	c.Do("POST /nodesets/ceph/rollouts/2/retry", "").Want(http.StatusOK)
	c.Await("ceph", 2, rollout.Succeeded)
	c.wantFiles(files)
	if unit := c.vcenter.VM("ceph-east-a-2").Tags["rollcall-units-deployed"]; unit != "osd/0" {
		t.Errorf("the replacement is tagged %s", unit)
	}
	c.Do("GET /machines/ceph-east-a-2/provisioning/built", "").Want(http.StatusOK, `"field":"machineType.cpus","built":"8"`)
}

func TestDownloadsSayWhatTheyLeaveOut(t *testing.T) {
	t.Parallel()
	c := startCeph(t)
	c.edit("\n  pool:\n", "\n  pool:\n    portGroups: [VM Network]\n")
	const disks = "has no data disks, so it leaves out osd/devices/0, osd/devices/1"
	c.Do("GET /nodesets/ceph/classes?format=gardener", "").Want(http.StatusOK, `"warnings": [`, disks, "one network card", "VM Network are left out")
	c.Do("GET /nodesets/ceph/classes?format=mcm", "").Want(http.StatusOK, "# Warning: pool ceph: this format "+disks, "only Deckhouse's provider")
	if whole := c.Do("GET /nodesets/ceph/classes", "").Want(http.StatusOK).Body; strings.Contains(whole, "Warning") {
		t.Errorf("Rollcall's own format leaves something out:\n%s", whole)
	}
}
