package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// DefaultManagementNetwork is the network that machines are managed over, unless one is named.
const DefaultManagementNetwork = "ctlplane"

// HostVariable holds the address that Ansible connects to.
const HostVariable = "ansible_host"

func managementNetwork(template, node *document.Settings) string {
	return cmp.Or(node.ManagementNetwork, template.ManagementNetwork, DefaultManagementNetwork)
}

var notInVariables = strings.NewReplacer("-", "_", ".", "_")

// variableStem returns a network's name as its variables start.
func variableStem(network string) string { return notInVariables.Replace(strings.ToLower(network)) }

// networkLists names the networks other than the management network, for templates to loop over.
func networkLists(attachments []document.Attachment, management string) value.Map {
	if len(attachments) == 0 {
		return nil
	}
	var names []string
	var stems value.Map
	for _, attachment := range attachments {
		if !strings.EqualFold(attachment.Name, management) {
			names = append(names, attachment.Name)
			stems.Add(attachment.Name, value.String(variableStem(attachment.Name)))
		}
	}
	return value.Map{{Name: "nodeset_networks", Value: value.Strings(names)}, {Name: "networks_lower", Value: value.Mapping(stems)}}
}

func (p *port) source() Source {
	return Source{Kind: document.KindNetwork, Name: p.Network, Part: "subnet " + p.Subnet.Name}
}

func (m *machine) managementPort() *port {
	for i := range m.ports {
		if port := &m.ports[i]; !port.leaseOnly && port.Granted.IsValid() && strings.EqualFold(port.Network, m.management) {
			return port
		}
	}
	return nil
}

// reachedAt returns the layer that sets ansible_host, if anything does.
func (m *machine) reachedAt(origin func(field string) Source) []Layer {
	layer := func(from Source, address string) []Layer {
		return []Layer{{Source: from, Vars: value.Map{{Name: HostVariable, Value: value.String(address)}}}}
	}
	_, isDiscovered := m.node.Discovered.Get(HostVariable)
	switch port := m.managementPort(); {
	case m.node.Address != "":
		return layer(origin("address"), m.node.Address)
	case m.node.HostName != "":
		return layer(origin("hostName"), m.node.HostName)
	case port != nil && !isDiscovered:
		return layer(port.source(), port.Granted.String())
	}
	return nil
}

// addAddresses adds a layer for each network of the machine.
func (m *machine) addAddresses() {
	management, first := m.managementPort(), len(m.Layers)
	hostName := cmp.Or(m.node.HostName, m.Name)
	var domains []string
	for i := range m.ports {
		port := &m.ports[i]
		if !port.Granted.IsValid() {
			continue
		}
		m.Addresses = append(m.Addresses, Address{Network: port.Network, Subnet: port.Subnet.Name, IP: port.Granted, DefaultRoute: port.defaultRoute})
		if port.leaseOnly {
			continue
		}
		vars, domain := port.vars(port == management), port.network.DomainOf(port.Subnet)
		switch {
		case port != management:
			domains = append(domains, domain)
		case document.IsFQDN(hostName):
			_, own, _ := strings.Cut(hostName, ".")
			domains = slices.Insert(domains, 0, own, domain)
			vars.Add("canonical_hostname", value.String(hostName))
		default:
			domains = slices.Insert(domains, 0, domain)
			vars.Add("canonical_hostname", value.String(strings.TrimSuffix(hostName+"."+domain, ".")))
		}
		m.Layers = append(m.Layers, Layer{Source: port.source(), Vars: vars})
	}
	if len(m.Layers) > first {
		m.Layers[first].Vars.Add("dns_search_domains", value.Strings(distinct(domains)))
	}
}

func distinct(domains []string) []string {
	var kept []string
	for _, domain := range domains {
		if domain != "" && !slices.Contains(kept, domain) {
			kept = append(kept, domain)
		}
	}
	return kept
}

func (p *port) vars(isManagement bool) value.Map {
	stem, subnet := variableStem(p.Network), p.Subnet
	vars := value.Map{
		{Name: stem + "_ip", Value: addressValue(p.Granted)},
		{Name: stem + "_cidr", Value: value.Int(subnet.CIDR.Bits())},
		{Name: stem + "_mtu", Value: value.Int(cmp.Or(p.network.MTU, document.DefaultMTU))},
		{Name: stem + "_gateway_ip", Value: addressValue(subnet.Gateway)},
		{Name: stem + "_host_routes", Value: p.routes()},
	}
	if subnet.VLAN != nil {
		vars.Add(stem+"_vlan_id", value.Int(*subnet.VLAN))
	} else if !isManagement {
		vars.Add(stem+"_vlan_id", value.Value{})
	}
	if isManagement {
		servers := make([]value.Value, len(p.network.Nameservers))
		for i, server := range p.network.Nameservers {
			servers[i] = addressValue(server)
		}
		vars.Add(stem+"_dns_nameservers", value.List(servers...))
	}
	return vars
}

func (p *port) routes() value.Value {
	routes := p.Subnet.Routes
	if p.defaultRoute {
		everywhere := netip.PrefixFrom(p.Granted, 0).Masked()
		routes = append(slices.Clone(routes), document.Route{Destination: everywhere, Nexthop: p.Subnet.Gateway})
	}
	items := make([]value.Value, len(routes))
	for i, route := range routes {
		items[i] = value.Mapping(value.Map{
			{Name: "destination", Value: value.String(route.Destination.String())},
			{Name: "nexthop", Value: addressValue(route.Nexthop)},
		})
	}
	return value.List(items...)
}

func addressValue(address netip.Addr) value.Value {
	if !address.IsValid() {
		return value.Value{}
	}
	return value.String(address.String())
}
