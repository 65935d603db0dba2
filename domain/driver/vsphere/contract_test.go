package vsphere_test

import (
	"slices"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/driver/internal/contract"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func TestContract(t *testing.T) {
	t.Parallel()
	contract.Run(t, func(t *testing.T) contract.Cloud { return simulated{vcsimtest.Start(t), t} })
}

type simulated struct {
	*vcsimtest.VCenter
	t *testing.T
}

func (s simulated) Connect(owner string) pool.Provider {
	endpoint := endpointOf(s.VCenter)
	endpoint.Owner = owner
	return connect(s.t, endpoint)
}

func (simulated) Class() machineclass.Class  { return specOf("").Class }
func (simulated) Storage() string            { return "LocalDS_0" }
func (s simulated) Delete(name string)       { s.Destroy(name) }
func (s simulated) HasDisk(file string) bool { return s.HasFile(file) }

func (s simulated) VM(name string) *contract.VM {
	if !slices.Contains(s.Names(), name) {
		return nil
	}
	found := s.VCenter.VM(name)
	vm := &contract.VM{ID: found.ID, On: found.On, CPUs: found.CPUs, MemoryMiB: found.MemoryMiB, Tags: found.Tags}
	for i, file := range s.DiskFiles(name) {
		vm.Disks = append(vm.Disks, contract.Disk{File: file, SizeGiB: found.DisksGiB[i]})
	}
	return vm
}

func (s simulated) Copy(name, newName string) {
	original := s.VCenter.VM(name)
	folder, err := object.NewSearchIndex(s.Client.Client).FindByInventoryPath(s.t.Context(), "/DC0/vm")
	must(s.t, err)
	config := &types.VirtualMachineConfigSpec{ExtraConfig: object.OptionValueListFromMap(original.ExtraConfig)}
	s.Await(original.Object.Clone(s.t.Context(), folder.(*object.Folder), newName, types.VirtualMachineCloneSpec{Config: config}))
}
