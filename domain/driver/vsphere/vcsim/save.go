package vcsim

import (
	"context"
	"fmt"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// SavedVM is as much of a VM as makes it recognisable in another simulator. Its devices are not part of that.
type SavedVM struct {
	Name        string            `json:"name"`
	ID          string            `json:"id"`
	CPUs        int32             `json:"cpus"`
	MemoryMiB   int32             `json:"memoryMiB"`
	ExtraConfig map[string]string `json:"extraConfig"`
	Running     bool              `json:"running"`
}

// Save returns the VMs that are not templates.
func (s *Simulator) Save(ctx context.Context) ([]SavedVM, error) {
	kind := []string{"VirtualMachine"}
	everything, err := view.NewManager(s.Client.Client).CreateContainerView(ctx, s.Client.ServiceContent.RootFolder, kind, true)
	if err != nil {
		return nil, err
	}
	defer everything.Destroy(ctx) //nolint:errcheck // a view ends with its session
	var vms []mo.VirtualMachine
	if err := everything.Retrieve(ctx, kind, []string{"summary", "config.extraConfig", "guest.ipAddress"}, &vms); err != nil {
		return nil, err
	}
	var saved []SavedVM
	for _, vm := range vms {
		if config := vm.Summary.Config; !config.Template && vm.Config != nil {
			saved = append(saved, SavedVM{
				Name: config.Name, ID: config.InstanceUuid, CPUs: config.NumCpu, MemoryMiB: config.MemorySizeMB,
				ExtraConfig: object.OptionValueList(vm.Config.ExtraConfig).StringMap(),
				Running:     vm.Summary.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn && vm.Guest != nil && vm.Guest.IpAddress != "",
			})
		}
	}
	return saved, nil
}

// Restore creates saved VMs in Folder.
func (s *Simulator) Restore(ctx context.Context, saved []SavedVM) error {
	finder := find.NewFinder(s.Client.Client)
	template, err := finder.VirtualMachine(ctx, "/DC0/vm/"+Template)
	if err != nil {
		return err
	}
	folder, err := finder.Folder(ctx, "/DC0/vm/"+Folder)
	if err != nil {
		return err
	}
	resources, err := finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")
	if err != nil {
		return err
	}
	for _, vm := range saved {
		clone, err := result(ctx)(template.Clone(ctx, folder, vm.Name, types.VirtualMachineCloneSpec{
			Location: types.VirtualMachineRelocateSpec{Pool: new(resources.Reference())},
			Config: &types.VirtualMachineConfigSpec{
				InstanceUuid: vm.ID, NumCPUs: vm.CPUs, MemoryMB: int64(vm.MemoryMiB), ExtraConfig: object.OptionValueListFromMap(vm.ExtraConfig),
			},
		}))
		if err == nil && vm.Running {
			_, err = result(ctx)(object.NewVirtualMachine(s.Client.Client, clone).PowerOn(ctx))
		}
		if err != nil {
			return fmt.Errorf("restoring the simulated VM %s: %w", vm.Name, err)
		}
	}
	return nil
}

// result returns a function that waits for the task which a call has started, and gives what that made, if anything.
func result(ctx context.Context) func(*object.Task, error) (types.ManagedObjectReference, error) {
	return func(task *object.Task, err error) (made types.ManagedObjectReference, _ error) {
		if err != nil {
			return made, err
		}
		info, err := task.WaitForResult(ctx)
		if err == nil {
			made, _ = info.Result.(types.ManagedObjectReference)
		}
		return made, err
	}
}
