package document

import (
	"strings"
	"time"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Cloud is a place where a provider builds VMs, with what can be built there.
type Cloud struct {
	// Each provider has a part. A cloud gives one of them, or none if something else builds its VMs.
	VSphere VSphere `json:"vsphere,omitzero"`
	Libvirt Libvirt `json:"libvirt,omitzero"`

	Region       string        `json:"region,omitempty"`
	Zones        []Zone        `json:"zones,omitempty"`
	MachineTypes []MachineType `json:"machineTypes,omitempty"`
	StoragePools []StoragePool `json:"storagePools,omitempty"`
	Images       []Image       `json:"images,omitempty"`
	ImageSources []ImageSource `json:"imageSources,omitempty"`
	Defaults     CloudDefaults `json:"defaults,omitzero"`
	// OutageTimeout is how long a rollout waits for a provider that does not answer.
	OutageTimeout Duration `json:"outageTimeout,omitzero"`
}

// DefaultOutageTimeout allows for a vCenter's restart.
const DefaultOutageTimeout = 15 * time.Minute

// providers find each provider's part in a cloud. The first is DefaultProvider.
var providers = []func(*Cloud) Provider{
	func(c *Cloud) Provider { return vsphere{c.VSphere} },
	func(c *Cloud) Provider { return LibvirtCloud{c.Libvirt, c.Zones} },
}

// Zone is a place for VMs that fails apart from the others.
type Zone struct {
	Name string `json:"name"`
	Placement
	Hypervisor
}

// MachineType is a size of VM.
type MachineType struct {
	Name   string   `json:"name"`
	CPUs   int      `json:"cpus"`
	Memory Quantity `json:"memory"`
	Disk   Quantity `json:"disk,omitempty"`
	Tuning
}

// StoragePool is a named kind of storage for volumes.
type StoragePool struct {
	Name       string            `json:"name"`
	Provider   string            `json:"provider"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Image is a VM template or, for a provider that fetches images, a volume or a URL.
type Image struct {
	ImageName
	Template string `json:"template"`
	SHA256   string `json:"sha256,omitempty"`
	GuestID  string `json:"guestId,omitempty"`
	Arch     string `json:"arch,omitempty"`
}

// ImageName identifies one of a cloud's images.
type ImageName struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

func (n ImageName) String() string { return strings.TrimSpace(n.Name + " " + n.Version) }

// References returns what the cloud names.
func (c *Cloud) References(Key) References {
	references := References{}
	references.addSpacesOf(c.Defaults.Constraints)
	if secret := c.Provider().Secret(); secret != "" {
		references[KindSecret.Key("", secret)] = true
	}
	return references
}

func (c *Cloud) validate(at source.Place, report *fault.Report) {
	c.validateProviders(at, report)
	c.Defaults.validate(at.Field("defaults"), report)
	checkImageSources(c.ImageSources, at.Field("imageSources"), report)
	taken := map[[2]string]bool{}
	entry := func(list string, i int, name, identity string) source.Place {
		at := at.Field(list).Index(i)
		checkName(name, checkSimpleName, at.Field("name"), report)
		if taken[[2]string{list, identity}] {
			report.Errorf(at.Field("name"), "%s is listed twice; rename or remove one", identity)
		}
		taken[[2]string{list, identity}] = true
		return at
	}
	for i, zone := range c.Zones {
		at := entry("zones", i, zone.Name, strings.ToLower(zone.Name)) // VM names have it in lower case
		c.Provider().validateZone(zone, at, report)
	}
	for i, machineType := range c.MachineTypes {
		machineType.validate(c.Provider(), entry("machineTypes", i, machineType.Name, machineType.Name), report)
	}
	for i, pool := range c.StoragePools {
		checkName(pool.Provider, checkSimpleName, entry("storagePools", i, pool.Name, pool.Name).Field("provider"), report)
	}
	for i, image := range c.Images {
		image.validateDownload(c.Provider().Traits(), at.Field("images").Index(i), report)
		if image.Arch != "" {
			checkChoice(image.Arch, constraints.Architectures, at.Field("images").Index(i).Field("arch"), report)
		}
		if at := entry("images", i, image.Name, image.String()); image.Template == "" {
			report.Errorf(at.Field("template"), "image %s needs the path of a VM template, such as templates/ubuntu-24.04", image)
		}
	}
}

func (t *MachineType) validate(provider Provider, at source.Place, report *fault.Report) {
	traits := provider.Traits()
	if t.CPUs < 1 || t.CPUs > traits.MostCPUs {
		report.Errorf(at.Field("cpus"), "machine type %s needs a whole number of CPUs, from 1 to %d", t.Name, traits.MostCPUs)
	}
	if t.Memory == "" {
		report.Errorf(at.Field("memory"), "machine type %s needs its memory, such as 4Gi", t.Name)
	}
	t.Memory.check("1Mi", traits.MostMemory, traits.Title, at.Field("memory"), report)
	t.Disk.check("1Gi", traits.MostDisk, traits.Title, at.Field("disk"), report)
	provider.validateType(t, at, report)
}
