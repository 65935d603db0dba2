// Package vcsim runs govmomi's vCenter simulator on loopback, for the demo and
// for tests. It has what the example documents name, and its VMs run nothing:
// one that is powered on only reports an address, as a guest would.
package vcsim

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// What the simulator has, besides datacenter DC0 with the clusters DC0_C0 and
// DC0_C1, datastore LocalDS_0, and the networks VM Network, DC0_DVPG0 and DC0_DVPG1.
const (
	Username = "rollcall"
	Password = "not-a-real-password"
	Folder   = "rollcall"

	Template      = "templates/ubuntu-24.04"
	NewerTemplate = "templates/ubuntu-26.04"
	// BrokenTemplate gives VMs whose guests never start.
	BrokenTemplate = "templates/broken"

	// GuestAddress is the address that every guest reports.
	GuestAddress = "127.0.0.1"
)

// Simulator is a running vCenter simulator.
type Simulator struct {
	// URL and Thumbprint go into a Cloud's vsphere field.
	URL, Thumbprint string
	Certificate     *x509.Certificate
	// Service injects faults, and Client is signed in.
	Service *simulator.Service
	Client  *govmomi.Client

	model  *simulator.Model
	server *simulator.Server
	turn   sync.Mutex

	mutex     sync.Mutex
	templates map[string]string    // of each clone, by name
	clones    map[string]inherited // until the first call to each
	observer  func(method string)
	outage    Outage
}

// starting is held by Start, since govmomi writes to its package variables as it sets a simulator up.
var starting sync.Mutex

// Start listens on a loopback address, or on any free port if that is empty.
func Start(ctx context.Context, address string) (*Simulator, error) {
	starting.Lock()
	defer starting.Unlock()
	model := simulator.VPX()
	model.Cluster, model.ClusterHost, model.Host, model.Machine, model.Portgroup = 2, 1, 0, 0, 2
	if err := model.Create(); err != nil {
		return nil, fmt.Errorf("creating the simulated vCenter: %w", err)
	}
	s := &Simulator{Service: model.Service, model: model, templates: map[string]string{}, clones: map[string]inherited{}}
	model.Map().Handler = s.intercept
	s.Service.TLS, s.Service.Listen = new(tls.Config), &url.URL{Host: address, User: url.UserPassword(Username, Password)}
	s.server = s.Service.NewServer()
	s.Service.ServeMux.HandleFunc("POST "+vim25.Path, s.serve)
	s.URL = (&url.URL{Scheme: s.server.URL.Scheme, Host: s.server.URL.Host, Path: s.server.URL.Path}).String()
	s.Certificate, s.Thumbprint = s.server.Certificate(), s.server.CertificateInfo().ThumbprintSHA256
	var err error
	if s.Client, err = govmomi.NewClient(ctx, s.server.URL, true); err == nil {
		err = s.furnish(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("setting up the simulated vCenter: %w", err)
	}
	return s, nil
}

// Close stops the simulator, whose VMs go with it.
func (s *Simulator) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
	s.model.Remove()
}

func (s *Simulator) intercept(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	var refusal types.BaseMethodFault
	if vm, is := ctx.Map.Get(method.This).(*simulator.VirtualMachine); is {
		ctx.WithLock(vm, func() {
			refusal = s.beStrict(vm, method)
			if refusal == nil {
				s.playGuest(ctx, vm, method)
			}
		})
	}
	return nil, refusal
}

func (s *Simulator) playGuest(ctx *simulator.Context, vm *simulator.VirtualMachine, method *simulator.Method) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch request := method.Body.(type) {
	case *types.CloneVM_Task:
		s.templates[request.Name] = "templates/" + vm.Name
	case *types.PowerOnVM_Task:
		if s.templates[vm.Name] != BrokenTemplate {
			ctx.Update(vm, []types.PropertyChange{
				{Name: "guest.ipAddress", Val: GuestAddress},
				{Name: "guest.toolsRunningStatus", Val: string(types.VirtualMachineToolsRunningStatusGuestToolsRunning)},
			})
		}
	}
}

func (s *Simulator) furnish(ctx context.Context) error {
	finder := find.NewFinder(s.Client.Client)
	root, rootErr := finder.Folder(ctx, "/DC0/vm")
	resources, poolErr := finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")
	if err := errors.Join(rootErr, poolErr); err != nil {
		return err
	}
	_, folderErr := root.CreateFolder(ctx, Folder)
	templates, err := root.CreateFolder(ctx, "templates")
	if err := errors.Join(folderErr, err); err != nil {
		return err
	}
	for _, name := range []string{"ubuntu-24.04", "ubuntu-26.04", "broken"} {
		if err := createTemplate(ctx, templates, resources, name); err != nil {
			return fmt.Errorf("creating template %s: %w", name, err)
		}
	}
	return nil
}

func createTemplate(ctx context.Context, folder *object.Folder, resources *object.ResourcePool, name string) error {
	const tenGiB = 10 << 20 // in KiB
	var devices object.VirtualDeviceList
	controller, controllerErr := devices.CreateSCSIController("pvscsi")
	card, cardErr := devices.CreateEthernetCard("e1000", &types.VirtualEthernetCardNetworkBackingInfo{
		VirtualDeviceDeviceBackingInfo: types.VirtualDeviceDeviceBackingInfo{DeviceName: "VM Network"},
	})
	if err := errors.Join(controllerErr, cardErr); err != nil {
		return err
	}
	disk := &types.VirtualDisk{CapacityInKB: tenGiB}
	disk.Backing = &types.VirtualDiskFlatVer2BackingInfo{DiskMode: string(types.VirtualDiskModePersistent), ThinProvisioned: new(true)}
	devices = append(devices, controller, card)
	devices.AssignController(disk, controller.(types.BaseVirtualController))
	changes, err := append(devices, disk).ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd)
	if err != nil {
		return err
	}
	vm, err := result(ctx)(folder.CreateVM(ctx, types.VirtualMachineConfigSpec{
		Name: name, GuestId: "ubuntu64Guest", NumCPUs: 1, MemoryMB: 1024, DeviceChange: changes,
		Files: &types.VirtualMachineFileInfo{VmPathName: "[LocalDS_0]"},
	}, resources, nil))
	if err != nil {
		return err
	}
	return object.NewVirtualMachine(folder.Client(), vm).MarkAsTemplate(ctx)
}
