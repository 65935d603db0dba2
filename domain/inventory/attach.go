package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
	"rollcall/domain/source"
)

// port is a machine's place on a network.
type port struct {
	ipam.Request
	network      *document.Network
	defaultRoute bool
	// leaseOnly marks an address that the node holds on a network which it does not ask for.
	leaseOnly bool
}

// attach resolves the networks of a template or a node, and leaves out those that it cannot.
func (c *compiler) attach(attachments []document.Attachment, owner source.Place) []port {
	var ports []port
	for i, attachment := range attachments {
		at := owner.Field("networks").Index(i)
		found, ok := c.findPort(attachment, at)
		if !ok {
			continue
		}
		if found.defaultRoute = attachment.DefaultRoute; found.defaultRoute && !found.Subnet.Gateway.IsValid() {
			c.report.Errorf(at.Field("defaultRoute"), "subnet %s of network %s has no gateway for a default route; give it one",
				found.Subnet.Name, found.Network)
		}
		ports = append(ports, found)
	}
	return ports
}

func (c *compiler) findPort(attachment document.Attachment, at source.Place) (port, bool) {
	doc := c.Documents[document.KindNetwork.Key("", attachment.Name)]
	if doc == nil {
		if attachment.Name != "" {
			c.report.Errorf(at, "network %s does not exist; add it, or correct the name", attachment.Name)
		}
		return port{}, false
	}
	network := doc.Spec.(*document.Network)
	index := slices.IndexFunc(network.Subnets, func(subnet document.Subnet) bool {
		if attachment.Subnet != "" {
			return strings.EqualFold(subnet.Name, attachment.Subnet)
		}
		return len(network.Subnets) == 1 || subnet.CIDR.Contains(attachment.Address)
	})
	if index < 0 {
		c.reportNoSubnet(attachment, network, at)
		return port{}, false
	}
	request := ipam.Request{Network: doc.Metadata.Name, Subnet: &network.Subnets[index], Fixed: attachment.Address, At: at}
	return port{Request: request, network: network}, request.Subnet.CIDR.IsValid()
}

func (c *compiler) reportNoSubnet(attachment document.Attachment, network *document.Network, at source.Place) {
	var names []string
	for _, subnet := range network.Subnets {
		names = append(names, subnet.Name)
	}
	remedy := fault.Suggest(attachment.Subnet, names)
	switch {
	case attachment.Subnet != "":
		c.report.Errorf(at.Field("subnet"), "network %s has no subnet %s; %s", attachment.Name, attachment.Subnet, remedy)
	case attachment.Address.IsValid():
		c.report.Errorf(at, "no subnet of network %s contains %s; correct the address", attachment.Name, attachment.Address)
	default:
		c.report.Errorf(at, "say which subnet of network %s is meant; %s", attachment.Name, remedy)
	}
}

// requestAddresses gives a machine its own networks if it lists any, and else the template's.
func (c *compiler) requestAddresses(m *machine, templatePorts []port) {
	if len(m.node.Networks) > 0 {
		m.ports = c.attach(m.node.Networks, m.at)
	} else {
		m.ports = slices.Clone(templatePorts)
		for i := range m.ports {
			m.ports[i].At = m.at
		}
	}
	for _, lease := range m.node.Leases {
		if lease.Value.IsValid() {
			c.keepLease(m, lease.Name, lease.Value)
		}
	}
	slices.SortFunc(m.ports, func(a, b port) int { return cmp.Compare(a.Network, b.Network) })
	routed := map[bool]string{}
	for i := range m.ports {
		port := &m.ports[i]
		port.Holder = m.holder
		if is4 := port.Subnet.CIDR.Addr().Is4(); port.defaultRoute && routed[is4] != "" {
			c.report.Errorf(port.At, "%s asks for a default route on both %s and %s; keep one for each address family", m.Name, routed[is4], port.Network)
		} else if port.defaultRoute {
			routed[is4] = port.Network
		}
	}
}

func (c *compiler) keepLease(m *machine, network string, address netip.Addr) {
	at := m.at.Field("leases", network)
	index := slices.IndexFunc(m.ports, func(port port) bool { return strings.EqualFold(port.Network, network) })
	if index < 0 {
		found, ok := c.findPort(document.Attachment{Name: network, Address: address}, at)
		if !ok {
			return
		}
		found.leaseOnly = true
		index, m.ports = len(m.ports), append(m.ports, found)
	}
	port := &m.ports[index]
	if port.Fixed.IsValid() && port.Fixed != address {
		c.report.Errorf(at, "%s has %s on network %s, but asks for %s; remove the one that is wrong", m.Name, address, network, port.Fixed)
	}
	port.Fixed, port.Live, port.At = address, true, at
}

// allocate serves node sets by name, and within each the machines by name.
func (c *compiler) allocate(machines []*machine) []ipam.Lease {
	holders := make([]ipam.Holder, len(machines))
	var requests []*ipam.Request
	for i, m := range slices.SortedStableFunc(slices.Values(machines), func(a, b *machine) int {
		return cmp.Or(cmp.Compare(a.set.Name(), b.set.Name()), cmp.Compare(a.holder.Environment, b.holder.Environment), cmp.Compare(a.Name, b.Name))
	}) {
		holders[i] = m.holder
		for j := range m.ports {
			requests = append(requests, &m.ports[j].Request)
		}
	}
	return ipam.Allocate(c.Leases, holders, requests, c.report)
}
