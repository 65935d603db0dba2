package form

import "rollcall/domain/pool"

// What a field's Suggest can name of that which a test of the connection has found.
const (
	foundStorage     = "foundStorage"
	foundNetworks    = "foundNetworks"
	foundImages      = "foundImages"
	foundDatacenters = "foundDatacenters"
	foundClusters    = "foundClusters"
)

// Offer is a list of names that a cloud has, for the fields whose Suggest is List.
type Offer struct {
	Label, List string
	Names       []string
}

// Offered returns the lists that a Cloud's form is filled from.
func Offered(offers pool.Offers) []Offer {
	return []Offer{
		{"Datacenters", foundDatacenters, offers.Datacenters},
		{"Clusters", foundClusters, offers.Clusters},
		{"Storage", foundStorage, offers.Storage},
		{"Networks", foundNetworks, offers.Networks},
		{"Images", foundImages, offers.Images},
	}
}

const (
	libvirt = "spec.libvirt"
	uriHint = "This server is qemu:///system. Another is qemu+ssh://USER@HOST/system, or qemu+tls://HOST/system."
)

var outageTimeout = Field{Label: "Outage timeout", Path: "spec.outageTimeout", Example: "15m", Hint: "How long a rollout waits while it does not answer."}

var cloudSections = []Section{
	{Title: "vCenter", Unless: libvirt, Connects: true, Fields: []Field{
		{Label: "URL", Path: "spec.vsphere.url", Example: "https://vcenter/sdk"},
		{Label: "Credentials", Path: "spec.vsphere.credentials", Suggest: secrets, Hint: "A secret with username and password."},
		{Label: "Thumbprint", Path: "spec.vsphere.thumbprint", Hint: "Of a certificate that the server would not trust."},
		{Label: "Folder", Path: "spec.vsphere.folder"},
		{Label: "Default network", Path: "spec.vsphere.network", Suggest: foundNetworks},
		{Label: "Region", Path: "spec.region"},
		outageTimeout,
	}},
	{Title: "Hypervisor", If: libvirt, Connects: true, Hint: uriHint, Fields: []Field{
		{Label: "URI", Path: "spec.libvirt.uri", Example: "qemu:///system"},
		{Label: "Credentials", Path: "spec.libvirt.credentials", Suggest: secrets, Hint: "A secret with privateKey, and for TLS certificate."},
		{Label: "Storage pool", Path: "spec.libvirt.storagePool", Example: "default", Suggest: foundStorage},
		{Label: "Default network", Path: "spec.libvirt.network", Example: "default", Suggest: foundNetworks},
		{Label: "Host key", Path: "spec.libvirt.hostKey", Example: "ssh-ed25519 AAAA…", Hint: "For SSH: the hypervisor's public key."},
		{Label: "Region", Path: "spec.region"},
		outageTimeout,
		{Label: "Authorities", Path: "spec.libvirt.caBundle", Type: Lines, Hint: "For TLS: the certificates to trust, in PEM form."},
	}},
	{Title: "Zones", Unless: libvirt, Fields: []Field{{Label: "Zones", Path: "spec.zones", Noun: "zone", Columns: []Field{
		{Label: "Name", Path: "name"},
		{Label: "Datacenter", Path: "datacenter", Suggest: foundDatacenters},
		{Label: "Cluster", Path: "computeCluster", Suggest: foundClusters},
		{Label: "Datastore", Path: "datastore", Suggest: foundStorage},
	}}}},
	{Title: "Zones", If: libvirt, Fields: []Field{{Label: "Zones", Path: "spec.zones", Noun: "zone", Hint: "What is left empty is as above.", Columns: []Field{
		{Label: "Name", Path: "name"},
		{Label: "URI", Path: "uri"},
		{Label: "Host key", Path: "hostKey"},
		{Label: "Storage pool", Path: "storagePool", Suggest: foundStorage},
		{Label: "Network", Path: "network", Suggest: foundNetworks},
	}}}},
	{Title: "Machine types", Fields: []Field{{Label: "Machine types", Path: "spec.machineTypes", Noun: "machine type", Columns: []Field{
		{Label: "Name", Path: "name"}, {Label: "CPUs", Path: "cpus", Type: Number}, {Label: "Memory", Path: "memory", Example: "4Gi"}, {Label: "Disk", Path: "disk"},
	}}}},
	{Title: "Images", Unless: libvirt, Fields: []Field{{Label: "Images", Path: "spec.images", Noun: "image", Columns: []Field{
		{Label: "Name", Path: "name"}, {Label: "Version", Path: "version"}, {Label: "Template", Path: "template", Suggest: foundImages},
	}}}},
	{Title: "Images", If: libvirt, Fields: []Field{{Label: "Images", Path: "spec.images", Noun: "image", Hint: "A URL needs its checksum.", Columns: []Field{
		{Label: "Name", Path: "name"}, {Label: "Version", Path: "version"},
		{Label: "Volume or URL", Path: "template", Suggest: foundImages}, {Label: "SHA-256", Path: "sha256"},
	}}}},
	cloudDefaultsSection,
}
