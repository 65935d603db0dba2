package vsphere

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"
	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// markDisks lists the UUIDs of a VM's data disks, which stay the same if someone migrates them.
const markDisks = "rollcall.dataDisks"

func backingOf(device types.BaseVirtualDevice) *types.VirtualDiskFlatVer2BackingInfo {
	if backing, is := device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo); is {
		return backing
	}
	return &types.VirtualDiskFlatVer2BackingInfo{}
}

func (m *machine) diskAt(file diskFile) *types.VirtualDisk {
	for _, device := range devicesOf(m.properties).SelectByType(&types.VirtualDisk{}) {
		if behind, _ := fileBehind(device); behind == file {
			return device.(*types.VirtualDisk)
		}
	}
	return nil
}

func (m *machine) change(
	ctx context.Context, operation types.VirtualDeviceConfigSpecOperation, files types.VirtualDeviceConfigSpecFileOperation, device types.BaseVirtualDevice,
) error {
	change := &types.VirtualDeviceConfigSpec{Operation: operation, FileOperation: files, Device: device}
	if err := finish(ctx)(m.Reconfigure(ctx, types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{change}})); err != nil {
		return err
	}
	return m.refresh(ctx)
}

// attachDisks gives a VM that is off the data disks of its class: those that its set has already, and new ones.
func (m *machine) attachDisks(ctx context.Context, s *site, spec pool.Spec) error {
	var uuids []string
	for _, wanted := range spec.Class.DataDisks {
		disk, recorded := spec.Disks.Disk(wanted.Name)
		if !recorded {
			return fmt.Errorf("data disk %s has no record", wanted.Name)
		}
		attached, err := m.attachDisk(ctx, s, fileOf(spec.Disks, disk), int64(disk.SizeMiB)<<10)
		if err != nil {
			return fmt.Errorf("attaching data disk %s: %w", fileOf(spec.Disks, disk), err)
		}
		uuids = append(uuids, backingOf(attached).Uuid)
	}
	if len(uuids) == 0 {
		return nil
	}
	return finish(ctx)(m.Reconfigure(ctx, types.VirtualMachineConfigSpec{ExtraConfig: options(map[string]string{markDisks: strings.Join(uuids, " ")})}))
}

func (m *machine) attachDisk(ctx context.Context, s *site, file diskFile, sizeKiB int64) (*types.VirtualDisk, error) {
	if m.diskAt(file) == nil {
		name, exists, err := s.prepareFile(ctx, file)
		if err != nil {
			return nil, err
		}
		files := types.VirtualDeviceConfigSpecFileOperationCreate
		if exists {
			files = ""
		}
		controller, err := m.freeController(ctx)
		if err != nil {
			return nil, err
		}
		disk := &types.VirtualDisk{CapacityInKB: sizeKiB}
		disk.Backing = &types.VirtualDiskFlatVer2BackingInfo{
			VirtualDeviceFileBackingInfo: types.VirtualDeviceFileBackingInfo{FileName: name},
			DiskMode:                     string(types.VirtualDiskModePersistent), ThinProvisioned: new(true),
		}
		devicesOf(m.properties).AssignController(disk, controller)
		if err := m.change(ctx, types.VirtualDeviceConfigSpecOperationAdd, files, disk); err != nil {
			return nil, err
		}
	}
	disk := m.diskAt(file)
	if disk == nil {
		return nil, errors.New("the VM does not show it at that path")
	}
	if disk.CapacityInKB >= sizeKiB {
		return disk, nil
	}
	disk.CapacityInKB, disk.CapacityInBytes = sizeKiB, sizeKiB<<10
	return disk, m.change(ctx, types.VirtualDeviceConfigSpecOperationEdit, "", disk)
}

