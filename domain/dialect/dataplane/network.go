package dataplane

import (
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
)

func (c *converter) networks() []*document.Document {
	var config netConfig
	var dns observed[dnsMasqStatus]
	tree := c.only("NetConfig", &config)
	c.only("DNSMasq", &dns)

	var docs []*document.Document
	var specs []*document.Network
	domains := map[string]string{}
	for i, network := range config.Spec.Networks {
		at := source.TopOf(tree).Field("spec", "networks").Index(i)
		domain := strings.ToLower(network.DNSDomain)
		if other, taken := domains[domain]; taken && domain != "" {
			c.report.Errorf(at.Field("dnsDomain"), "network %s also has the domain %s; give each its own", other, network.DNSDomain)
		}
		domains[domain] = network.Name

		spec := &document.Network{Domain: network.DNSDomain, MTU: network.MTU}
		if strings.EqualFold(network.Name, inventory.DefaultManagementNetwork) {
			spec.Nameservers = dns.Status.DNSAddresses
		}
		for _, subnet := range network.Subnets {
			spec.Subnets = append(spec.Subnets, document.Subnet{
				Name: subnet.Name, CIDR: subnet.CIDR, Gateway: subnet.Gateway, VLAN: subnet.VLAN, Domain: subnet.DNSDomain,
				Ranges: subnet.AllocationRanges, Exclude: subnet.ExcludeAddresses, Routes: subnet.Routes,
			})
		}
		specs = append(specs, spec)
		docs = append(docs, document.New(document.KindNetwork, document.Metadata{Name: network.Name}, spec, networkOrigin{at}, c.report))
	}
	c.excludeStrayIPSets(specs)
	return docs
}

// excludeStrayIPSets keeps the addresses of hosts outside the import from being given away.
func (c *converter) excludeStrayIPSets(networks []*document.Network) {
	for _, name := range slices.Sorted(maps.Keys(c.ipSets)) {
		set, outcome := c.ipSets[name], "it was not carried over"
		for _, lease := range set.leases {
			for _, network := range networks {
				for i := range network.Subnets {
					if subnet := &network.Subnets[i]; subnet.CIDR.Contains(lease.Value) {
						subnet.Exclude, outcome = append(subnet.Exclude, lease.Value), "its addresses are excluded from their subnets"
					}
				}
			}
		}
		c.report.Warnf(source.TopOf(set.tree).Field("metadata", "name"), "no node has the host name %s, so %s", name, outcome)
	}
}
