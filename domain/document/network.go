package document

import (
	"cmp"
	"net/netip"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const (
	// DefaultMTU is that of a network which gives none.
	DefaultMTU  = 1500
	highestVLAN = 4094
)

// Network is subnets from which machines lease addresses.
type Network struct {
	Domain      string       `json:"domain,omitempty"`
	MTU         int          `json:"mtu,omitempty"`
	Nameservers []netip.Addr `json:"nameservers,omitempty"`
	Subnets     []Subnet     `json:"subnets"`
	// ProviderID is the name under which a cloud knows the network as a space.
	ProviderID string `json:"providerID,omitempty"`
}

// Subnet is one block of addresses.
type Subnet struct {
	Name    string       `json:"name"`
	CIDR    netip.Prefix `json:"cidr"`
	Gateway netip.Addr   `json:"gateway,omitzero"`
	VLAN    *int         `json:"vlan,omitempty"`
	Domain  string       `json:"domain,omitempty"`
	// Zones are those of a cloud that the subnet reaches. Without any, it reaches all.
	Zones []string `json:"zones,omitempty"`
	// ProviderID is the subnet's port group.
	ProviderID string `json:"providerID,omitempty"`
	// Ranges are where addresses are allocated. Without any, all must be fixed.
	Ranges  []Range      `json:"ranges,omitempty"`
	Exclude []netip.Addr `json:"exclude,omitempty"`
	Routes  []Route      `json:"routes,omitempty"`
}

// Range is addresses from Start to End, both included.
type Range struct {
	Start netip.Addr `json:"start"`
	End   netip.Addr `json:"end"`
}

// Route is a static route.
type Route struct {
	Destination netip.Prefix `json:"destination"`
	Nexthop     netip.Addr   `json:"nexthop"`
}

// DomainOf returns the DNS domain of one of the network's subnets, or "".
func (n *Network) DomainOf(subnet *Subnet) string { return cmp.Or(subnet.Domain, n.Domain) }

func (n *Network) validate(at source.Place, report *fault.Report) {
	checkDomain(n.Domain, at.Field("domain"), report)
	if n.MTU != 0 && (n.MTU < 68 || n.MTU > 65536) {
		report.Errorf(at.Field("mtu"), "%d is not an MTU; use 68 to 65536", n.MTU)
	}
	for i, server := range n.Nameservers {
		if !server.IsValid() {
			report.Errorf(at.Field("nameservers").Index(i), "an address is required")
		}
	}
	names, domains := map[string]bool{}, map[string]bool{}
	for i := range n.Subnets {
		subnet, at := &n.Subnets[i], at.Field("subnets").Index(i)
		subnet.validate(at, report)
		name, domain := strings.ToLower(subnet.Name), strings.ToLower(subnet.Domain)
		if names[name] {
			report.Errorf(at.Field("name"), "another subnet is also called %s; rename one", subnet.Name)
		}
		if domain != "" && domains[domain] {
			report.Errorf(at.Field("domain"), "another subnet also has the domain %s; set it once, on the network", subnet.Domain)
		}
		names[name], domains[domain] = true, true
	}
}

func (s *Subnet) validate(at source.Place, report *fault.Report) {
	checkName(s.Name, checkSimpleName, at.Field("name"), report)
	checkDomain(s.Domain, at.Field("domain"), report)
	checkNames(s.Zones, checkSimpleName, at.Field("zones"), report)
	if s.VLAN != nil && (*s.VLAN < 0 || *s.VLAN > highestVLAN) {
		report.Errorf(at.Field("vlan"), "%d is not a VLAN id; use 0 to %d", *s.VLAN, highestVLAN)
	}
	if !s.CIDR.IsValid() {
		report.Errorf(at.Field("cidr"), "a CIDR block is required, such as 192.0.2.0/24")
		return
	}
	inside := func(address netip.Addr, at source.Place) {
		if !address.IsValid() {
			report.Errorf(at, "an address in %s is required", s.CIDR)
		} else if !s.CIDR.Contains(address) {
			report.Errorf(at, "%s is outside %s; use an address of the subnet", address, s.CIDR)
		}
	}
	if s.Gateway.IsValid() {
		inside(s.Gateway, at.Field("gateway"))
	}
	for i, span := range s.Ranges {
		at := at.Field("ranges").Index(i)
		inside(span.Start, at.Field("start"))
		inside(span.End, at.Field("end"))
		if span.End.Less(span.Start) {
			report.Errorf(at.Field("end"), "the range ends at %s, before its start %s; swap the two", span.End, span.Start)
		}
	}
	for i, address := range s.Exclude {
		inside(address, at.Field("exclude").Index(i))
	}
	for i, route := range s.Routes {
		at := at.Field("routes").Index(i)
		inside(route.Nexthop, at.Field("nexthop"))
		if !route.Destination.IsValid() {
			report.Errorf(at.Field("destination"), "a CIDR block is required, such as 198.51.100.0/24")
		}
	}
}

func checkDomain(domain string, at source.Place, report *fault.Report) {
	if domain != "" && !IsFQDN(domain) {
		report.Errorf(at, "%.80q is not a fully qualified domain; write one such as ctl.example.test", domain)
	}
}
