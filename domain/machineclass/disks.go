package machineclass

import (
	"slices"

	"rollcall/domain/document"
)

// DataDisk is a disk beside the system disk. It is stored as JSON, so its tags are a format.
type DataDisk struct {
	// Name is the same on a machine and its replacement, such as osd/devices/0.
	Name      string `json:"name"`
	SizeMiB   int    `json:"sizeMiB"`
	Datastore string `json:"datastore"`
}

func (c *Class) diskFields() []classField {
	var fields []classField
	for _, disk := range c.DataDisks {
		value := string(document.QuantityOf(disk.SizeMiB)) + " on " + disk.Datastore
		fields = append(fields, classField{name: "dataDisks." + disk.Name, value: value, source: "dataDisks"})
	}
	return fields
}

// MovesDisks reports whether a replacement takes over the data disks of the VM before it, which must then go first.
func (p *Pool) MovesDisks() bool {
	return p.DataDisks != document.DisksDelete && slices.ContainsFunc(p.Deployments, func(d Deployment) bool { return len(d.Class.DataDisks) > 0 })
}
