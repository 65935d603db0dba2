package fleettest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// VM is what the cloud has.
type VM struct {
	pool.VM
	Image string
	// Disks is the ID of its disk set, and Data what is on that. Both are empty if it has none.
	Disks, Data string
}

// VMs returns them by name.
func (w *World) VMs() map[string]VM {
	defer w.lock()()
	vms := map[string]VM{}
	for _, vm := range w.Built {
		vms[vm.Name] = vm
	}
	return vms
}

// Contents returns what is on every disk set, attached or not, in order. No two ever have the same.
func (w *World) Contents() []string {
	defer w.lock()()
	return slices.Sorted(maps.Values(w.Data))
}

// PowerOff stops a VM.
func (w *World) PowerOff(name string) {
	defer w.lock()()
	for id, vm := range w.Built {
		if vm.Name == name {
			vm.Trouble = pool.PoweredOff
			w.Built[id] = vm
		}
	}
}

func (w *World) isOff(name string) bool {
	for _, vm := range w.Built {
		if vm.Name == name {
			return vm.Trouble != ""
		}
	}
	return false
}

// cloud is a pool.Connector and a pool.Provider. Like vCenter, it refuses to share a name or a disk between VMs.
type cloud struct{ *World }

func (c cloud) Connect(context.Context, pool.Endpoint) (pool.Provider, error) { return c, nil }

func (cloud) Check(context.Context, machineclass.Class) ([]string, error) { return nil, nil }

func (cloud) Tag(context.Context, string, map[string]string) error { return nil }

func (cloud) Close() {}

func (c cloud) List(context.Context, []string) (vms []pool.VM, _ error) {
	defer c.lock()()
	for _, vm := range c.Built {
		vms = append(vms, vm.VM)
	}
	return vms, nil
}

func (c cloud) Create(_ context.Context, spec pool.Spec) error {
	defer c.lock()()
	for id, other := range c.Built {
		if id != spec.ID && (other.Name == spec.Name || other.Disks != "" && other.Disks == spec.Disks.ID) {
			return fmt.Errorf("%s has the name or the disks of %s", other.Name, spec.Name)
		}
	}
	if spec.Disks.ID != "" && c.Data[spec.Disks.ID] == "" {
		c.Formatted++
		c.Data[spec.Disks.ID] = fmt.Sprintf("data %d, from %s", c.Formatted, spec.Name)
	}
	shown := pool.VM{ID: spec.ID, Name: spec.Name, Environment: spec.Environment, NodeSet: spec.NodeSet, Address: "192.0.2.1"}
	c.Built[spec.ID] = VM{VM: shown, Image: spec.Class.Template, Disks: spec.Disks.ID, Data: c.Data[spec.Disks.ID]}
	return nil
}

func (c cloud) AwaitGuest(_ context.Context, spec pool.Spec) (pool.VM, error) {
	defer c.lock()()
	return c.Built[spec.ID].VM, nil
}

func (c cloud) Destroy(_ context.Context, spec pool.Spec) error {
	defer c.lock()()
	vm := c.Built[spec.ID]
	if spec.DiscardDisks {
		delete(c.Data, vm.Disks)
	}
	delete(c.Built, spec.ID)
	delete(c.Written, vm.Name)
	delete(c.Ailments, vm.Name)
	return nil
}

func (c cloud) DeleteDisks(_ context.Context, set pool.DiskSet) error {
	defer c.lock()()
	for _, vm := range c.Built {
		if vm.Disks == set.ID {
			return fmt.Errorf("%s has the disks", vm.Name)
		}
	}
	delete(c.Data, set.ID)
	return nil
}
