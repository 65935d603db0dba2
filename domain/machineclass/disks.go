package machineclass

import (
	"slices"

	"rollcall/domain/document"
)

// DataDisk is a disk beside the system disk. It is stored as JSON, so its tags are a format.
type DataDisk struct {
	// Name is the same on a machine and its replacement, such as osd/devices/0.
	Name    string `json:"name"`
	SizeMiB int    `json:"sizeMiB"`
	// Datastore is the provider's name for what holds the disk.
	Datastore string `json:"datastore"`
}

// Extent is the disk's size and place, such as "100Gi on fast". It is hashed, so it may never be respelt.
func (d DataDisk) Extent() string {
	return string(document.QuantityOf(d.SizeMiB)) + " on " + d.Datastore
}

// Kept returns what becomes of the disk when a class asks for another in its place: it grows, but never shrinks or moves.
func (d DataDisk) Kept(wanted DataDisk) DataDisk {
	d.SizeMiB = max(d.SizeMiB, wanted.SizeMiB)
	return d
}

// DiskNamed returns the disk of a name.
func DiskNamed(disks []DataDisk, name string) (DataDisk, bool) {
	for _, disk := range disks {
		if disk.Name == name {
			return disk, true
		}
	}
	return DataDisk{}, false
}

// Credit returns the class by which to judge a VM: the one that it was built from, but with the wanted disk in
// place of each kept one that a replacement would leave as it is. made are its disks as they really are, if known.
func (p *Pool) Credit(built *Class, made []DataDisk) *Class {
	deployment := p.In(built.Zone)
	if deployment == nil || !p.MovesDisks() {
		return built
	}
	credited := *built
	credited.DataDisks = slices.Clone(built.DataDisks)
	for i, disk := range built.DataDisks {
		if actual, known := DiskNamed(made, disk.Name); known {
			disk = actual
		}
		if wanted, stays := DiskNamed(deployment.Class.DataDisks, disk.Name); stays && disk.Kept(wanted) == disk {
			disk = wanted
		}
		credited.DataDisks[i] = disk
	}
	return &credited
}

func (c *Class) diskFields() []classField {
	var fields []classField
	for _, disk := range c.DataDisks {
		fields = append(fields, classField{name: "dataDisks." + disk.Name, value: disk.Extent(), source: "dataDisks"})
	}
	return fields
}

// MovesDisks reports whether a replacement takes over the data disks of the VM before it, which must then go first.
func (p *Pool) MovesDisks() bool {
	return p.DataDisks != document.DisksDelete && slices.ContainsFunc(p.Deployments, func(d Deployment) bool { return len(d.Class.DataDisks) > 0 })
}
