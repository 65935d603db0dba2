package inventory

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Blueprint is what a pool's members have in common. It is frozen with the Set,
// so that a member can join a revision whose documents have since changed.
type Blueprint struct {
	Groups []string `json:"groups"`
	// Listed gives the groups that list a would-be member by its name.
	Listed     map[string][]string `json:"listed,omitempty"`
	Labels     map[string]string   `json:"labels,omitempty"`
	KeySecret  string              `json:"keySecret,omitempty"`
	Connection document.Connection `json:"connection,omitzero"`
	Management string              `json:"management"`
	// Links has the management network first, then the others by name.
	Links []Link `json:"links,omitempty"`
}

// Link is a network on which every member leases an address.
type Link struct {
	Name         string           `json:"name"`
	Network      document.Network `json:"network"`
	DefaultRoute bool             `json:"defaultRoute,omitempty"`
	// Subnets gives each zone's index in Network.Subnets.
	Subnets map[string]int `json:"subnets"`
}

// SubnetIn returns the subnet of a zone's members, or nil.
func (l *Link) SubnetIn(zone string) *document.Subnet {
	index, found := l.Subnets[zone]
	if !found {
		return nil
	}
	return &l.Network.Subnets[index]
}

// Member is a VM of a pool.
type Member struct {
	Name string `json:"name"`
	Zone string `json:"zone"`
	// Address is the one that the guest reported, if it has yet.
	Address string `json:"address,omitempty"`
	// Ordinal numbers its units, unless it is 0. It is no part of a revision.
	Ordinal int `json:"-"`
}

// addBlueprint returns the groups that members may be in.
func (c *compiler) addBlueprint(set *Set, doc *document.Document, hierarchy *Hierarchy) []string {
	spec := doc.Spec.(*document.NodeSet)
	template := &spec.Template
	blueprint := &Blueprint{
		Groups:     directGroups([]string{set.Name()}, template.Groups),
		Listed:     map[string][]string{},
		Labels:     overlay(template.Labels, spec.Pool.Labels),
		KeySecret:  template.SSH.KeySecret,
		Connection: template.SSH.Connection,
		Management: managementNetwork(template, template),
	}
	for i, attachment := range template.Networks {
		if link, ok := c.link(attachment, spec.Pool.Zones, doc.At("spec", "template", "networks").Index(i)); ok {
			blueprint.Links = append(blueprint.Links, link)
		}
	}
	order := func(link Link) string {
		if strings.EqualFold(link.Name, blueprint.Management) {
			return ""
		}
		return strings.ToLower(link.Name)
	}
	slices.SortFunc(blueprint.Links, func(a, b Link) int { return cmp.Compare(order(a), order(b)) })
	c.checkDefaultRoutes(blueprint, spec.Pool.Zones, doc.At("spec", "template", "networks"))

	var groups []string
	for name, listing := range hierarchy.listedIn {
		if strings.HasPrefix(name, set.Name()+"-") {
			blueprint.Listed[name], groups = listing, append(groups, listing...)
		}
	}
	origin := Source{Kind: document.KindNodeSet, Name: set.Name(), Part: "pool"}
	set.Blueprint, set.Layers = blueprint, appendLayer(set.Layers, origin, poolVars(blueprint.Labels, spec.Pool.Taints))
	return groups
}

// poolVars lets a playbook that joins a machine to a cluster pass on its labels and taints.
func poolVars(labels map[string]string, taints []document.Taint) value.Map {
	var vars, named value.Map
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		named.Add(name, value.Literal(labels[name]))
	}
	if len(named) > 0 {
		vars.Add("pool_labels", value.Mapping(named))
	}
	var items []value.Value
	for _, taint := range slices.SortedFunc(slices.Values(taints), func(a, b document.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	}) {
		items = append(items, value.Mapping(value.Map{
			{Name: "key", Value: value.Literal(taint.Key)},
			{Name: "value", Value: value.Literal(taint.Value)},
			{Name: "effect", Value: value.String(taint.Effect)},
		}))
	}
	if len(items) > 0 {
		vars.Add("pool_taints", value.List(items...))
	}
	return vars
}

// link chooses a subnet for each zone: the named one, else the first that lists
// the zone, else the network's only subnet without zones.
func (c *compiler) link(attachment document.Attachment, zones []string, at source.Place) (Link, bool) {
	doc := c.Documents[document.KindNetwork.Key("", attachment.Name)]
	if doc == nil || attachment.Subnet != "" {
		if _, ok := c.findPort(attachment, at); !ok {
			return Link{}, false
		}
	}
	link := Link{Name: doc.Metadata.Name, Network: *doc.Spec.(*document.Network), DefaultRoute: attachment.DefaultRoute, Subnets: map[string]int{}}
	for _, zone := range zones {
		var listing, anywhere []int
		for i, subnet := range link.Network.Subnets {
			switch {
			case attachment.Subnet != "" && !strings.EqualFold(subnet.Name, attachment.Subnet), !subnet.CIDR.IsValid():
			case slices.Contains(subnet.Zones, zone):
				listing = append(listing, i)
			case len(subnet.Zones) == 0:
				anywhere = append(anywhere, i)
			}
		}
		switch {
		case len(listing) > 0 || len(anywhere) == 1:
			link.Subnets[zone] = slices.Concat(listing, anywhere)[0]
		case attachment.Subnet != "":
			c.report.Errorf(at.Field("subnet"), "subnet %s of network %s does not reach zone %s; leave it out to choose one for each zone", attachment.Subnet, link.Name, zone)
		default:
			c.report.Errorf(at, "no subnet of network %s lists zone %s; add the zone to the zones of one, or name a subnet here", link.Name, zone)
		}
	}
	return link, true
}

