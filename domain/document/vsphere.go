package document

import (
	"cmp"
	"crypto/x509"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// ProviderVSphere builds VMs in a vCenter.
const ProviderVSphere ProviderName = "vsphere"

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

// VSphereSite is vSphere's part of a machine class.
type VSphereSite struct {
	Folder    string
	Placement Placement
	Tuning    Tuning
	GuestID   string
}

// vsphere is a cloud's VSphere as a Provider.
type vsphere struct{ VSphere }

// The limits are those of vSphere 8.
var vsphereTraits = Traits{
	Name:         ProviderVSphere,
	Title:        "vSphere",
	Server:       "vCenter",
	Required:     "vsphere.url and vsphere.credentials",
	SecretValues: []string{UsernameValue, PasswordValue},
	Network:      "port group",
	Storage:      "datastore",
	GuestAgent:   "VMware Tools",
	Tested:       "datacenter, cluster, datastore, network and template",

	MostCPUs:      768,
	MostDataDisks: 45, // three SCSI controllers of 15, beside that of the system disk
	LongestName:   80,
	MostMemory:    "24Ti",
	MostDisk:      "62Ti",
	Unused:        []constraints.Key{constraints.CPUPower, constraints.InstanceRole, constraints.Tags, constraints.VirtType, constraints.AllocatePublicIP},
}

func (vsphere) Traits() Traits { return vsphereTraits }

func (v vsphere) Given() bool { return v.URL != "" }

func (v vsphere) Secret() string { return v.Credentials }

func (v vsphere) DefaultNetwork(Zone) string { return v.Network }

// DefaultStorage has none for a datastore cluster, in which a disk has no fixed place.
func (vsphere) DefaultStorage(zone Zone) string {
	if zone.DatastoreCluster != "" {
		return ""
	}
	return zone.Datastore
}

func (v vsphere) Site(zone Zone, machineType MachineType, image Image) Site {
	return Site{VSphereSite: VSphereSite{Folder: v.Folder, Placement: zone.Placement, Tuning: machineType.Tuning, GuestID: image.GuestID}}
}

func (vsphere) places(site Site) []string {
	p := site.Placement
	return []string{p.Datacenter, cmp.Or(p.HostSystem, p.ResourcePool, p.ComputeCluster), cmp.Or(p.DatastoreCluster, p.Datastore)}
}

func (vsphere) scope(site Site) string { return site.Placement.Datacenter }

func (vsphere) withStorage(site Site, datastore string) Site {
	site.Placement.Datastore, site.Placement.DatastoreCluster = datastore, ""
	return site
}

func (vsphere) compared(site Site) []Setting {
	settings := append(site.Tuning.compared(), Setting{Name: "image.guestId", Value: site.GuestID, Source: "image"})
	for name, value := range map[string]string{
		"vsphere.folder":        site.Folder,
		"zone.datacenter":       site.Placement.Datacenter,
		"zone.computeCluster":   site.Placement.ComputeCluster,
		"zone.resourcePool":     site.Placement.ResourcePool,
		"zone.hostSystem":       site.Placement.HostSystem,
		"zone.datastore":        site.Placement.Datastore,
		"zone.datastoreCluster": site.Placement.DatastoreCluster,
		"zone.switchUuid":       site.Placement.SwitchUUID,
	} {
		if value != "" {
			settings = append(settings, Setting{Name: name, Value: path.Clean(value), Source: "placement"})
		}
	}
	return settings
}

func (t Tuning) compared() []Setting {
	var settings []Setting
	add := func(name, part, value string) {
		settings = append(settings, Setting{Name: "machineType." + name, Value: value, Source: "machineType", Part: part})
	}
	addSwitch := func(name, part string, on *bool) {
		if on != nil {
			add(name, part, strconv.FormatBool(*on))
		}
	}
	addAllocation := func(name, part string, allocation Allocation) {
		for field, number := range map[string]int{"shares": allocation.Shares, "limit": allocation.Limit, "reservation": allocation.Reservation} {
			if number != 0 {
				add(name+"."+field, part, strconv.Itoa(number))
			}
		}
	}
	addAllocation("cpuAllocation", "cpus", t.CPUAllocation)
	addAllocation("memoryAllocation", "memory", t.MemoryAllocation)
	addSwitch("memoryReservationLockedToMax", "memory", t.MemoryReservationLockedToMax)
	addSwitch("nestedVirtualization", "", t.NestedVirtualization)
	addSwitch("syncTimeWithHost", "", t.SyncTimeWithHost)
	for key, value := range t.ExtraConfig {
		add("extraConfig."+key, "extraConfig", cmp.Or(value, `""`)) // an empty value removes the template's
	}
	return settings
}

var thumbprint = regexp.MustCompile(`^(?i)([0-9a-f]{2}:?){20}(([0-9a-f]{2}:?){12})?$`)

func (v vsphere) validate(at source.Place, report *fault.Report) {
	if v.VSphere == (VSphere{Folder: v.Folder, Network: v.Network}) {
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

func (vsphere) validateZone(zone Zone, at source.Place, report *fault.Report) {
	if zone.Hypervisor != (Hypervisor{}) {
		report.Errorf(at, "uri, hostKey, storagePool and network are for the zones of a cloud with libvirt.uri; remove them from zone %s", zone.Name)
	}
}

func (vsphere) validateType(t *MachineType, at source.Place, report *fault.Report) {
	t.CPUAllocation.validate(at.Field("cpuAllocation"), report)
	t.MemoryAllocation.validate(at.Field("memoryAllocation"), report)
	for _, key := range slices.Sorted(maps.Keys(t.ExtraConfig)) {
		lower := strings.ToLower(key)
		if key == "" || strings.HasPrefix(lower, "rollcall.") ||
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
