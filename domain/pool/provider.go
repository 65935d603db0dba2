package pool

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
)

// Connector opens a session with a cloud.
type Connector interface {
	Connect(ctx context.Context, endpoint Endpoint) (Provider, error)
}

// Connectors hands each cloud to the driver of the provider that its document gives.
type Connectors map[document.ProviderName]Connector

// Connect implements Connector.
func (c Connectors) Connect(ctx context.Context, endpoint Endpoint) (Provider, error) {
	name := document.DefaultProvider
	if endpoint.Login != nil {
		name = endpoint.Login.Part.Traits().Name
	}
	driver, found := c[name]
	if !found {
		return nil, fmt.Errorf("this server has no driver for %s", name)
	}
	return driver.Connect(ctx, endpoint)
}

// Endpoint is the way into a cloud.
type Endpoint struct {
	// VSphere, Username and Password repeat Login for vSphere's driver, and only it reads them.
	document.VSphere
	Username, Password string
	// Owner identifies this installation of Rollcall in the marks on its VMs.
	Owner string
	Login *Login
}

// Login is what a cloud's documents say to its driver.
type Login struct {
	// Part is the provider's part of the Cloud, and Account those values of its Secret that it asks for.
	Part    document.Provider
	Account map[string]string
}

// NewEndpoint returns the way into a cloud. secret gives the values of the Secret that its provider names.
func NewEndpoint(cloud *document.Cloud, owner string, secret func(value string) string) Endpoint {
	part, account := cloud.Provider(), map[string]string{}
	for _, name := range slices.Concat(part.Traits().SecretValues, part.Traits().OptionalValues) {
		account[name] = secret(name)
	}
	return Endpoint{
		VSphere: cloud.VSphere, Username: account[document.UsernameValue], Password: account[document.PasswordValue],
		Owner: owner, Login: &Login{Part: part, Account: account},
	}
}

// Provider builds and destroys VMs. It touches only those that it cloned for
// its owner. Every method is safe to repeat, and to call from several goroutines.
// Its errors, and those of Connect, are marked with Away where waiting may help.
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
	// HostKey is for the guest's SSH server, if the driver has a private way to pass it.
	HostKey ed25519.PrivateKey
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
	// HostKey is the public half of the key that the guest was given, as "type base64", or "".
	HostKey string `json:"-"`
}
