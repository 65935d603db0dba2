package document

import (
	"cmp"
	"crypto/x509"
	"reflect"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// ProviderLibvirt builds VMs on Linux servers. Each zone is one.
const ProviderLibvirt ProviderName = "libvirt"

// CertificateValue is the value of a Secret that holds a TLS client's certificate.
const CertificateValue = "certificate"

// Libvirt says how to reach a cloud's hypervisors. Its Hypervisor is what a zone has unless that says otherwise.
type Libvirt struct {
	Hypervisor
	// Credentials names a Secret with privateKey for SSH, or with that and certificate for TLS.
	Credentials string `json:"credentials,omitempty"`
	// CABundle is PEM certificates to trust instead of the system's.
	CABundle string `json:"caBundle,omitempty"`
}

// Hypervisor is one libvirt daemon, and where on it VMs go.
type Hypervisor struct {
	URI string `json:"uri,omitempty"`
	// HostKey is the server's public SSH key.
	HostKey     string `json:"hostKey,omitempty"`
	StoragePool string `json:"storagePool,omitempty"`
	Network     string `json:"network,omitempty"`
}

// The Settings of a libvirt site.
const (
	LibvirtZone        = "zone"
	LibvirtStoragePool = "storagePool"
)

// LibvirtCloud is a cloud's Libvirt as a Provider.
type LibvirtCloud struct {
	Libvirt
	Zones []Zone
}

// In returns a zone's hypervisor, with what it leaves out filled in.
func (l LibvirtCloud) In(zone Zone) Hypervisor {
	own := zone.Hypervisor
	if !l.Given() {
		return own
	}
	own.URI, own.HostKey = cmp.Or(own.URI, l.URI), cmp.Or(own.HostKey, l.HostKey)
	own.StoragePool, own.Network = cmp.Or(own.StoragePool, l.StoragePool, "default"), cmp.Or(own.Network, l.Network, "default")
	return own
}

// Hypervisors returns that of each zone by its name. A cloud that has no zone yet has its own under "".
func (l LibvirtCloud) Hypervisors() map[string]Hypervisor {
	if len(l.Zones) == 0 {
		return map[string]Hypervisor{"": l.In(Zone{})}
	}
	hypervisors := map[string]Hypervisor{}
	for _, zone := range l.Zones {
		hypervisors[zone.Name] = l.In(zone)
	}
	return hypervisors
}

// Traits implements Provider.
func (l LibvirtCloud) Traits() Traits {
	traits := Traits{
		Name:       ProviderLibvirt,
		Title:      "libvirt",
		Server:     "hypervisor",
		Required:   "libvirt.uri",
		Network:    "libvirt network",
		Storage:    LibvirtStoragePool,
		GuestAgent: "cloud-init",
		Tested:     "storage pool, network and image",

		FetchesImages: true,
		HasConsoles:   true,
		MostCPUs:      255, // more need an IOMMU in the guest
		MostDataDisks: 24,  // vdb to vdy, between the system disk and the seed
		MostMemory:    "1000Gi",
		MostDisk:      "16Ti",
		Unused:        []constraints.Key{constraints.CPUPower, constraints.InstanceRole, constraints.Tags, constraints.VirtType, constraints.AllocatePublicIP},
	}
	switch {
	case l.uses(OverTLS):
		traits.SecretValues = []string{CertificateValue, PrivateKeyValue}
	case l.uses(OverSSH):
		traits.SecretValues, traits.OptionalValues = []string{PrivateKeyValue}, []string{PassphraseValue}
	}
	return traits
}

func (l LibvirtCloud) uses(transport Transport) bool {
	for _, hypervisor := range l.Hypervisors() {
		if uri, err := ParseLibvirtURI(hypervisor.URI); err == nil && uri.Transport == transport {
			return true
		}
	}
	return false
}

// Given implements Provider.
func (l LibvirtCloud) Given() bool {
	return l.URI != "" || slices.ContainsFunc(l.Zones, func(zone Zone) bool { return zone.URI != "" })
}

// Secret implements Provider.
func (l LibvirtCloud) Secret() string { return l.Credentials }

// DefaultNetwork implements Provider.
func (l LibvirtCloud) DefaultNetwork(zone Zone) string { return l.In(zone).Network }

// DefaultStorage implements Provider.
func (l LibvirtCloud) DefaultStorage(zone Zone) string { return l.In(zone).StoragePool }

// Site leaves the URI out. Like a vCenter's address, it is only today's way to the zone.
func (l LibvirtCloud) Site(zone Zone, _ MachineType, _ Image) Site {
	return Site{Provider: ProviderLibvirt, Settings: map[string]string{LibvirtZone: zone.Name, LibvirtStoragePool: l.DefaultStorage(zone)}}
}

func (LibvirtCloud) compared(site Site) []Setting {
	return []Setting{{Name: "zone.storagePool", Value: site.Settings[LibvirtStoragePool], Source: "placement"}}
}

func (LibvirtCloud) places(site Site) []string { return []string{site.Settings[LibvirtStoragePool]} }

func (LibvirtCloud) scope(site Site) string { return site.Settings[LibvirtZone] }

func (l LibvirtCloud) withStorage(site Site, storagePool string) Site {
	site.Settings = map[string]string{LibvirtZone: l.scope(site), LibvirtStoragePool: storagePool}
	return site
}

// Reaches reports whether the cloud still leads to VMs that were built at a site.
func (c *Cloud) Reaches(site Site) bool {
	if c.Provider().Traits().Name != cmp.Or(site.Provider, DefaultProvider) {
		return false
	}
	return site.Provider != ProviderLibvirt || slices.ContainsFunc(c.Zones, func(zone Zone) bool { return zone.Name == site.Scope() })
}

func (l LibvirtCloud) validate(at source.Place, report *fault.Report) {
	if !l.Given() {
		if l.Libvirt != (Libvirt{}) {
			report.Errorf(at.Field("uri"), "the hypervisor's URI is required, such as qemu:///system")
		}
		return
	}
	l.Hypervisor.validate(l.HostKey, at, report)
	if needed := l.Traits().SecretValues; l.Credentials == "" && needed != nil {
		report.Errorf(at.Field("credentials"), "name a Secret with %s", strings.Join(needed, " and "))
	}
	if l.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(l.CABundle)) {
		report.Errorf(at.Field("caBundle"), "there is no certificate here; paste it in PEM form, from -----BEGIN CERTIFICATE-----")
	}
}

