package pool

import (
	"context"
	"net/netip"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
)

// Connector opens a session with a cloud.
type Connector interface {
	Connect(ctx context.Context, endpoint Endpoint) (Provider, error)
}

// Endpoint is the way into a cloud.
type Endpoint struct {
	document.VSphere
	Username, Password string
	// Owner identifies this installation of Rollcall in the marks on its VMs.
	Owner string
}

// Provider builds and destroys VMs. It touches only those that it cloned for
// its owner. Every method is safe to repeat, and to call from several goroutines.
type Provider interface {
	// Check returns what stands in the way of building a class, each with its remedy.
	// It passes over the parts that the class leaves empty.
	Check(ctx context.Context, class machineclass.Class) ([]string, error)
	// List returns the owner's VMs, wherever they have been moved, or an error: never
	// part of them. Those with the known IDs are found even if their marks cannot be read.
	List(ctx context.Context, known []string) ([]VM, error)
	// Create takes a VM from wherever an earlier call left it to powered on.
	Create(ctx context.Context, spec Spec) error
	// AwaitGuest returns once the guest is running and has an address.
	AwaitGuest(ctx context.Context, spec Spec) (VM, error)
	// Tag makes tags the only ones that Rollcall has on a VM.
	Tag(ctx context.Context, id string, tags map[string]string) error
	// Destroy shuts the VM down and deletes it. Only nil says that it is gone.
	Destroy(ctx context.Context, spec Spec) error
	// DeleteDisks deletes data disks that no VM has any more.
	DeleteDisks(ctx context.Context, set DiskSet) error
	Close()
}

// Spec is one VM to build.
type Spec struct {
	// ID is a random UUID, which becomes the VM's instance UUID.
	ID string
	// Name is the VM's in the cloud, and Machine its own in inventories.
	Name, Machine        string
	Environment, NodeSet string
	Class                machineclass.Class
	Fingerprint          string
	// Addresses are the machine's leases. Each card takes the one within its CIDR.
	Addresses []netip.Addr
	Tags      map[string]string
	// Disks holds the class's data disks. They outlive the VM unless DiscardDisks is set.
	Disks        DiskSet
	DiscardDisks bool
}

// VM is what a cloud shows of a VM.
type VM struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Environment string  `json:"environment"`
	NodeSet     string  `json:"nodeSet"`
	Address     string  `json:"address,omitempty"`
	Trouble     Trouble `json:"trouble,omitempty"`
	// Others are all of the guest's addresses, of which Address is the one that it puts first.
	Others []string `json:"-"`
}
