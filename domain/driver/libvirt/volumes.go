package libvirt

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// The names of a VM's own volumes end in these.
const (
	rootVolume    = "root.qcow2"
	seedVolume    = "seed.img"
	consoleVolume = "console.log"
)

// prefixOf starts the name of each volume that belongs to a VM or a disk set.
func prefixOf(id string) string { return "rollcall-" + id + "-" }

func dataVolume(set pool.DiskSet, disk machineclass.DataDisk) string {
	return prefixOf(set.ID) + url.QueryEscape(strings.ReplaceAll(disk.Name, "/", ".")) + ".qcow2"
}

// store is a storage pool.
type store struct {
	virt.StoragePool
	active, holdsFiles bool
	free               uint64
}

func (s *session) openStore(name string) (*store, error) {
	found, err := s.StoragePoolLookupByName(name)
	if err != nil {
		return nil, err
	}
	s.refresh(found)
	var description libvirtxml.StoragePool
	if err := decode(&description)(s.StoragePoolGetXMLDesc(found, 0)); err != nil {
		return nil, err
	}
	state, _, _, free, err := s.StoragePoolGetInfo(found)
	return &store{
		StoragePool: found, active: virt.StoragePoolState(state) == virt.StoragePoolRunning,
		holdsFiles: slices.Contains([]string{"dir", "fs", "netfs"}, description.Type), free: free,
	}, err
}

// refresh has libvirt notice files that were copied in, and the room that is left. It refuses while a volume is being made, and what it knew then has to do.
func (s *session) refresh(store virt.StoragePool) { _ = s.StoragePoolRefresh(store, 0) }

// eachStore visits the active pools of files.
func (s *session) eachStore(visit func(virt.StoragePool, []virt.StorageVol) error) error {
	const ofFiles = virt.ConnectListStoragePoolsDir | virt.ConnectListStoragePoolsFs | virt.ConnectListStoragePoolsNetfs
	stores, _, err := s.ConnectListAllStoragePools(1, virt.ConnectListStoragePoolsActive|ofFiles)
	if err != nil {
		return err
	}
	for _, store := range stores {
		s.refresh(store)
		volumes, _, err := s.StoragePoolListAllVolumes(store, 1, 0)
		if err == nil {
			err = visit(store, volumes)
		}
		if err != nil {
			return fmt.Errorf("storage pool %s: %w", store.Name, err)
		}
	}
	return nil
}

// ensure returns a volume, which it makes unless that has been done. backing may be nil. In a pool of files, a volume's key is its path.
func (s *session) ensure(in *store, name, format string, size uint64, backing *image) (virt.StorageVol, error) {
	volume, err := s.StorageVolLookupByName(in.StoragePool, name)
	if !is(err, virt.ErrNoStorageVol) {
		return volume, err
	}
	description := libvirtxml.StorageVolume{
		Name: name, Capacity: &libvirtxml.StorageVolumeSize{Value: size}, Allocation: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: format}},
	}
	if format == "qcow2" {
		description.Target.Compat = "1.1" // which gives back the room that a guest discards
	}
	if backing != nil {
		description.BackingStore = &libvirtxml.StorageVolumeBackingStore{Path: backing.path, Format: &libvirtxml.StorageVolumeTargetFormat{Type: backing.format}}
	}
	text, err := description.Marshal()
	if err == nil {
		volume, err = s.StorageVolCreateXML(in.StoragePool, text, 0)
	}
	if err != nil {
		return volume, fmt.Errorf("making volume %s in storage pool %s: %w", name, in.Name, err)
	}
	return volume, nil
}

// sizeOf returns the length of a volume's file.
func (s *session) sizeOf(volume virt.StorageVol) (uint64, error) {
	_, _, size, err := s.StorageVolGetInfoFlags(volume, uint32(virt.StorageVolGetPhysical))
	return size, err
}

func (s *session) download(volume virt.StorageVol, offset, length uint64) ([]byte, error) {
	var content bytes.Buffer
	err := s.StorageVolDownload(volume, &content, offset, length, 0)
	return content.Bytes(), err
}

// dataDisk returns a data disk's volume, made or grown as need be.
func (s *site) dataDisk(set pool.DiskSet, name string) (virt.StorageVol, error) {
	disk, recorded := set.Disk(name)
	if !recorded {
		return virt.StorageVol{}, fmt.Errorf("data disk %s has no record", name)
	}
	// A kept disk stays in the storage pool that it was made in, whichever the class names by now.
	in, err := s.openStore(disk.Datastore)
	if err != nil {
		return virt.StorageVol{}, err
	}
	wanted := uint64(disk.SizeMiB) << 20
	volume, err := s.ensure(in, dataVolume(set, disk), "qcow2", wanted, nil)
	if err != nil {
		return volume, err
	}
	_, size, _, err := s.StorageVolGetInfo(volume)
	if err == nil && size < wanted {
		err = s.StorageVolResize(volume, wanted, 0)
	}
	return volume, err
}

// disksInUse returns the name of the VM that has each file as a disk.
func (s *session) disksInUse() (map[string]string, error) {
	used := map[string]string{}
	return used, s.eachDomain(func(domain virt.Domain) error {
		var description libvirtxml.Domain
		if err := decode(&description)(s.DomainGetXMLDesc(domain, 0)); err != nil || description.Devices == nil {
			return err
		}
		for _, disk := range description.Devices.Disks {
			switch source := disk.Source; {
			case source == nil:
			case source.File != nil:
				used[source.File.File] = domain.Name
			case source.Volume != nil:
				store, _ := s.StoragePoolLookupByName(source.Volume.Pool) // if that fails, so does the next
				if volume, err := s.StorageVolLookupByName(store, source.Volume.Volume); err == nil {
					used[volume.Key] = domain.Name
				}
			}
		}
		return nil
	})
}

// deleteVolumes deletes those of a VM or a disk set, unless a VM other than user has one. expected are the storage pools that they were made in.
func (s *session) deleteVolumes(id, user string, expected ...string) error {
	if err := uuid.Validate(id); err != nil { // or the prefix could be that of others
		return fmt.Errorf("the volumes of %q: %w", id, err)
	}
	for _, name := range expected {
		found, err := s.openStore(name)
		if err == nil && !found.active {
			err = fmt.Errorf("storage pool %s is not active, so its volumes cannot be deleted; start it with virsh pool-start", name)
		}
		if err := unless(err, virt.ErrNoStoragePool); err != nil {
			return err
		}
	}
	used, err := s.disksInUse()
	if err != nil {
		return err
	}
	return s.eachStore(func(_ virt.StoragePool, volumes []virt.StorageVol) error {
		volumes = slices.DeleteFunc(volumes, func(volume virt.StorageVol) bool { return !strings.HasPrefix(volume.Name, prefixOf(id)) })
		for _, volume := range volumes {
			if other := used[volume.Key]; other != "" && other != user {
				return fmt.Errorf("VM %s has volume %s, which is left alone; detach it", other, volume.Name)
			}
		}
		for _, volume := range volumes {
			if err := unless(s.StorageVolDelete(volume, 0), virt.ErrNoStorageVol); err != nil {
				return err
			}
		}
		return nil
	})
}

func storesOf(disks []machineclass.DataDisk) (names []string) {
	for _, disk := range disks {
		names = append(names, disk.Datastore)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// DeleteDisks implements pool.Provider.
func (p *provider) DeleteDisks(ctx context.Context, set pool.DiskSet) error {
	return p.inZone(ctx, set.Datacenter, func(s *session) error { return s.deleteVolumes(set.ID, "", storesOf(set.Disks)...) })
}
