package libvirt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/dustin/go-humanize"
	"libvirt.org/go/libvirtxml"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// leastRoom is what a storage pool must have free for a guest to get through its first boot. Disks grow as they are written to.
const leastRoom = 256 << 20

// site is what a hypervisor has of all that a class names.
type site struct {
	*session
	class machineclass.Class
	// domainType is kvm or qemu.
	domainType string
	stores     map[string]*store
	// image is nil while it has yet to be fetched.
	image *image
	// problems are what is missing or does not fit.
	problems []string
}

func (s *site) problemf(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf("Zone %s: ", s.class.Settings[document.LibvirtZone])+fmt.Sprintf(format, args...))
}

// home is where a VM's own volumes go.
func (s *site) home() *store { return s.stores[s.class.Settings[document.LibvirtStoragePool]] }

// Check implements pool.Provider.
func (p *provider) Check(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	err = p.inZone(ctx, class.Settings[document.LibvirtZone], func(s *session) error {
		found, err := s.locate(class)
		problems = found.problems
		return err
	})
	return problems, err
}

// Prepare implements pool.Preparer.
func (p *provider) Prepare(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	err = p.inZone(ctx, class.Settings[document.LibvirtZone], func(s *session) error {
		found, err := s.prepare(ctx, class)
		problems = found.problems
		return err
	})
	return problems, err
}

func (s *session) prepare(ctx context.Context, class machineclass.Class) (*site, error) {
	found, err := s.locate(class)
	if err == nil && found.problems == nil && found.image == nil {
		err = found.fetchImage(ctx)
	}
	return found, err
}

func (s *session) locate(class machineclass.Class) (*site, error) {
	found := &site{session: s, class: class, stores: map[string]*store{}}
	for _, step := range []func() error{found.locateEmulator, found.locateStores, found.locateNetworks, found.locateImage} {
		if err := step(); err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s *site) locateEmulator() error {
	var capabilities libvirtxml.Caps
	if err := decode(&capabilities)(s.ConnectGetCapabilities()); err != nil {
		return err
	}
	s.domainType = domainTypeOf(capabilities)
	if s.domainType == "" {
		s.problemf("the hypervisor cannot run %s guests; install QEMU there.", architecture)
	}
	return nil
}

// domainTypeOf prefers KVM to emulation.
func domainTypeOf(capabilities libvirtxml.Caps) (best string) {
	for _, guest := range capabilities.Guests {
		for _, domain := range guest.Arch.Domains {
			if guest.OSType == "hvm" && guest.Arch.Name == architecture && (domain.Type == "kvm" || domain.Type == "qemu" && best == "") {
				best = domain.Type
			}
		}
	}
	return best
}

func (s *site) locateStores() error {
	names := append(storesOf(s.class.DataDisks), s.class.Settings[document.LibvirtStoragePool])
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found, err := s.openStore(name)
		switch {
		case is(err, virt.ErrNoStoragePool):
			offers, _ := s.offers() // they only improve the message
			s.problemf("there is no storage pool %q; %s.", name, choices(offers.Storage))
		case err != nil:
			return err
		case !found.active:
			s.problemf("storage pool %q is not active; start it with virsh pool-start.", name)
		case !found.holdsFiles:
			s.problemf("storage pool %q cannot hold qcow2 files; name one of the type dir, fs or netfs.", name)
		case found.free < leastRoom:
			s.problemf("storage pool %q is full, with %s free; make room, or name another.", name, humanize.IBytes(found.free))
		default:
			s.stores[name] = found
		}
	}
	return nil
}

func (s *site) locateNetworks() error {
	for _, card := range s.class.Cards {
		network, err := s.NetworkLookupByName(card.PortGroup)
		if is(err, virt.ErrNoNetwork) {
			offers, _ := s.offers() // they only improve the message
			s.problemf("there is no network %q; %s.", card.PortGroup, choices(offers.Networks))
			continue
		}
		if err != nil {
			return err
		}
		active, err := s.NetworkIsActive(network)
		if err != nil {
			return err
		}
		if active == 0 {
			s.problemf("network %q is not active; start it with virsh net-start.", card.PortGroup)
		}
	}
	return nil
}

func choices(names []string) string {
	if len(names) == 0 {
		return "create it with virsh"
	}
	return "create it with virsh, or use one of " + strings.Join(slices.Sorted(slices.Values(names)), ", ")
}

// Offers implements pool.Browser.
func (p *provider) Offers(ctx context.Context) (all pool.Offers, err error) {
	err = p.everywhere(ctx, func(s *session) error {
		offers, err := s.offers()
		all.Storage = append(all.Storage, offers.Storage...)
		all.Networks = append(all.Networks, offers.Networks...)
		all.Images = append(all.Images, offers.Images...)
		return err
	})
	return all, err
}

func (s *session) offers() (offers pool.Offers, _ error) {
	networks, _, err := s.ConnectListAllNetworks(1, virt.ConnectListNetworksActive)
	if err != nil {
		return offers, err
	}
	for _, network := range networks {
		offers.Networks = append(offers.Networks, network.Name)
	}
	used, err := s.disksInUse()
	if err != nil {
		return offers, err
	}
	err = s.eachStore(func(store virt.StoragePool, volumes []virt.StorageVol) error {
		offers.Storage = append(offers.Storage, store.Name)
		for _, volume := range volumes {
			if isImage(volume.Name) && used[volume.Key] == "" {
				offers.Images = append(offers.Images, store.Name+"/"+volume.Name)
			}
		}
		return nil
	})
	return offers, err
}

// decode returns a function that reads the XML which a call has answered with.
func decode(into interface{ Unmarshal(string) error }) func(string, error) error {
	return func(text string, err error) error {
		if err != nil {
			return err
		}
		return into.Unmarshal(text)
	}
}
