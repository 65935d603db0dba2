package provisioning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/machineclass"
	"rollcall/domain/source"
)

const (
	defaultVolumeSize constraints.Size = 1024
	// mostVolumes bounds the work for one machine.
	mostVolumes = 1024
)

// machineProviders make storage inside the machine, so a cloud has nothing to build.
var machineProviders = []string{"loop", "rootfs", "tmpfs"}

// disk is a volume with the reason for it.
type disk struct {
	document.Volume
	// name is the same on a machine and its replacement.
	name            string
	origin          Origin
	instance, owner string
	pool            document.StoragePool
}

// wantedDisks lists the template's and the node's volumes, then the units' by name.
func (m *machine) wantedDisks() []disk {
	var disks []disk
	for _, layer := range m.layers {
		for i, volume := range layer.Volumes {
			disks = append(disks, disk{Volume: volume, name: "volumes/" + strconv.Itoa(len(disks)), origin: layer.origin.field("volumes", index(i))})
		}
	}
	made := map[string]int{}
	for _, unit := range m.units {
		byName := func(a, b source.Entry[constraints.Directive]) int { return cmp.Compare(a.Name, b.Name) }
		for _, store := range slices.SortedFunc(slices.Values(unit.Storage), byName) {
			stem, count := unit.application+"/"+store.Name, max(store.Value.Count, 1)
			if len(disks)+count > mostVolumes {
				m.report(refused, unit.origin("storage", store.Name),
					"a machine has at most %d volumes; a number without a unit is a count, and a size is written 100G", mostVolumes)
				return nil
			}
			for i := range count {
				disks = append(disks, disk{
					Volume: document.Volume{Size: store.Value.Size, Pool: store.Value.Pool}, name: stem + "/" + strconv.Itoa(made[stem]),
					origin: unit.origin("storage", store.Name), instance: fmt.Sprintf("%s/%d", store.Name, unit.number*count+i), owner: unit.String(),
				})
				made[stem]++
			}
		}
	}
	return disks
}

func (m *machine) addVolumes() {
	m.disks = m.wantedDisks()
	for i := range m.disks {
		disk := &m.disks[i]
		disk.Size, disk.pool = cmp.Or(disk.Size, defaultVolumeSize), m.storagePool(disk.Pool, disk.origin)
		remark := m.keep(disk)
		attachment := VolumeAttachment{
			VolumeTag: "volume-" + strconv.Itoa(i), MachineTag: "machine-" + m.host.Name,
			VolumeID: disk.ID, Provider: disk.pool.Provider, ReadOnly: disk.ReadOnly,
		}
		summary := fmt.Sprintf("%s: %s from %s%s", attachment.VolumeTag, disk.Size, disk.pool.Name, remark)
		switch {
		case slices.Contains(machineProviders, disk.pool.Provider):
			m.explainUnused("volumes", summary, disk.origin, "the machine makes this storage itself")
		case disk.Attached:
			m.explainUnused("volume-attachments", summary, disk.origin, disk.ID+" is attached already")
		case disk.ID != "":
			m.info.VolumeAttachments = append(m.info.VolumeAttachments, attachment)
			m.explain("volume-attachments", summary+", which exists as "+disk.ID, disk.origin)
		default:
			m.info.Volumes = append(m.info.Volumes, m.volume(disk, &attachment))
			m.explain("volumes", summary, disk.origin)
		}
	}
	if pool, found := m.definedPool(m.constraints[constraints.RootDiskSource]); found {
		m.info.RootDisk = &Volume{Size: m.constraints.Number(constraints.RootDisk), Provider: pool.Provider, Attributes: pool.Attributes}
		m.explain("root-disk", "from "+pool.Name, m.origins[constraints.RootDiskSource])
	}
}

// Keeping returns the set for describing a VM that keeps these data disks, whatever is asked of them.
func (s *Set) Keeping(disks []machineclass.DataDisk) *Set {
	keeping := *s
	keeping.kept = disks
	return &keeping
}

// keep gives a disk the size and the place that it really has, and returns a remark if it was asked to have others.
func (m *machine) keep(wanted *disk) string {
	asked := m.inClass(wanted)
	made, exists := machineclass.DiskNamed(m.set.kept, wanted.name)
	if !exists || made.Kept(asked) == asked {
		return ""
	}
	attributes := map[string]string{}
	maps.Copy(attributes, wanted.pool.Attributes)
	attributes[m.cloud.traits().Storage] = made.Datastore
	wanted.Size, wanted.pool.Attributes = constraints.Size(made.Kept(asked).SizeMiB), attributes
	return fmt.Sprintf(", kept on %s; a new disk would be %s on %s", made.Datastore, constraints.Size(asked.SizeMiB), asked.Datastore)
}

func (m *machine) inClass(d *disk) machineclass.DataDisk {
	return machineclass.DataDisk{Name: d.name, SizeMiB: int(d.Size), Datastore: d.pool.Attributes[m.cloud.traits().Storage]}
}

func (m *machine) volume(disk *disk, attachment *VolumeAttachment) Volume {
	tags := m.sharedTags()
	if disk.owner != "" {
		tags[tagInstance], tags[tagOwner] = disk.instance, disk.owner
	}
	return Volume{
		Tag: attachment.VolumeTag, Size: int(disk.Size), Provider: disk.pool.Provider, Attributes: disk.pool.Attributes, Tags: tags, Attachment: attachment,
	}
}

func (m *machine) definedPool(name string) (document.StoragePool, bool) {
	for _, pool := range m.cloud.StoragePools {
		if pool.Name == name {
			return pool, true
		}
	}
	return document.StoragePool{}, false
}

// storagePool takes a name that is no pool's for a provider's.
func (m *machine) storagePool(name string, at Origin) document.StoragePool {
	if name == "" && m.cloud.Defaults.StoragePool != "" {
		name, at = m.cloud.Defaults.StoragePool, m.cloudOrigin("defaults", "storagePool")
	}
	own := string(m.cloud.traits().Name)
	if pool, found := m.definedPool(name); found {
		if pool.Provider == own && len(pool.Attributes) == 0 {
			pool.Attributes = m.zonePool().Attributes
		}
		return pool
	}
	if name == own || name == "" && (m.cloud.givesProvider() || m.set.Pool != nil) {
		return m.zonePool()
	}
	name = cmp.Or(name, machineProviders[0])
	var pools []string
	providers := slices.Clone(machineProviders)
	for _, pool := range m.cloud.StoragePools {
		pools, providers = append(pools, pool.Name), append(providers, pool.Provider)
	}
	switch {
	case slices.Contains(providers, name):
	case len(pools) == 0:
		m.report(notice, at, "there is no storage pool %s, so it is taken for the name of a provider; define it under storagePools in the machine's cloud",
			name)
	default:
		m.report(notice, at, "cloud %s has no storage pool %s, so it is taken for the name of a provider; %s", m.cloudName, name, fault.Suggest(name, pools))
	}
	return document.StoragePool{Name: name, Provider: name}
}

// zonePool is the default of the cloud's provider.
func (m *machine) zonePool() document.StoragePool {
	traits, storage := m.cloud.traits(), m.cloud.Storage
	for _, zone := range m.cloud.Zones {
		if zone.Name == m.zone {
			storage = cmp.Or(m.cloud.Provider.Provider().DefaultStorage(zone), storage)
		}
	}
	pool := document.StoragePool{Name: "the zone's " + traits.Storage, Provider: string(traits.Name)}
	if storage != "" {
		pool.Attributes = map[string]string{traits.Storage: storage}
	}
	return pool
}
