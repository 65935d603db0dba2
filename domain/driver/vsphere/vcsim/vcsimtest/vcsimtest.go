// Package vcsimtest gives a test a simulated vCenter, and reads back what is in
// it without going through the driver.
package vcsimtest

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/driver/vsphere/vcsim"
)

// VCenter is a simulator that stops with its test.
type VCenter struct {
	*vcsim.Simulator
	t testing.TB
}

// Start starts a simulator.
func Start(t testing.TB) *VCenter {
	t.Helper()
	sim, err := vcsim.Start(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	return &VCenter{Simulator: sim, t: t}
}

// CloudYAML returns the Secret vcenter and the Cloud lab, with zones east-a and
// east-b, types small and large, and images ubuntu 24.04, ubuntu 26.04 and broken.
func (v *VCenter) CloudYAML() string {
	return fmt.Sprintf(`apiVersion: rollcall/v1
kind: Secret
metadata: {name: vcenter}
spec:
  values: {username: %s, password: %s}
---
apiVersion: rollcall/v1
kind: Cloud
metadata: {name: lab}
spec:
  vsphere: {url: %q, credentials: vcenter, thumbprint: %q, folder: %s, network: VM Network}
  region: east
  zones:
    - {name: east-a, datacenter: DC0, computeCluster: DC0_C0, datastore: LocalDS_0}
    - {name: east-b, datacenter: DC0, computeCluster: DC0_C1, datastore: LocalDS_0}
  machineTypes:
    - {name: small, cpus: 2, memory: 4Gi}
    - {name: large, cpus: 8, memory: 32Gi, disk: 80Gi}
  storagePools: [{name: fast, provider: vsphere, attributes: {datastore: LocalDS_0}}]
  images:
    - {name: ubuntu, version: "24.04", template: %s}
    - {name: ubuntu, version: "26.04", template: %s}
    - {name: broken, template: %s}
`, vcsim.Username, vcsim.Password, v.URL, v.Thumbprint, vcsim.Folder, vcsim.Template, vcsim.NewerTemplate, vcsim.BrokenTemplate)
}

// VM is what the simulator has.
type VM struct {
	Name, ID, Cluster string
	On                bool
	CPUs, MemoryMiB   int
	DisksGiB          []int
	Networks, MACs    []string
	ExtraConfig, Tags map[string]string
	Object            *object.VirtualMachine
}

// GuestInfo returns the decoded value of guestinfo.NAME.
func (vm VM) GuestInfo(name string) string {
	text, _ := base64.StdEncoding.DecodeString(vm.ExtraConfig["guestinfo."+name]) // what is not base64 matches nothing
	return string(text)
}

func (v *VCenter) check(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// VMs returns all but the templates, by name.
func (v *VCenter) VMs() []VM {
	v.t.Helper()
	ctx, kind := v.t.Context(), []string{"VirtualMachine"}
	everything, err := view.NewManager(v.Client.Client).CreateContainerView(ctx, v.Client.ServiceContent.RootFolder, kind, true)
	v.check(err)
	var found []mo.VirtualMachine
	v.check(everything.Retrieve(ctx, kind, []string{"name", "config", "runtime.powerState", "resourcePool", "customValue"}, &found))
	v.check(everything.Destroy(ctx))
	fields, err := object.NewCustomFieldsManager(v.Client.Client).Field(ctx)
	v.check(err)
	var vms []VM
	for _, vm := range found {
		if !vm.Config.Template {
			vms = append(vms, v.read(ctx, vm, fields))
		}
	}
	slices.SortFunc(vms, func(a, b VM) int { return cmp.Compare(a.Name, b.Name) })
	return vms
}

func (v *VCenter) read(ctx context.Context, found mo.VirtualMachine, fields object.CustomFieldDefList) VM {
	v.t.Helper()
	hardware := found.Config.Hardware
	vm := VM{
		Name: found.Name, ID: found.Config.InstanceUuid, On: found.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn,
		CPUs: int(hardware.NumCPU), MemoryMiB: int(hardware.MemoryMB),
		ExtraConfig: object.OptionValueList(found.Config.ExtraConfig).StringMap(), Tags: map[string]string{},
		Object: object.NewVirtualMachine(v.Client.Client, found.Self),
	}
	nameOf := func(ref types.ManagedObjectReference) string {
		name, err := object.NewCommon(v.Client.Client, ref).ObjectName(ctx)
		v.check(err)
		return name
	}
	cluster, err := object.NewResourcePool(v.Client.Client, *found.ResourcePool).Owner(ctx)
	v.check(err)
	vm.Cluster = nameOf(cluster.Reference())
	for _, device := range hardware.Device {
		switch device := device.(type) {
		case *types.VirtualDisk:
			vm.DisksGiB = append(vm.DisksGiB, int(device.CapacityInKB>>20))
		case types.BaseVirtualEthernetCard:
			vm.MACs = append(vm.MACs, device.GetVirtualEthernetCard().MacAddress)
			switch backing := device.GetVirtualEthernetCard().Backing.(type) {
			case *types.VirtualEthernetCardNetworkBackingInfo:
				vm.Networks = append(vm.Networks, backing.DeviceName)
			case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
				vm.Networks = append(vm.Networks, nameOf(types.ManagedObjectReference{Type: "DistributedVirtualPortgroup", Value: backing.Port.PortgroupKey}))
			}
		}
	}
	for _, custom := range found.CustomValue {
		if custom := custom.(*types.CustomFieldStringValue); custom.Value != "" {
			vm.Tags[fields.ByKey(custom.Key).Name] = custom.Value
		}
	}
	return vm
}

// Names returns the names of the VMs.
func (v *VCenter) Names() []string {
	v.t.Helper()
	var names []string
	for _, vm := range v.VMs() {
		names = append(names, vm.Name)
	}
	return names
}

// VM returns the VM of a name, which must exist.
func (v *VCenter) VM(name string) VM {
	v.t.Helper()
	vms := v.VMs()
	i := slices.IndexFunc(vms, func(vm VM) bool { return vm.Name == name })
	if i < 0 {
		v.t.Fatalf("the simulator has no VM %s, only %v", name, v.Names())
	}
	return vms[i]
}

// Await waits for the task that a call has started, which must succeed.
func (v *VCenter) Await(task *object.Task, err error) {
	v.t.Helper()
	v.check(err)
	v.check(task.Wait(v.t.Context()))
}

// PowerOff cuts a VM's power.
func (v *VCenter) PowerOff(name string) {
	v.t.Helper()
	v.Await(v.VM(name).Object.PowerOff(v.t.Context()))
}

// Destroy deletes a running VM behind Rollcall's back.
func (v *VCenter) Destroy(name string) {
	v.t.Helper()
	v.PowerOff(name)
	v.Await(v.VM(name).Object.Destroy(v.t.Context()))
}

// Fail makes the next calls of a method fail, such as CloneVM_Task, or all of them if times is 0.
func (v *VCenter) Fail(method string, times int, fault simulator.FaultType) {
	v.Service.AddFaultRule(&simulator.FaultInjectionRule{
		MethodName: method, ObjectType: "*", ObjectName: "*", Probability: 1, MaxCount: times, FaultType: fault, Enabled: true,
	})
}