func (c *compiler) checkDefaultRoutes(blueprint *Blueprint, zones []string, at source.Place) {
	for _, zone := range zones {
		routed := map[bool]string{}
		for _, link := range blueprint.Links {
			subnet := link.SubnetIn(zone)
			if subnet == nil || !link.DefaultRoute {
				continue
			}
			is4 := subnet.CIDR.Addr().Is4()
			if !subnet.Gateway.IsValid() {
				c.report.Errorf(at, "subnet %s of network %s has no gateway for a default route; give it one", subnet.Name, link.Name)
			} else if routed[is4] != "" {
				c.report.Errorf(at, "there is a default route on both %s and %s; keep one for each address family", routed[is4], link.Name)
			}
			routed[is4] = link.Name
		}
	}
}

// Lease gives members that are about to be built their addresses, and returns the
// leases that are new or changed. stored must hold every lease of the members and
// in the pool's networks. Problems are reported at the given place.
func (s *Set) Lease(members []Member, stored []ipam.Lease, at fault.Locator, report *fault.Report) []ipam.Lease {
	holders := make([]ipam.Holder, len(members))
	var requests []*ipam.Request
	for i, member := range members {
		holders[i] = s.holder(member)
		for _, link := range s.Blueprint.Links {
			if subnet := link.SubnetIn(member.Zone); subnet != nil {
				requests = append(requests, &ipam.Request{Holder: holders[i], Network: link.Name, Subnet: subnet, At: at})
			}
		}
	}
	return ipam.Allocate(stored, holders, requests, report)
}

func (s *Set) holder(member Member) ipam.Holder {
	return ipam.Holder{Environment: s.Metadata.Environment, Machine: member.Name}
}

// WithMembers returns a pool's set with the members as its hosts. It allocates
// nothing: a VM has the addresses that it was built with, whatever the documents
// say now, and a network on which it has none gives it no variables.
func (s *Set) WithMembers(members []Member, leases []ipam.Lease) *Set {
	held := map[ipam.Holder][]netip.Addr{}
	for _, lease := range leases {
		if !lease.Superseded {
			held[lease.Holder] = append(held[lease.Holder], lease.Address)
		}
	}
	set := &Set{Metadata: s.Metadata, Groups: s.Groups, Layers: s.Layers, Blueprint: s.Blueprint}
	for _, member := range members {
		set.Hosts = append(set.Hosts, set.hostOf(member, held[s.holder(member)]))
	}
	return set
}

func (s *Set) hostOf(member Member, addresses []netip.Addr) *Host {
	blueprint := s.Blueprint
	m := &machine{
		Host: &Host{
			Name:       member.Name,
			Zone:       member.Zone,
			Groups:     directGroups(blueprint.Groups, blueprint.Listed[member.Name]),
			Labels:     blueprint.Labels,
			KeySecret:  blueprint.KeySecret,
			Connection: blueprint.Connection,
		},
		set:        s,
		node:       &document.Node{},
		management: blueprint.Management,
	}
	for i := range blueprint.Links {
		if found, ok := blueprint.Links[i].portAmong(addresses); ok {
			m.ports = append(m.ports, found)
		}
	}
	slices.SortFunc(m.ports, func(a, b port) int { return cmp.Compare(a.Network, b.Network) })
	origin := func(string) Source { return Source{Kind: document.KindNodeSet, Name: s.Name(), Part: "pool"} }
	if m.managementPort() == nil {
		if m.node.Address = member.Address; member.Address == "" && len(m.ports) > 0 {
			m.node.Address = m.ports[0].Granted.String()
		}
	}
	// The guest chooses what it reports, so only an address gets through to Ansible.
	if _, err := netip.ParseAddr(m.node.Address); err != nil || strings.Contains(m.node.Address, "%") {
		m.node.Address = ""
	}
	// The template's own ansible_host, such as a pattern over the machine's name, is meant to apply.
	if _, written := Find(winners(s.Layers), HostVariable); !written {
		m.Layers = m.reachedAt(origin)
	}
	m.Layers = appendLayer(m.Layers, origin(""), value.Map{{Name: "pool_zone", Value: value.String(member.Zone)}})
	m.addAddresses()
	return m.Host
}

func (l *Link) portAmong(addresses []netip.Addr) (port, bool) {
	for i := range l.Network.Subnets {
		subnet := &l.Network.Subnets[i]
		if index := slices.IndexFunc(addresses, subnet.CIDR.Contains); index >= 0 {
			request := ipam.Request{Network: l.Name, Subnet: subnet, Granted: addresses[index]}
			return port{Request: request, network: &l.Network, defaultRoute: l.DefaultRoute && subnet.Gateway.IsValid()}, true
		}
	}
	return port{}, false
}
