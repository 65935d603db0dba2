package document

import (
	"crypto/x509"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Cloud is a vCenter, with what can be built in it.
type Cloud struct {
	// VSphere may be left out of a cloud whose VMs something else builds.
	VSphere      VSphere       `json:"vsphere,omitzero"`
	Region       string        `json:"region,omitempty"`
	Zones        []Zone        `json:"zones,omitempty"`
	MachineTypes []MachineType `json:"machineTypes,omitempty"`
	StoragePools []StoragePool `json:"storagePools,omitempty"`
	Images       []Image       `json:"images,omitempty"`
	ImageSources []ImageSource `json:"imageSources,omitempty"`
	Defaults     CloudDefaults `json:"defaults,omitzero"`
}

// VSphere says how to reach a vCenter.
type VSphere struct {
	URL string `json:"url,omitempty"`
	// Credentials names a Secret with the values username and password.
	Credentials string `json:"credentials,omitempty"`
	Insecure    bool   `json:"insecure,omitempty"`
	// CABundle is PEM certificates to trust instead of the system's.
	CABundle string `json:"caBundle,omitempty"`
	// Thumbprint is the SHA-1 or SHA-256 digest of the one certificate to trust.
	Thumbprint string `json:"thumbprint,omitempty"`
	Folder     string `json:"folder,omitempty"`
	// Network is the port group of machines that name none.
	Network string `json:"network,omitempty"`
}

// Zone is a place for VMs that fails apart from the others.
type Zone struct {
	Name string `json:"name"`
	Placement
}

// Placement is where in a vCenter a VM goes. The host beats the resource pool,
// which beats the cluster; a datastore cluster beats a datastore.
type Placement struct {
	Datacenter       string `json:"datacenter,omitempty"`
	ComputeCluster   string `json:"computeCluster,omitempty"`
	ResourcePool     string `json:"resourcePool,omitempty"`
	HostSystem       string `json:"hostSystem,omitempty"`
	Datastore        string `json:"datastore,omitempty"`
	DatastoreCluster string `json:"datastoreCluster,omitempty"`
	// SwitchUUID tells apart port groups of one name on several distributed switches.
	SwitchUUID string `json:"switchUuid,omitempty"`
}

// MachineType is a size of VM.
type MachineType struct {
	Name   string   `json:"name"`
	CPUs   int      `json:"cpus"`
	Memory Quantity `json:"memory"`
	Disk   Quantity `json:"disk,omitempty"`
	Tuning
}

// Tuning is a VM's finer settings. What is left out stays as the template has it.
type Tuning struct {
	MemoryReservationLockedToMax *bool             `json:"memoryReservationLockedToMax,omitempty"`
	NestedVirtualization         *bool             `json:"nestedVirtualization,omitempty"`
	SyncTimeWithHost             *bool             `json:"syncTimeWithHost,omitempty"`
	CPUAllocation                Allocation        `json:"cpuAllocation,omitzero"`
	MemoryAllocation             Allocation        `json:"memoryAllocation,omitzero"`
	ExtraConfig                  map[string]string `json:"extraConfig,omitempty"`
}

// Allocation is a VM's claim on its host, in MHz for CPU and MiB for memory.
type Allocation struct {
	Shares      int `json:"shares,omitempty"`
	Limit       int `json:"limit,omitempty"`
	Reservation int `json:"reservation,omitempty"`
}

// StoragePool is a named kind of storage for volumes.
type StoragePool struct {
	Name       string            `json:"name"`
	Provider   string            `json:"provider"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Image is a VM template.
type Image struct {
	ImageName
	Template string `json:"template"`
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
	if c.VSphere.Credentials != "" {
		references[KindSecret.Key("", c.VSphere.Credentials)] = true
	}
	return references
}

func (c *Cloud) validate(at source.Place, report *fault.Report) {
	c.VSphere.validate(at.Field("vsphere"), report)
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
		entry("zones", i, zone.Name, strings.ToLower(zone.Name)) // VM names have it in lower case
	}
	for i, machineType := range c.MachineTypes {
		machineType.validate(entry("machineTypes", i, machineType.Name, machineType.Name), report)
	}
	for i, pool := range c.StoragePools {
		checkName(pool.Provider, checkSimpleName, entry("storagePools", i, pool.Name, pool.Name).Field("provider"), report)
	}
	for i, image := range c.Images {
		if image.Arch != "" {
			checkChoice(image.Arch, constraints.Architectures, at.Field("images").Index(i).Field("arch"), report)
		}
		if at := entry("images", i, image.Name, image.String()); image.Template == "" {
			report.Errorf(at.Field("template"), "image %s needs the path of a VM template, such as templates/ubuntu-24.04", image)
		}
	}
}

var thumbprint = regexp.MustCompile(`^(?i)([0-9a-f]{2}:?){20}(([0-9a-f]{2}:?){12})?$`)

func (v *VSphere) validate(at source.Place, report *fault.Report) {
	if *v == (VSphere{Folder: v.Folder, Network: v.Network}) {
		return
	}
	switch address, err := url.Parse(v.URL); {
	case err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http":
		report.Errorf(at.Field("url"), "the vCenter's address is required, such as https://vcenter.example.test/sdk")
	case address.User != nil:
		report.Errorf(at.Field("url"), "an address is no place for an account; put it in the Secret that credentials names")
	case address.Scheme == "http":
		report.Warnf(at.Field("url"), "over http, the vCenter's password travels unencrypted; use https")
	}
	if v.Credentials == "" {
		report.Errorf(at.Field("credentials"), "name a Secret with the values %s and %s", UsernameValue, PasswordValue)
	}
	if v.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(v.CABundle)) {
		report.Errorf(at.Field("caBundle"), "there is no certificate here; paste it in PEM form, from -----BEGIN CERTIFICATE-----")
	}
	if v.Thumbprint != "" && !thumbprint.MatchString(v.Thumbprint) {
		report.Errorf(at.Field("thumbprint"), "this is not a SHA-1 or SHA-256 thumbprint; write its 20 or 32 bytes as 4C:3D:58 and so on")
	}
	if v.Insecure && v.CABundle+v.Thumbprint != "" {
		report.Errorf(at.Field("insecure"), "insecure accepts any certificate, so the one given would not be checked; remove it")
	}
}

// The limits of vSphere 8.
const (
	mostCPUs            = 768
	mostMemory Quantity = "24Ti"
	mostDisk   Quantity = "62Ti"
)

func (t *MachineType) validate(at source.Place, report *fault.Report) {
	if t.CPUs < 1 || t.CPUs > mostCPUs {
		report.Errorf(at.Field("cpus"), "machine type %s needs a whole number of CPUs, from 1 to %d", t.Name, mostCPUs)
	}
	if t.Memory == "" {
		report.Errorf(at.Field("memory"), "machine type %s needs its memory, such as 4Gi", t.Name)
	}
	t.Memory.check("1Mi", mostMemory, at.Field("memory"), report)
	t.Disk.check("1Gi", mostDisk, at.Field("disk"), report)
	t.CPUAllocation.validate(at.Field("cpuAllocation"), report)
	t.MemoryAllocation.validate(at.Field("memoryAllocation"), report)
	for _, key := range slices.Sorted(maps.Keys(t.ExtraConfig)) {
		if lower := strings.ToLower(key); key == "" || strings.HasPrefix(lower, "rollcall.") ||
			strings.HasPrefix(lower, "guestinfo.metadata") || strings.HasPrefix(lower, "guestinfo.userdata") {
			report.Errorf(at.Field("extraConfig", key), "Rollcall writes this key itself; remove it, and give user data in the pool's userData")
		}
	}
}

func (a Allocation) validate(at source.Place, report *fault.Report) {
	if min(a.Shares, a.Limit, a.Reservation) < 0 {
		report.Errorf(at, "shares, limit and reservation cannot be negative; leave out those that do not apply")
	}
}
