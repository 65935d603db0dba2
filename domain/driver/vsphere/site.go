package vsphere

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/machineclass"
)

const kibPerGiB = 1 << 20

// site is the vCenter's objects that a class names.
type site struct {
	finder     *find.Finder
	datacenter *object.Datacenter
	folder     *object.Folder
	template   *object.VirtualMachine
	location   types.VirtualMachineRelocateSpec
	pod        *object.StoragePod
	networks   []object.NetworkReference
	// coresPerSocket is nil if the template's suit the class.
	coresPerSocket *int32
	// problems are what is missing or does not fit; err is a failure to find out.
	problems []string
	err      error
}

// Check implements pool.Provider.
func (p *provider) Check(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	err = p.inSession(ctx, func() error {
		s := p.locate(ctx, class)
		problems = s.problems
		return s.err
	})
	return problems, err
}

func (p *provider) locate(ctx context.Context, class machineclass.Class) *site {
	s := p.locateFolder(ctx, class)
	if s.datacenter == nil {
		return s
	}
	s.locateCompute(ctx, class)
	s.locateStorage(ctx, class)
	s.locateDiskStores(ctx, class)
	for _, card := range class.Cards {
		network, err := s.network(ctx, card.PortGroup, class.SwitchUUID)
		s.found(err, "network", card.PortGroup)
		s.networks = append(s.networks, network)
	}
	if class.Template != "" {
		s.locateTemplate(ctx, class)
	}
	return s
}

func (p *provider) locateFolder(ctx context.Context, class machineclass.Class) *site {
	s := &site{finder: find.NewFinder(p.client)}
	datacenter, err := s.finder.DatacenterOrDefault(ctx, class.Datacenter)
	if !s.found(err, "datacenter", class.Datacenter) {
		return s
	}
	s.datacenter = datacenter
	s.finder.SetDatacenter(datacenter)
	folder := class.Folder
	if !path.IsAbs(folder) {
		folder = path.Join(datacenter.InventoryPath, "vm", folder)
	}
	s.folder, err = s.finder.Folder(ctx, folder)
	s.found(err, "folder", class.Folder)
	return s
}

// found sorts the error of a search into a problem or a failure, and reports whether there was none.
func (s *site) found(err error, kind, name string) bool {
	where := "The vCenter"
	if s.datacenter != nil {
		where = "Datacenter " + s.datacenter.Name()
	}
	switch err.(type) { //nolint:errorlint // the finder returns these unwrapped
	case nil:
	case *find.NotFoundError:
		s.problemf("%s has no %s %q that the account can see; correct the name, or create it.", where, kind, name)
	case *find.MultipleFoundError:
		s.problemf("%s has more than one %s %q; give its full path.", where, kind, name)
	case *find.DefaultNotFoundError, *find.DefaultMultipleFoundError:
		s.problemf("%s has no single %s; name one in the zone.", where, kind)
	default:
		s.err = errors.Join(s.err, fmt.Errorf("looking for %s %q: %w", kind, name, err))
	}
	return err == nil
}

func (s *site) problemf(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// failure returns why nothing can be built at the site, or nil.
func (s *site) failure() error {
	if s.err == nil && len(s.problems) > 0 {
		return errors.New(strings.Join(s.problems, " "))
	}
	return s.err
}

func (s *site) locateCompute(ctx context.Context, class machineclass.Class) {
	var resources *object.ResourcePool
	var err error
	switch {
	case class.HostSystem != "":
		host, hostErr := s.finder.HostSystem(ctx, class.HostSystem)
		if !s.found(hostErr, "host", class.HostSystem) {
			return
		}
		s.location.Host = new(host.Reference())
		resources, err = host.ResourcePool(ctx)
	case class.ComputeCluster != "":
		cluster, clusterErr := s.finder.ClusterComputeResource(ctx, class.ComputeCluster)
		if !s.found(clusterErr, "cluster", class.ComputeCluster) {
			return
		}
		// Clusters often have resource pools of the same name, so the cluster's own comes first.
		resources, err = s.finder.ResourcePool(ctx, path.Join(cluster.InventoryPath, "Resources", class.ResourcePool))
		if err != nil && class.ResourcePool != "" {
			resources, err = s.finder.ResourcePool(ctx, class.ResourcePool)
		}
	default:
		resources, err = s.finder.ResourcePoolOrDefault(ctx, class.ResourcePool)
	}
	if s.found(err, "resource pool", class.ResourcePool) {
		s.location.Pool = new(resources.Reference())
	}
}

// locateStorage leaves a VM on its template's datastore if the class names none.
func (s *site) locateStorage(ctx context.Context, class machineclass.Class) {
	if class.DatastoreCluster != "" {
		pod, err := s.finder.DatastoreCluster(ctx, class.DatastoreCluster)
		s.pod = pod
		s.found(err, "datastore cluster", class.DatastoreCluster)
	} else if class.Datastore != "" {
		if datastore, err := s.finder.Datastore(ctx, class.Datastore); s.found(err, "datastore", class.Datastore) {
			s.location.Datastore = new(datastore.Reference())
		}
	}
}

func (s *site) network(ctx context.Context, name, switchUUID string) (object.NetworkReference, error) {
	if switchUUID != "" {
		candidates, err := s.finder.NetworkList(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			backing, err := candidate.EthernetCardBackingInfo(ctx)
			if err != nil {
				return nil, err
			}
			if port, is := backing.(*types.VirtualEthernetCardDistributedVirtualPortBackingInfo); is && port.Port.SwitchUuid == switchUUID {
				return candidate, nil
			}
		}
	}
	return s.finder.Network(ctx, name)
}

func (s *site) locateTemplate(ctx context.Context, class machineclass.Class) {
	template, err := s.finder.VirtualMachine(ctx, class.Template)
	if !s.found(err, "template", class.Template) {
		return
	}
	s.template = template
	var properties mo.VirtualMachine
	if err := template.Properties(ctx, template.Reference(), []string{"config.hardware"}, &properties); !s.found(err, "template", class.Template) {
		return
	}
	s.coresPerSocket = fitCores(properties, int32(class.CPUs))
	switch disk := systemDisk(properties); {
	case disk == nil:
		s.problemf("Template %q has no disk to boot from; choose another image.", class.Template)
	case class.DiskGiB > 0 && disk.CapacityInKB > int64(class.DiskGiB)*kibPerGiB:
		s.problemf("Template %q has a disk of %d GiB, which cannot shrink to %d GiB; ask for a larger disk.",
			class.Template, (disk.CapacityInKB+kibPerGiB-1)/kibPerGiB, class.DiskGiB)
	}
}

// fitCores returns the most cores a socket, up to the template's, that divide the CPUs. It is nil if the template's do.
func fitCores(template mo.VirtualMachine, cpus int32) *int32 {
	if template.Config == nil || template.Config.Hardware.NumCoresPerSocket == nil {
		return nil
	}
	var fitted *int32
	for cores := *template.Config.Hardware.NumCoresPerSocket; cores > 1 && cpus%cores != 0; cores-- {
		fitted = new(cores - 1)
	}
	return fitted
}

func devicesOf(vm mo.VirtualMachine) object.VirtualDeviceList {
	if vm.Config == nil {
		return nil
	}
	return vm.Config.Hardware.Device
}

func systemDisk(vm mo.VirtualMachine) *types.VirtualDisk {
	if disks := devicesOf(vm).SelectByType(&types.VirtualDisk{}); len(disks) > 0 {
		return disks[0].(*types.VirtualDisk)
	}
	return nil
}
