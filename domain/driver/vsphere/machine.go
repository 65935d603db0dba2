package vsphere

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/pool"
)

// The marks, which are keys of a VM's extraConfig. A guest can neither read nor write them.
const (
	markOwner       = "rollcall.owner"
	markID          = "rollcall.id"
	markEnvironment = "rollcall.environment"
	markNodeSet     = "rollcall.nodeSet"
	markClass       = "rollcall.class"
	markTags        = "rollcall.tags"
)

// stateProperties are all that describe needs.
var stateProperties = []string{
	"name", "summary.config.instanceUuid", "config.extraConfig", "runtime.powerState", "runtime.connectionState",
	"guest.ipAddress", "guest.net", "guest.toolsRunningStatus",
}

// machine is a VM that the provider owns.
type machine struct {
	*object.VirtualMachine
	properties mo.VirtualMachine
}

// find returns nil if no VM has the ID, and an error if one that is not the owner's has.
func (p *provider) find(ctx context.Context, id string) (*machine, error) {
	found, err := object.NewSearchIndex(p.client).FindByUuid(ctx, nil, id, true, new(true))
	if found == nil || err != nil {
		return nil, err
	}
	vm := &machine{VirtualMachine: object.NewVirtualMachine(p.client, found.Reference())}
	switch err := vm.refresh(ctx); {
	case err != nil:
		return nil, err
	case vm.properties.Config == nil:
		return nil, fmt.Errorf("the vCenter cannot read VM %s; check its host and its datastore", vm.properties.Name)
	case !p.owns(vm.properties):
		return nil, fmt.Errorf("VM %s does not carry the marks of this Rollcall, so it is left alone", vm.properties.Name)
	default:
		return vm, nil
	}
}

func (m *machine) refresh(ctx context.Context) error {
	m.properties = mo.VirtualMachine{}
	return m.Properties(ctx, m.Reference(), slices.Concat(stateProperties, []string{"config.hardware.device", "config.vAppConfig", "snapshot"}), &m.properties)
}

func (m *machine) poweredOn() bool {
	return m.properties.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn
}

func (p *provider) owns(vm mo.VirtualMachine) bool {
	return mark(vm, markOwner) == p.endpoint.Owner && mark(vm, markID) == vm.Summary.Config.InstanceUuid
}

func mark(vm mo.VirtualMachine, key string) string {
	if vm.Config == nil {
		return ""
	}
	text, _ := object.OptionValueList(vm.Config.ExtraConfig).GetString(key)
	return text
}

func describe(vm mo.VirtualMachine) pool.VM {
	seen := pool.VM{ID: vm.Summary.Config.InstanceUuid, Name: vm.Name, Environment: mark(vm, markEnvironment), NodeSet: mark(vm, markNodeSet)}
	switch {
	case vm.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected:
		seen.Trouble = pool.Disconnected
	case vm.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOn:
		seen.Trouble = pool.PoweredOff
	case vm.Guest == nil, vm.Guest.ToolsRunningStatus == "",
		vm.Guest.ToolsRunningStatus == string(types.VirtualMachineToolsRunningStatusGuestToolsNotRunning):
		seen.Trouble = pool.Silent
	default:
		// A guest reports what it likes, and this goes into inventories. It shows a link-local address before DHCP answers.
		if address, err := netip.ParseAddr(vm.Guest.IpAddress); err == nil && (address.IsGlobalUnicast() || address.IsLoopback()) {
			seen.Address = address.WithZone("").String()
		}
		for _, card := range vm.Guest.Net {
			seen.Others = append(seen.Others, card.IpAddress...)
		}
	}
	return seen
}

// List implements pool.Provider.
func (p *provider) List(ctx context.Context, known []string) (vms []pool.VM, err error) {
	wanted := make(map[string]bool, len(known))
	for _, id := range known {
		wanted[id] = id != ""
	}
	list := func() error {
		vms, err = p.list(ctx, wanted)
		return err
	}
	// The listing fails if any VM is deleted while it is read.
	err = p.inSession(ctx, list)
	if vimfault.Is(err, &types.ManagedObjectNotFound{}) {
		err = p.inSession(ctx, list)
	}
	if err != nil {
		return nil, fmt.Errorf("listing VMs: %w", err)
	}
	return vms, nil
}

func (p *provider) list(ctx context.Context, known map[string]bool) ([]pool.VM, error) {
	kind := []string{"VirtualMachine"}
	everything, err := view.NewManager(p.client).CreateContainerView(ctx, p.client.ServiceContent.RootFolder, kind, true)
	if err != nil {
		return nil, err
	}
	defer everything.Destroy(ctx) //nolint:errcheck // a view ends with its session
	// Others' VMs may be thousands, so only one key of their extraConfig is fetched.
	var brief, full []mo.VirtualMachine
	if err := everything.Retrieve(ctx, kind, []string{"summary.config.instanceUuid", fmt.Sprintf("config.extraConfig[%q]", markOwner)}, &brief); err != nil {
		return nil, err
	}
	var candidates []types.ManagedObjectReference
	for _, vm := range brief {
		if known[vm.Summary.Config.InstanceUuid] || mark(vm, markOwner) == p.endpoint.Owner {
			candidates = append(candidates, vm.Self)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	if err := property.DefaultCollector(p.client).Retrieve(ctx, candidates, stateProperties, &full); err != nil {
		return nil, err
	}
	var vms []pool.VM
	for _, vm := range full {
		if known[vm.Summary.Config.InstanceUuid] || p.owns(vm) {
			vms = append(vms, describe(vm))
		}
	}
	return vms, nil
}

// AwaitGuest implements pool.Provider.
func (p *provider) AwaitGuest(ctx context.Context, spec pool.Spec) (seen pool.VM, err error) {
	err = poll(ctx, func() (bool, error) {
		err := p.inSession(ctx, func() error {
			vm, err := p.find(ctx, spec.ID)
			if vm != nil {
				seen = describe(vm.properties)
			} else if err == nil {
				err = fmt.Errorf("VM %s vanished while it started", spec.Name)
			}
			return err
		})
		return seen.Address != "", err
	})
	return seen, err
}

// awaitClone returns once no VM of the name is being cloned into the folder. Such a VM has no configuration yet.
func (p *provider) awaitClone(ctx context.Context, folder *object.Folder, name string) error {
	return poll(ctx, func() (bool, error) {
		child, err := object.NewSearchIndex(p.client).FindChild(ctx, folder, name)
		vm, is := child.(*object.VirtualMachine)
		if !is || err != nil {
			return true, err
		}
		var properties mo.VirtualMachine
		err = vm.Properties(ctx, vm.Reference(), []string{"config.instanceUuid"}, &properties)
		return properties.Config != nil, err
	})
}