// freeController prefers the template's, for which its system is sure to have a driver.
func (m *machine) freeController(ctx context.Context) (types.BaseVirtualController, error) {
	const disksPerController = 15
	for {
		devices := devicesOf(m.properties)
		for _, controller := range devices.SelectByType(&types.VirtualSCSIController{}) {
			isOnIt := func(device types.BaseVirtualDevice) bool {
				return device.GetVirtualDevice().ControllerKey == controller.GetVirtualDevice().Key
			}
			if len(devices.Select(isOnIt)) < disksPerController {
				return controller.(types.BaseVirtualController), nil
			}
		}
		controller, err := devices.CreateSCSIController("pvscsi")
		if err == nil {
			err = m.change(ctx, types.VirtualDeviceConfigSpecOperationAdd, "", controller)
		}
		if err != nil {
			return nil, fmt.Errorf("adding a SCSI controller: %w", err)
		}
	}
}

// keptDisks returns the data disks that are to outlive a VM. It refuses if one cannot be
// detached, or has been migrated, since destroying the VM would then delete it.
func (m *machine) keptDisks(spec pool.Spec) (object.VirtualDeviceList, error) {
	if spec.DiscardDisks {
		return nil, nil
	}
	var disks object.VirtualDeviceList
	for _, disk := range devicesOf(m.properties).SelectByType(&types.VirtualDisk{}) {
		_, inPlace := fileBehind(disk)
		switch backing := backingOf(disk); {
		case !inPlace && !slices.Contains(strings.Fields(mark(m.properties, markDisks)), backing.Uuid):
		case m.properties.Snapshot != nil:
			return nil, fmt.Errorf("VM %s has a snapshot, so its data disks cannot be detached; delete its snapshots, and retry", m.properties.Name)
		case !inPlace:
			return nil, fmt.Errorf("data disk %s has been moved out of %s, so the VM is left alone; detach the disk and move it back",
				backing.FileName, disksFolder)
		default:
			disks = append(disks, disk)
		}
	}
	return disks, nil
}

// stopAndDetach leaves a VM off, and without the data disks that are to outlive it.
func (m *machine) stopAndDetach(ctx context.Context, spec pool.Spec) error {
	kept, err := m.keptDisks(spec)
	if err != nil {
		return err
	}
	if err := m.stop(ctx); err != nil {
		return fmt.Errorf("powering off: %w", err)
	}
	for _, disk := range kept {
		if err := m.change(ctx, types.VirtualDeviceConfigSpecOperationRemove, "", disk); err != nil {
			return fmt.Errorf("detaching data disk %s: %w", backingOf(disk).FileName, err)
		}
	}
	return nil
}

// DeleteDisks implements pool.Provider.
func (p *provider) DeleteDisks(ctx context.Context, set pool.DiskSet) error {
	if err := uuid.Validate(set.ID); err != nil { // or the folder would be that of every set
		return fmt.Errorf("disk set %q: %w", set.ID, err)
	}
	return p.inSession(ctx, func() error {
		s := p.locateFolder(ctx, machineclass.Class{Placement: document.Placement{Datacenter: set.Datacenter}})
		if err := s.failure(); err != nil {
			return err
		}
		for _, disk := range set.Disks {
			folder := object.DatastorePath{Datastore: disk.Datastore, Path: path.Join(disksFolder, set.ID)}
			err := finish(ctx)(object.NewFileManager(p.client).DeleteDatastoreFile(ctx, folder.String(), s.datacenter))
			if err != nil && !vimfault.Is(err, &types.FileNotFound{}) {
				return fmt.Errorf("deleting %s: %w", &folder, err)
			}
		}
		return nil
	})
}

func (s *site) locateDiskStores(ctx context.Context, class machineclass.Class) {
	checked := map[string]bool{class.Datastore: true}
	for _, disk := range class.DataDisks {
		if !checked[disk.Datastore] {
			_, err := s.finder.Datastore(ctx, disk.Datastore)
			s.found(err, "datastore", disk.Datastore)
		}
		checked[disk.Datastore] = true
	}
}
