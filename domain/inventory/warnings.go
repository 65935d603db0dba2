package inventory

import (
	"cmp"
	"net/netip"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

func (c *compiler) warnOfReplacedValues(vars value.Map, generated []Layer, owner source.Place) {
	for _, layer := range generated {
		for _, member := range layer.Vars {
			if written, found := vars.Get(member.Name); found && !written.Equal(member.Value) {
				c.report.Warnf(owner.Field("vars", member.Name), "this value has no effect: %s generates %s", layer.Source, member.Value)
			}
		}
	}
}

// warnOfCutOff catches a host whose playbooks would move it off the address that they reach it on.
func (c *compiler) warnOfCutOff(m *machine) {
	port := m.managementPort()
	if port == nil {
		return
	}
	written := cmp.Or(m.node.Address, m.node.HostName)
	if inline, found := m.node.Vars.Get(HostVariable); found {
		written = inline.Text()
	}
	if reached, err := netip.ParseAddr(written); err == nil && reached != port.Granted {
		c.report.Warnf(m.at, "%s is reached on %s, but its address on the management network %s is %s; "+
			"a playbook that configures that address cuts it off, so fix the address if the two should be one", m.Name, reached, port.Network, port.Granted)
	}
}

// warnOfUnusedManagement finds a management network that is named, but that machines with networks are not on.
func (c *compiler) warnOfUnusedManagement(spec *document.NodeSet, at source.Place) {
	template := &spec.Template
	check := func(settings *document.Settings, at source.Place) {
		name, attachments := cmp.Or(settings.ManagementNetwork, template.ManagementNetwork), settings.Networks
		if len(attachments) == 0 {
			attachments = template.Networks
		}
		var attached []string
		for _, attachment := range attachments {
			if strings.EqualFold(attachment.Name, name) {
				return
			}
			attached = append(attached, attachment.Name)
		}
		if name != "" && len(attached) > 0 {
			c.report.Warnf(at, "the management network %.80q is not among the networks here, so it gives no address; %s", name, fault.Suggest(name, attached))
		}
	}
	check(template, at.Field("template").Field("managementNetwork"))
	for i := range spec.Nodes {
		if node := &spec.Nodes[i]; node.Value.ManagementNetwork != "" || len(node.Value.Networks) > 0 {
			check(&node.Value.Settings, at.Field("nodes").Field(node.Name))
		}
	}
}

func (c *compiler) warnOfNewLeases(m *machine) {
	for _, port := range m.ports {
		if m.node.Adopted && port.Picked {
			c.report.Warnf(m.at, "%s is given the new address %s on network %s; if it has another now, import its IPSet too, or it will be renumbered",
				m.Name, port.Granted, port.Network)
		}
	}
}
