package provisioning

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
)

// space is a network that a machine must reach, under its name in lower case.
type space struct {
	name   string
	origin Origin
}

func (m *machine) need(name string, origin Origin) {
	if !slices.ContainsFunc(m.spaces, func(s space) bool { return s.name == name }) {
		m.spaces = append(m.spaces, space{name, origin})
	}
}

// addBindings writes application:endpoint for a name that several applications have.
func (m *machine) addBindings() {
	principals, users := m.principals(), map[string]int{}
	for _, application := range principals {
		for _, binding := range application.Bound() {
			users[binding.Name]++
		}
	}
	m.info.EndpointBindings = map[string]string{}
	_, excluded := m.constraints.SplitSpaces()
	for _, application := range principals {
		for _, binding := range application.Bound() {
			key, name, origin := binding.Name, strings.ToLower(binding.Value), application.origin("bindings", binding.Name)
			if users[key] > 1 {
				key = application.application + ":" + key
			}
			if slices.Contains(excluded, name) {
				m.report(refused, m.origins[constraints.Spaces],
					"space %s is excluded, which conflicts with the binding of %s's endpoint %q to it; change one of the two",
					name, application.application, binding.Name)
			}
			m.need(name, origin)
			m.info.EndpointBindings[key] = cmp.Or(m.network(name).ProviderID, binding.Value)
			m.explain("endpoint-bindings", cmp.Or(key, "(default)")+" → "+binding.Value, origin)
		}
	}
}

// network returns an empty one for a name that has no document.
func (m *machine) network(name string) *document.Network {
	return cmp.Or(m.set.Networks[strings.ToLower(name)], &document.Network{})
}

func (m *machine) addTopology() {
	included, excluded := m.constraints.SplitSpaces()
	if len(included) == 0 && len(m.spaces) == 1 && m.spaces[0].name == document.DefaultSpace {
		m.spaces = nil
	}
	for _, name := range included {
		m.need(name, m.origins[constraints.Spaces])
	}
	for _, name := range excluded {
		if m.set.Networks[name] == nil && name != document.DefaultSpace {
			m.report(notice, m.origins[constraints.Spaces], "space %s is excluded, but no Network has that name; check its spelling", name)
		}
	}
	if len(m.spaces) == 0 {
		return
	}
	m.info.SubnetZones, m.info.SpaceSubnets = map[string][]string{}, map[string][]string{}
	for _, space := range m.spaces {
		m.addSubnets(space)
	}
	m.info.SubnetsToZones = m.info.SubnetZones
}

func (m *machine) addSubnets(space space) {
	const failure = "cannot match subnets to zones: space "
	subnets := m.network(space.name).Subnets
	for i, subnet := range subnets {
		origin := Origin{Kind: document.KindNetwork, Name: space.name, Path: []string{"subnets", index(i)}}
		if subnet.ProviderID == "" || len(subnet.Zones) == 0 {
			m.explainUnused("subnet-zones", subnet.Name, origin, "it needs both a providerID and zones")
			continue
		}
		m.info.SubnetZones[subnet.ProviderID] = union(m.info.SubnetZones[subnet.ProviderID], subnet.Zones...)
		m.info.SpaceSubnets[space.name] = union(m.info.SpaceSubnets[space.name], subnet.ProviderID)
		m.explain("subnet-zones", subnet.ProviderID+" in "+strings.Join(subnet.Zones, ", "), origin)
	}
	switch ids := m.info.SpaceSubnets[space.name]; {
	case m.set.Networks[space.name] == nil && space.name != document.DefaultSpace:
		m.report(refused, space.origin, failure+"%s not found; add a Network of that name, or correct the name", space.name)
	case len(subnets) == 0:
		m.report(unready, space.origin, failure+"%s has no subnets; give some to the Network %s", space.name, space.name)
	case len(ids) == 0:
		m.report(unready, space.origin, failure+"%s has no subnet with both a providerID and zones; add them in the Network %s", space.name, space.name)
	default:
		m.explain("space-subnets", space.name+": "+strings.Join(ids, ", "), space.origin)
	}
}

// checkAttachments refuses an address on a space that is excluded.
func (m *machine) checkAttachments(attachments []document.Attachment) {
	_, excluded := m.constraints.SplitSpaces()
	for _, attachment := range attachments {
		if slices.Contains(excluded, strings.ToLower(attachment.Name)) {
			m.report(refused, m.origins[constraints.Spaces], "space %s is excluded, but the machine lists it under networks; change one of the two",
				attachment.Name)
		}
	}
}

func union(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