func (l LibvirtCloud) validateZone(zone Zone, at source.Place, report *fault.Report) {
	if zone.Placement != (Placement{}) {
		report.Errorf(at, "zone %s has a field that only vSphere knows; a libvirt zone takes uri, hostKey, storagePool and network", zone.Name)
	}
	if l.In(zone).URI == "" {
		report.Errorf(at.Field("uri"), "zone %s needs a uri, since the cloud has no libvirt.uri", zone.Name)
	}
	zone.validate(l.In(zone).HostKey, at, report)
}

// validate checks what is written. pinned is the host key that holds for it.
func (h Hypervisor) validate(pinned string, at source.Place, report *fault.Report) {
	const remedy = "paste the hypervisor's /etc/ssh/ssh_host_ed25519_key.pub"
	uri, err := ParseLibvirtURI(h.URI)
	switch {
	case h.URI == "":
	case err != nil:
		report.Errorf(at.Field("uri"), "%v", err)
	case uri.Transport == OverSSH && pinned == "":
		report.Errorf(at.Field("hostKey"), "over SSH, Rollcall trusts only the key that is given here; %s", remedy)
	}
	if _, err := ParseHostKey(h.HostKey); h.HostKey != "" && err != nil {
		report.Errorf(at.Field("hostKey"), "this is not a public SSH key; %s", remedy)
	}
}

func (LibvirtCloud) validateType(t *MachineType, at source.Place, report *fault.Report) {
	if !reflect.DeepEqual(t.Tuning, Tuning{}) {
		report.Errorf(at, "machine type %s has a setting that only vSphere knows; on libvirt it takes cpus, memory and disk", t.Name)
	}
}
