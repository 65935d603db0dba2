// Package machineclass resolves a pool against its cloud: for each zone, the
// class of VM to build and how many. It also says when a VM must be replaced.
package machineclass

import (
	"cmp"
	"net/netip"
	"time"

	"rollcall/domain/document"
)

// Class is all that a driver needs to build a VM, but for its name, its leases
// and the way into the cloud. It is stored as JSON, so its tags are a format.
//
// Folder, Placement, Tuning and GuestID hold a document.VSphereSite, and any other provider
// has Provider and Settings. Outside drivers and dialects, use them only through Site and SetSite.
type Class struct {
	Cloud  string `json:"cloud"`
	Region string `json:"region,omitempty"`
	Zone   string `json:"zone"`
	Folder string `json:"folder,omitempty"`
	document.Placement

	// MachineType and Image are names for people. Only what they resolve to is compared.
	MachineType string             `json:"machineType"`
	Image       document.ImageName `json:"image"`

	CPUs      int `json:"cpus"`
	MemoryMiB int `json:"memoryMiB"`
	DiskGiB   int `json:"diskGiB"`
	document.Tuning

	Template      string     `json:"template"`
	GuestID       string     `json:"guestId,omitempty"`
	Cards         []Card     `json:"cards,omitempty"`
	SSHPublicKeys []string   `json:"sshPublicKeys,omitempty"`
	UserData      string     `json:"userData,omitempty"`
	Generation    string     `json:"generation,omitempty"`
	DataDisks     []DataDisk `json:"dataDisks,omitempty"`

	Provider document.ProviderName `json:"provider,omitempty"`
	Settings map[string]string     `json:"settings,omitempty"`
}

// Site returns the provider's part of the class.
func (c *Class) Site() document.Site {
	own := document.VSphereSite{Folder: c.Folder, Placement: c.Placement, Tuning: c.Tuning, GuestID: c.GuestID}
	return document.Site{Provider: c.Provider, Settings: c.Settings, VSphereSite: own}
}

// SetSite replaces the provider's part of the class.
func (c *Class) SetSite(site document.Site) {
	c.Provider, c.Settings = site.Provider, site.Settings
	c.Folder, c.Placement, c.Tuning, c.GuestID = site.Folder, site.Placement, site.Tuning, site.GuestID
}

// Card is a network card. One without a Network uses DHCP; otherwise its address
// is the machine's lease within CIDR. PortGroup is the provider's name for what it is plugged into.
type Card struct {
	PortGroup    string           `json:"portGroup"`
	Network      string           `json:"network,omitempty"`
	Subnet       string           `json:"subnet,omitempty"`
	CIDR         netip.Prefix     `json:"cidr,omitzero"`
	Gateway      netip.Addr       `json:"gateway,omitzero"`
	DefaultRoute bool             `json:"defaultRoute,omitempty"`
	Routes       []document.Route `json:"routes,omitempty"`
	Nameservers  []netip.Addr     `json:"nameservers,omitempty"`
	Domain       string           `json:"domain,omitempty"`
	MTU          int              `json:"mtu,omitempty"`
}

// Pool is a compiled pool, with every default filled in. It is stored as JSON.
type Pool struct {
	Cloud string `json:"cloud"`
	// Deployments has one entry for each zone, in the written order.
	Deployments []Deployment `json:"deployments"`

	Min      int `json:"min"`
	Max      int `json:"max"`
	Replicas int `json:"replicas"`

	MaxSurge       document.Surge  `json:"maxSurge"`
	MaxUnavailable document.Amount `json:"maxUnavailable"`

	Identity        document.Identity   `json:"identity"`
	Repair          document.Repair     `json:"repair"`
	CreationTimeout document.Duration   `json:"creationTimeout"`
	HealthTimeout   document.Duration   `json:"healthTimeout"`
	DrainTimeout    document.Duration   `json:"drainTimeout"`
	IgnoreChanges   []string            `json:"ignoreChanges,omitempty"`
	DataDisks       document.DiskPolicy `json:"dataDisks"`
	// IgnoredDiskGiB is the size of the system disk, if that follows from a machine type whose changes are ignored.
	IgnoredDiskGiB int `json:"ignoredDiskGiB,omitempty"`

	Tags   map[string]string `json:"tags,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Taints []document.Taint  `json:"taints,omitempty"`
}

// The timeouts of a pool that gives none, which are machine-controller-manager's.
const (
	defaultCreationTimeout = 20 * time.Minute
	defaultHealthTimeout   = 10 * time.Minute
	defaultDrainTimeout    = 2 * time.Hour
)

// Deployment is a pool's machines in one zone.
type Deployment struct {
	Zone     string `json:"zone"`
	Replicas int    `json:"replicas"`
	// Fingerprint is the pool's fingerprint of Class.
	Fingerprint string `json:"fingerprint"`
	Class       Class  `json:"class"`
}

// In returns the pool's deployment in a zone, or nil.
func (p *Pool) In(zone string) *Deployment {
	for i := range p.Deployments {
		if p.Deployments[i].Zone == zone {
			return &p.Deployments[i]
		}
	}
	return nil
}

// Budget returns how many machines beyond its replicas the whole pool may have,
// and how many of them it may lack. The two are never both 0.
func (p *Pool) Budget() (surge, unavailable int) {
	surge, unavailable = p.MaxSurge.OfRoundedUp(p.Replicas), min(p.MaxUnavailable.Of(p.Replicas), p.Replicas)
	if surge == 0 {
		unavailable = cmp.Or(unavailable, 1)
	}
	return surge, unavailable
}

// Amend changes the class of every zone.
func (p *Pool) Amend(change func(*Class)) {
	for i := range p.Deployments {
		deployment := &p.Deployments[i]
		change(&deployment.Class)
		deployment.Fingerprint = p.Fingerprint(&deployment.Class)
	}
}
