package vcsim

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// VSAN is the datastore that a cluster gets once vSAN is enabled on it.
const VSAN = "vsanDatastore"

const longestName = 80

// inherited is what a real clone takes from its template and its request, and govmomi's does not.
type inherited struct {
	vApp           types.BaseVmConfigInfo
	coresPerSocket *int32
}

// beStrict refuses what a real vCenter does, and carries out what govmomi's simulator passes over.
func (s *Simulator) beStrict(vm *simulator.VirtualMachine, method *simulator.Method) types.BaseMethodFault {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if left, isFresh := s.clones[vm.Name]; isFresh {
		vm.Config.VAppConfig, vm.Config.Hardware.NumCoresPerSocket = left.vApp, left.coresPerSocket
		delete(s.clones, vm.Name)
	}
	switch request := method.Body.(type) {
	case *types.CloneVM_Task:
		return s.noteClone(vm, request)
	case *types.ReconfigVM_Task:
		if removes := request.Spec.VAppConfigRemoved; removes != nil && *removes {
			vm.Config.VAppConfig = nil
		}
		return checkDisks(vm, request.Spec.DeviceChange)
	case *types.PowerOnVM_Task:
		if hardware := vm.Config.Hardware; hardware.NumCPU%*hardware.NumCoresPerSocket != 0 {
			return &types.InvalidVmConfig{Property: "numCoresPerSocket"}
		}
	}
	return nil
}

func (s *Simulator) noteClone(template *simulator.VirtualMachine, request *types.CloneVM_Task) types.BaseMethodFault {
	if utf8.RuneCountInString(request.Name) > longestName {
		return &types.InvalidName{Name: request.Name}
	}
	config := cmp.Or(request.Spec.Config, &types.VirtualMachineConfigSpec{})
	left := inherited{template.Config.VAppConfig, cmp.Or(config.NumCoresPerSocket, template.Config.Hardware.NumCoresPerSocket)}
	if config.VAppConfigRemoved != nil && *config.VAppConfigRemoved {
		left.vApp = nil
	}
	s.clones[request.Name] = left
	return nil
}

func checkDisks(vm *simulator.VirtualMachine, changes []types.BaseVirtualDeviceConfigSpec) types.BaseMethodFault {
	for _, each := range changes {
		change := each.GetVirtualDeviceConfigSpec()
		backing, isDisk := change.Device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		if !isDisk {
			continue
		}
		if vm.Snapshot != nil && change.Operation == types.VirtualDeviceConfigSpecOperationRemove {
			return &types.InvalidDeviceOperation{}
		}
		within, onVSAN := strings.CutPrefix(backing.FileName, "["+VSAN+"] ")
		if top, _, _ := strings.Cut(within, "/"); onVSAN && uuid.Validate(top) != nil {
			return &types.InvalidDatastorePath{DatastorePath: backing.FileName}
		}
	}
	return nil
}
