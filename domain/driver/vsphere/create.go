package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

const cloneLinger = 15 * time.Second

// Create implements pool.Provider. Powering on comes last, so a VM that is off
// goes through every step after the clone again, and one that is on is complete.
func (p *provider) Create(ctx context.Context, spec pool.Spec) error {
	return p.inSession(ctx, func() error {
		vm, err := p.find(ctx, spec.ID)
		if err != nil || vm != nil && vm.poweredOn() {
			return err
		}
		s := p.locate(ctx, spec.Class)
		if err := s.failure(); err != nil {
			return err
		}
		if vm == nil {
			vm, err = p.clone(ctx, s, spec)
			if err != nil {
				return fmt.Errorf("cloning %s: %w", spec.Class.Template, err)
			}
		}
		if err := vm.fit(ctx, s, spec); err != nil {
			return fmt.Errorf("setting up the hardware: %w", err)
		}
		if err := vm.attachDisks(ctx, s, spec); err != nil {
			return err
		}
		if err := vm.seed(ctx, spec); err != nil {
			return fmt.Errorf("passing cloud-init's data: %w", err)
		}
		if err := vm.tag(ctx, spec.Tags); err != nil {
			return err
		}
		if err := finish(ctx)(vm.PowerOn(ctx)); err != nil && (vm.refresh(ctx) != nil || !vm.poweredOn()) {
			return fmt.Errorf("powering on: %w", err)
		}
		return nil
	})
}

// finish returns a function that waits for the task which a call has started.
func finish(ctx context.Context) func(*object.Task, error) error {
	return func(task *object.Task, err error) error {
		if err != nil {
			return err
		}
		return task.Wait(ctx)
	}
}

func (p *provider) clone(ctx context.Context, s *site, spec pool.Spec) (*machine, error) {
	clone := types.VirtualMachineCloneSpec{
		Location: s.location,
		Config: &types.VirtualMachineConfigSpec{
			InstanceUuid:      spec.ID,
			NumCPUs:           int32(spec.Class.CPUs),
			NumCoresPerSocket: s.coresPerSocket,
			VAppConfigRemoved: new(true),
			MemoryMB:          int64(spec.Class.MemoryMiB+3) / 4 * 4, // vSphere takes multiples of four
			ExtraConfig:       options(p.extraConfig(spec)),
		},
	}
	if s.pod != nil {
		datastore, err := p.recommendDatastore(ctx, s, spec.Name, clone)
		if err != nil {
			return nil, err
		}
		clone.Location.Datastore = datastore
	}
	// A clone goes on without its caller. Staying with it a little longer lets it show in the folder, where Destroy looks.
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cloneLinger, cancel) })()
	err := finish(lingering)(s.template.Clone(lingering, s.folder, spec.Name, clone))
	taken := vimfault.Is(err, &types.DuplicateName{})
	if taken { // perhaps by the clone that a server started before it died
		err = p.awaitClone(ctx, s.folder, spec.Name)
	}
	if err != nil {
		return nil, err
	}
	vm, err := p.find(ctx, spec.ID)
	switch {
	case vm != nil || err != nil:
		return vm, err
	case taken:
		return nil, fmt.Errorf("folder %s has another VM called %s, which is left alone; rename or remove it", s.folder.InventoryPath, spec.Name)
	default:
		return nil, errors.New("the clone does not have the instance UUID that it was given")
	}
}

func (p *provider) extraConfig(spec pool.Spec) map[string]string {
	settings := map[string]string{"disk.EnableUUID": "TRUE"}
	maps.Copy(settings, spec.Class.ExtraConfig)
	maps.Copy(settings, map[string]string{
		markOwner: p.endpoint.Owner, markID: spec.ID, markEnvironment: spec.Environment, markNodeSet: spec.NodeSet, markClass: spec.Fingerprint,
	})
	return settings
}

func options(settings map[string]string) []types.BaseOptionValue {
	var list []types.BaseOptionValue
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		list = append(list, &types.OptionValue{Key: key, Value: settings[key]})
	}
	return list
}

