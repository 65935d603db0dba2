package vsphere_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// withDisks returns a VM with disks of the given GiB, which takes over the set if there is one.
func withDisks(name string, set *pool.DiskSet, sizes ...int) pool.Spec {
	spec := specOf(name)
	for i, size := range sizes {
		spec.Class.DataDisks = append(spec.Class.DataDisks, machineclass.DataDisk{Name: fmt.Sprint("osd/data/", i), SizeMiB: size << 10, Datastore: "LocalDS_0"})
	}
	move := pool.Move{Successor: name}
	var sets []pool.DiskSet
	if set != nil {
		set.State = pool.Spare
		sets, move.Name = []pool.DiskSet{*set}, set.Machine
	}
	spec.Disks = pool.AssignDisks(sets, move, nil, &spec.Class, uuid.NewString())
	return spec
}

func TestDataDisksOutliveTheirVMAndPassToTheNext(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	first := withDisks("ceph-1", nil, 100, 100)
	vcenter.Fail("PowerOnVM_Task", 1, simulator.FaultTypeGeneric)
	wantError(t, provider.Create(t.Context(), first), "powering on")
	must(t, provider.Create(t.Context(), first))
	files := vcenter.DiskFiles("ceph-1")[1:]
	if sizes := vcenter.VM("ceph-1").DisksGiB; !slices.Equal(sizes, []int{40, 100, 100}) {
		t.Fatalf("disks = %v GiB", sizes)
	}

	must(t, provider.Destroy(t.Context(), first))
	if !vcenter.HasFile(files[0]) || !vcenter.HasFile(files[1]) {
		t.Fatalf("%v went with the VM", files)
	}
	second := withDisks("ceph-2", &first.Disks, 50, 200, 1)
	must(t, provider.Create(t.Context(), second))
	if got, sizes := vcenter.DiskFiles("ceph-2")[1:3], vcenter.VM("ceph-2").DisksGiB; !slices.Equal(got, files) || !slices.Equal(sizes, []int{40, 100, 200, 1}) {
		t.Fatalf("the next VM has %v of %v GiB, want %v", got, sizes, files)
	}

	must(t, provider.Destroy(t.Context(), second))
	must(t, provider.DeleteDisks(t.Context(), second.Disks))
	must(t, provider.DeleteDisks(t.Context(), second.Disks))
	if vcenter.HasFile(files[0]) {
		t.Errorf("%s is left", files[0])
	}
}

func TestManyDataDisksGetAnotherController(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	must(t, provider.Create(t.Context(), withDisks("wide", nil, slices.Repeat([]int{1}, 16)...)))
	devices, err := vcenter.VM("wide").Object.Device(t.Context())
	must(t, err)
	if disks, controllers := devices.SelectByType(&types.VirtualDisk{}), devices.SelectByType(&types.VirtualSCSIController{}); len(disks) != 17 || len(controllers) != 2 {
		t.Errorf("%d disks on %d controllers", len(disks), len(controllers))
	}
}

func TestAMigratedDataDiskIsNotDestroyedWithItsVM(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	spec := withDisks("ceph-1", nil, 1)
	must(t, provider.Create(t.Context(), spec))
	vm := vcenter.VM("ceph-1").Object
	devices, err := vm.Device(t.Context())
	must(t, err)
	disk := devices.SelectByType(&types.VirtualDisk{})[1]
	backing := disk.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	backing.FileName = strings.Replace(vcenter.DiskFiles("ceph-1")[0], ".vmdk", "_moved.vmdk", 1)
	vcenter.Await(vm.Reconfigure(t.Context(), types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{
		&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationEdit, FileOperation: types.VirtualDeviceConfigSpecFileOperationCreate, Device: disk},
	}}))

	wantError(t, provider.Destroy(t.Context(), spec), "has been moved")
	if !vcenter.VM("ceph-1").On {
		t.Error("the VM was stopped")
	}
	spec.DiscardDisks = true
	must(t, provider.Destroy(t.Context(), spec))
}
