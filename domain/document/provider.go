package document

import (
	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// ProviderName is the field of a Cloud that holds a provider's part. Storage pools and drivers go by it too.
type ProviderName string

// DefaultProvider is meant wherever none is named. Stored classes leave its name out.
const DefaultProvider = ProviderVSphere

// Provider is one provider's part of a Cloud. All that is known of a provider outside its driver is asked here.
type Provider interface {
	Traits() Traits
	// Given reports whether the cloud says how to reach the provider.
	Given() bool
	// Secret names the one with the account, or is "".
	Secret() string
	// DefaultNetwork is that of a zone's machines that name none, or "".
	DefaultNetwork(zone Zone) string
	// DefaultStorage is where a zone's data disks go unless a storage pool says, or "".
	DefaultStorage(zone Zone) string
	// Site returns what the provider adds to a class.
	Site(zone Zone, machineType MachineType, image Image) Site

	validate(at source.Place, report *fault.Report)
	validateZone(zone Zone, at source.Place, report *fault.Report)
	validateType(machineType *MachineType, at source.Place, report *fault.Report)

	// These are behind the methods of Site, and go by the site alone.
	compared(site Site) []Setting
	places(site Site) []string
	scope(site Site) string
	withStorage(site Site, storage string) Site
}

// Traits are a provider's limits, and its words for messages.
type Traits struct {
	Name  ProviderName
	Title string
	// Server is what Rollcall signs in to, Required the fields that say how, and SecretValues what its Secret must have.
	Server, Required string
	SecretValues     []string
	// OptionalValues are read from the Secret too, if it has them.
	OptionalValues []string
	// Network is what a card is plugged into, and Storage what holds a disk, which is also the attribute by which a storage pool names one.
	Network, Storage string
	// GuestAgent is what a guest needs to report its address.
	GuestAgent string
	// Tested lists what a test of the connection looks for.
	Tested string

	// FetchesImages says that a template may be a Download, and HasConsoles that the guests' serial consoles are recorded.
	FetchesImages, HasConsoles bool

	MostCPUs, MostDataDisks int
	MostMemory, MostDisk    Quantity
	// LongestName bounds the name of a VM, unless it is 0.
	LongestName int
	// Unused are the constraints that mean nothing to the provider.
	Unused []constraints.Key
}

// Provider returns the part that the cloud gives, or else that of DefaultProvider.
func (c *Cloud) Provider() Provider {
	for _, partOf := range providers {
		if part := partOf(c); part.Given() {
			return part
		}
	}
	return providers[0](c)
}

// Provider returns the provider of the name, as in a cloud that says nothing of it.
func (n ProviderName) Provider() Provider {
	var empty Cloud
	for _, partOf := range providers {
		if part := partOf(&empty); part.Traits().Name == n {
			return part
		}
	}
	return empty.Provider()
}

// Traits returns those of the provider of the name.
func (n ProviderName) Traits() Traits { return n.Provider().Traits() }

func (c *Cloud) validateProviders(at source.Place, report *fault.Report) {
	chosen := c.Provider().Traits().Name
	for _, partOf := range providers {
		part := partOf(c)
		name := part.Traits().Name
		part.validate(at.Field(string(name)), report)
		if part.Given() && name != chosen {
			report.Errorf(at.Field(string(name)), "a cloud has one provider; move %s or %s to a cloud of its own", chosen, name)
		}
	}
}

// roomiestProvider is the one that allows the largest disk.
func roomiestProvider() Traits {
	var roomiest Traits
	for _, partOf := range providers {
		if traits := partOf(&Cloud{}).Traits(); traits.MostDisk.In(MiB) > roomiest.MostDisk.In(MiB) {
			roomiest = traits
		}
	}
	return roomiest
}

// Site is what a provider adds to a machine class. Only that provider's part and its driver look inside.
type Site struct {
	// Provider is empty for DefaultProvider, whose settings are the embedded ones.
	Provider ProviderName
	Settings map[string]string
	VSphereSite
}

// Setting is one value of a site that only a new VM can change. Name and Value are hashed, so neither may ever be respelt.
type Setting struct {
	Name, Value string
	// Source and Part are the entries of a pool's ignoreChanges that cover it.
	Source, Part string
}

// Compared returns the settings that go into a fingerprint.
func (s Site) Compared() []Setting { return s.Provider.Provider().compared(s) }

// Places says for people where a VM goes, from the widest place to the narrowest. Some may be "".
func (s Site) Places() []string { return s.Provider.Provider().places(s) }

// Scope is the same for sites that can share images and disks.
func (s Site) Scope() string { return s.Provider.Provider().scope(s) }

// WithStorage returns the site with the system disk elsewhere.
func (s Site) WithStorage(storage string) Site { return s.Provider.Provider().withStorage(s, storage) }
