package libvirt

import (
	"context"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"rollcall/domain/pool"
)

// The troubles that only this driver reports.
const (
	Paused  pool.Trouble = "paused"
	Starved pool.Trouble = "paused, because its storage is full or failing"
)

const namespace = "urn:rollcall:vm"

// marks are Rollcall's part of a domain's metadata. A guest can neither read nor write them.
type marks struct {
	XMLName     xml.Name `xml:"vm"`
	Owner       string   `xml:"owner,attr"`
	ID          string   `xml:"id,attr"`
	Environment string   `xml:"environment,attr"`
	NodeSet     string   `xml:"nodeSet,attr"`
	Class       string   `xml:"class,attr"`
	// HostKey is the public half of the one in the seed.
	HostKey string `xml:"hostKey,attr,omitempty"`
	// Address is set once the guest has come up. DHCP is the MAC address of its card, if that may be given another.
	Address string `xml:"address,attr,omitempty"`
	DHCP    string `xml:"dhcp,attr,omitempty"`
	Tags    []tag  `xml:"tag"`
}

type tag struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

func tagsOf(values map[string]string) []tag {
	var tags []tag
	for _, name := range slices.Sorted(maps.Keys(values)) {
		tags = append(tags, tag{name, values[name]})
	}
	return tags
}

// machine is a domain, with the marks that it has.
type machine struct {
	virt.Domain
	marks marks
}

func (m *machine) id() string { return uuid.UUID(m.UUID).String() }

func (s *session) read(domain virt.Domain) (*machine, error) {
	m := &machine{Domain: domain}
	text, err := s.DomainGetMetadata(domain, int32(virt.DomainMetadataElement), virt.OptString{namespace}, virt.DomainAffectCurrent)
	if err != nil {
		return m, unless(err, virt.ErrNoDomainMetadata)
	}
	_ = xml.Unmarshal([]byte(text), &m.marks) // marks that someone has spoilt are none
	return m, nil
}

func (s *session) owns(m *machine) bool { return m.marks.Owner == s.owner && m.marks.ID == m.id() }

// find returns nil if no VM has the ID, and an error if one that is not the owner's has.
func (s *session) find(id string) (*machine, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return nil, fmt.Errorf("VM %q: %w", id, err)
	}
	domain, err := s.DomainLookupByUUID(virt.UUID(parsed))
	if err != nil {
		return nil, unless(err, virt.ErrNoDomain)
	}
	m, err := s.read(domain)
	if err == nil && !s.owns(m) {
		err = fmt.Errorf("VM %s does not carry the marks of this Rollcall, so it is left alone", m.Name)
	}
	return m, err
}

// mark saves a VM's marks, both for now and for its next start.
func (s *session) mark(m *machine) error {
	text, err := xml.Marshal(m.marks)
	if err != nil {
		return err
	}
	trouble, err := s.troubleOf(m)
	if err != nil {
		return err
	}
	impact := virt.DomainAffectConfig
	if trouble != pool.PoweredOff {
		impact |= virt.DomainAffectLive
	}
	element, prefix := virt.OptString{string(text)}, virt.OptString{"rollcall"}
	return s.DomainSetMetadata(m.Domain, int32(virt.DomainMetadataElement), element, prefix, virt.OptString{namespace}, impact)
}

func (s *session) troubleOf(m *machine) (pool.Trouble, error) {
	state, reason, err := s.DomainGetState(m.Domain, 0)
	switch virt.DomainState(state) {
	case virt.DomainShutoff:
		return pool.PoweredOff, err
	case virt.DomainPaused, virt.DomainPmsuspended, virt.DomainCrashed:
		if virt.DomainState(state) == virt.DomainPaused && virt.DomainPausedReason(reason) == virt.DomainPausedIoerror {
			return Starved, err
		}
		return Paused, err
	default:
		return "", err
	}
}

func (s *session) describe(m *machine) (pool.VM, error) {
	trouble, err := s.troubleOf(m)
	vm := pool.VM{ID: m.id(), Name: m.Name, Environment: m.marks.Environment, NodeSet: m.marks.NodeSet, Trouble: trouble, HostKey: m.marks.HostKey}
	if trouble != "" || err != nil {
		return vm, err
	}
	vm.Address = m.marks.Address
	if m.marks.DHCP == "" || vm.Address == "" {
		return vm, nil
	}
	// Only libvirt's own DHCP server can be asked. Without an answer, the address is the one that the guest reported.
	cards, _ := s.DomainInterfaceAddresses(m.Domain, uint32(virt.DomainInterfaceAddressesSrcLease), 0)
	for _, card := range cards {
		for _, leased := range card.Addrs {
			if slices.Contains(card.Hwaddr, m.marks.DHCP) {
				vm.Others = append(vm.Others, leased.Addr)
			}
		}
	}
	if len(vm.Others) > 0 && !slices.Contains(vm.Others, vm.Address) {
		vm.Address = vm.Others[0]
	}
	return vm, nil
}

// List implements pool.Provider.
func (p *provider) List(ctx context.Context, known []string) ([]pool.VM, error) {
	wanted := make(map[string]bool, len(known))
	for _, id := range known {
		wanted[id] = true
	}
	found := map[string]pool.VM{} // two URIs may lead to one hypervisor
	err := p.everywhere(ctx, func(s *session) error {
		return s.eachDomain(func(domain virt.Domain) error {
			m, err := s.read(domain)
			if err != nil || !s.owns(m) && !wanted[m.id()] {
				return err
			}
			vm, err := s.describe(m)
			if err == nil {
				found[vm.ID] = vm
			}
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("listing VMs: %w", err)
	}
	return slices.Collect(maps.Values(found)), nil
}

// eachDomain passes over those that are deleted meanwhile.
func (s *session) eachDomain(visit func(virt.Domain) error) error {
	domains, _, err := s.ConnectListAllDomains(1, 0)
	for i := 0; i < len(domains) && err == nil; i++ {
		err = unless(visit(domains[i]), virt.ErrNoDomain)
	}
	return err
}

// Tag implements pool.Provider.
func (p *provider) Tag(ctx context.Context, id string, tags map[string]string) error {
	found := false
	err := p.everywhere(ctx, func(s *session) error {
		m, err := s.find(id)
		if m == nil || err != nil {
			return err
		}
		found, m.marks.Tags = true, tagsOf(tags)
		return s.mark(m)
	})
	if err == nil && !found {
		return fmt.Errorf("no VM has the UUID %s", id)
	}
	return err
}