func (p *provider) recommendDatastore(ctx context.Context, s *site, name string, clone types.VirtualMachineCloneSpec) (*types.ManagedObjectReference, error) {
	pod := s.pod.Reference()
	result, err := object.NewStorageResourceManager(p.client).RecommendDatastores(ctx, types.StoragePlacementSpec{
		Type:             string(types.StoragePlacementSpecPlacementTypeClone),
		Vm:               new(s.template.Reference()),
		Folder:           new(s.folder.Reference()),
		CloneName:        name,
		CloneSpec:        &clone,
		PodSelectionSpec: types.StorageDrsPodSelectionSpec{StoragePod: &pod, InitialVmConfig: []types.VmPodConfigForPlacement{{StoragePod: pod}}},
	})
	if err != nil {
		return nil, fmt.Errorf("asking datastore cluster %s for a datastore: %w", s.pod.Name(), err)
	}
	for _, recommendation := range result.Recommendations {
		for _, action := range recommendation.Action {
			if placement, is := action.(*types.StoragePlacementAction); is {
				return &placement.Destination, nil
			}
		}
	}
	return nil, fmt.Errorf("datastore cluster %s recommends no datastore; check its free space, and that Storage DRS is on", s.pod.Name())
}

// fit gives a VM that is off its settings, its disk size and its network cards.
func (m *machine) fit(ctx context.Context, s *site, spec pool.Spec) error {
	class := spec.Class
	changes, err := m.rewire(ctx, s.networks)
	if err != nil {
		return err
	}
	if disk, size := systemDisk(m.properties), int64(class.DiskGiB)*kibPerGiB; disk != nil && disk.CapacityInKB < size {
		disk.CapacityInKB, disk.CapacityInBytes = size, size<<10
		changes = append(changes, &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationEdit, Device: disk})
	}
	config := tuning(class)
	config.DeviceChange, config.NumCoresPerSocket = changes, s.coresPerSocket
	config.Annotation = fmt.Sprintf("Machine %s of node set %s in environment %s. Rollcall replaces this VM; make changes there.",
		spec.Machine, spec.NodeSet, spec.Environment)
	if err := finish(ctx)(m.Reconfigure(ctx, config)); err != nil {
		return err
	}
	return m.refresh(ctx)
}

func tuning(class machineclass.Class) types.VirtualMachineConfigSpec {
	config := types.VirtualMachineConfigSpec{
		GuestId:                      class.GuestID,
		MemoryReservationLockedToMax: class.MemoryReservationLockedToMax,
		NestedHVEnabled:              class.NestedVirtualization,
		CpuAllocation:                allocation(class.CPUAllocation),
		MemoryAllocation:             allocation(class.MemoryAllocation),
	}
	if class.SyncTimeWithHost != nil {
		config.Tools = &types.ToolsConfigInfo{SyncTimeWithHost: class.SyncTimeWithHost}
	}
	return config
}

func allocation(wanted document.Allocation) *types.ResourceAllocationInfo {
	if wanted == (document.Allocation{}) {
		return nil
	}
	info := &types.ResourceAllocationInfo{}
	if wanted.Limit != 0 {
		info.Limit = new(int64(wanted.Limit))
	}
	if wanted.Reservation != 0 {
		info.Reservation = new(int64(wanted.Reservation))
	}
	if wanted.Shares != 0 {
		info.Shares = &types.SharesInfo{Level: types.SharesLevelCustom, Shares: int32(wanted.Shares)}
	}
	return info
}

// rewire swaps all of the VM's cards for one on each network. Without networks it keeps the template's.
func (m *machine) rewire(ctx context.Context, networks []object.NetworkReference) ([]types.BaseVirtualDeviceConfigSpec, error) {
	if len(networks) == 0 {
		return nil, nil
	}
	changes, err := m.cards().ConfigSpec(types.VirtualDeviceConfigSpecOperationRemove)
	if err != nil {
		return nil, err
	}
	for i, network := range networks {
		backing, err := network.EthernetCardBackingInfo(ctx)
		if err != nil {
			return nil, err
		}
		card := &types.VirtualVmxnet3{}
		card.Key, card.Backing = int32(-1-i), backing
		card.Connectable = &types.VirtualDeviceConnectInfo{StartConnected: true, AllowGuestControl: true}
		changes = append(changes, &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: card})
	}
	return changes, nil
}

// cards returns the network cards in the order in which they were added.
func (m *machine) cards() object.VirtualDeviceList {
	return slices.SortedFunc(slices.Values(devicesOf(m.properties).SelectByType(&types.VirtualEthernetCard{})), func(a, b types.BaseVirtualDevice) int {
		return cmp.Compare(a.GetVirtualDevice().Key, b.GetVirtualDevice().Key)
	})
}
