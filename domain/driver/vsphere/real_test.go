package vsphere_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/pool"
)

// changeTemplate reconfigures vcsim.Template.
func changeTemplate(t *testing.T, vcenter *vcsimtest.VCenter, change types.VirtualMachineConfigSpec) {
	t.Helper()
	finder := find.NewFinder(vcenter.Client.Client)
	template, templateErr := finder.VirtualMachine(t.Context(), "/DC0/vm/"+vcsim.Template)
	resources, poolErr := finder.ResourcePool(t.Context(), "/DC0/host/DC0_C0/Resources")
	must(t, errors.Join(templateErr, poolErr))
	must(t, template.MarkAsVirtualMachine(t.Context(), *resources, nil))
	vcenter.Await(template.Reconfigure(t.Context(), change))
	must(t, template.MarkAsTemplate(t.Context()))
}

func configOf(t *testing.T, vm vcsimtest.VM) *types.VirtualMachineConfigInfo {
	t.Helper()
	var properties mo.VirtualMachine
	must(t, vm.Object.Properties(t.Context(), vm.Object.Reference(), []string{"config"}, &properties))
	return properties.Config
}

func TestACloneLosesItsTemplatesVAppSettings(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	changeTemplate(t, vcenter, types.VirtualMachineConfigSpec{VAppConfig: &types.VmConfigSpec{Property: []types.VAppPropertySpec{{
		ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationAdd},
		Info:            &types.VAppPropertyInfo{Id: "hostname", UserConfigurable: new(true)},
	}}}})
	must(t, provider.Create(t.Context(), specOf("web-1")))
	if left := configOf(t, vcenter.VM("web-1")).VAppConfig; left != nil {
		t.Errorf("cloud-init would prefer these to guestinfo: %+v", left)
	}
}

func TestCoresPerSocketDivideTheCPUs(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	changeTemplate(t, vcenter, types.VirtualMachineConfigSpec{NumCPUs: 4, NumCoresPerSocket: new(int32(4))})
	for cpus, want := range map[int]int32{8: 4, 6: 3, 2: 2, 7: 1} {
		spec := specOf(strings.Repeat("c", cpus))
		spec.Class.CPUs = cpus
		must(t, provider.Create(t.Context(), spec))
		if got := *configOf(t, vcenter.VM(spec.Name)).Hardware.NumCoresPerSocket; got != want {
			t.Errorf("%d CPUs have %d cores a socket, want %d", cpus, got, want)
		}
	}
}

func TestDataDisksOnVSAN(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	clusters, err := find.NewFinder(vcenter.Client.Client).ClusterComputeResourceList(t.Context(), "/DC0/host/*")
	must(t, err)
	for _, cluster := range clusters {
		vcenter.Await(cluster.Reconfigure(t.Context(), &types.ClusterConfigSpecEx{VsanConfig: &types.VsanClusterConfigInfo{Enabled: new(true)}}, true))
	}

	first := withDisks("ceph-1", nil, 1)
	first.Class.DataDisks[0].Datastore, first.Disks.Disks[0].Datastore = vcsim.VSAN, vcsim.VSAN
	must(t, provider.Create(t.Context(), first))
	files := vcenter.DiskFiles("ceph-1")[1:]
	if len(files) != 1 || strings.Contains(files[0], "rollcall-disks") {
		t.Fatalf("the VM shows %v, want a path below a UUID", files)
	}
	must(t, provider.Destroy(t.Context(), first))
	if !vcenter.HasFile(files[0]) {
		t.Fatalf("%v went with the VM", files)
	}
	second := withDisks("ceph-2", &first.Disks, 1)
	must(t, provider.Create(t.Context(), second))
	if got := vcenter.DiskFiles("ceph-2")[1:]; !slices.Equal(got, files) {
		t.Fatalf("the next VM has %v, want %v", got, files)
	}
	must(t, provider.Destroy(t.Context(), second))
	must(t, provider.DeleteDisks(t.Context(), second.Disks))
	if vcenter.HasFile(files[0]) {
		t.Errorf("%s is left", files[0])
	}
}

func TestAVMWithASnapshotAndDataDisksStaysOn(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	kept, plain := withDisks("ceph-1", nil, 1), specOf("web-1")
	for _, spec := range []pool.Spec{kept, plain} {
		must(t, provider.Create(t.Context(), spec))
		vcenter.Await(vcenter.VM(spec.Name).Object.CreateSnapshot(t.Context(), "backup", "", false, false))
	}
	must(t, provider.Destroy(t.Context(), plain))
	wantError(t, provider.Destroy(t.Context(), kept), "has a snapshot")
	if !vcenter.VM("ceph-1").On {
		t.Fatal("the VM was stopped")
	}
	vcenter.Await(vcenter.VM("ceph-1").Object.RemoveAllSnapshot(t.Context(), nil))
	must(t, provider.Destroy(t.Context(), kept))
}
