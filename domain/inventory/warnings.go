package inventory

import (
	"cmp"
	"net/netip"
	"regexp"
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

// warnOfOddAddress only warns, since SSH's configuration or another connection plugin may give any text a meaning.
func (c *compiler) warnOfOddAddress(m *machine) {
	address, field := m.node.Address, []string{"address"}
	switch inline, isInline := m.node.Vars.Get(HostVariable); {
	case isInline:
		address, field = inline.Text(), []string{"vars", HostVariable}
	case address != "":
	case m.node.HostName != "":
		address, field = m.node.HostName, []string{"hostName"}
	case m.managementPort() == nil && len(m.node.Discovered) == 0:
		address, field = m.Name, nil
	}
	if oddity := oddityOf(address); oddity != "" {
		c.report.Warnf(m.at.Field(field...), "%s is reached at %.80q, which %s", m.Name, address, oddity)
	}
}

var (
	dottedNumbers = regexp.MustCompile(`^\d+(\.\d*)+$`)
	hostWord      = regexp.MustCompile(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*\.?$`)
)

// oddityOf says why a text is no host name or IP address, and what to do. It is empty for one that is, and for a template.
func oddityOf(address string) string {
	if address == "" || hostWord.MatchString(address) && !dottedNumbers.MatchString(address) || value.Literal(address).Kind() == value.KindUnsafe {
		return ""
	}
	ip, err := netip.ParseAddr(address)
	switch {
	case err == nil && (ip.IsUnspecified() || ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255})):
		return "is no single machine's address; give the machine's own"
	case err == nil:
		return ""
	case dottedNumbers.MatchString(address):
		return "is not an IP address; write four numbers from 0 to 255, without zeros in front"
	case strings.Contains(address, "/"):
		return "is a URL or a block of addresses; write only the host's name or address"
	case strings.Contains(address, "@"):
		return "has a user in it; write only the host, and put the user in ssh.user"
	}
	return "is neither a host name nor an IP address; write one such as web-1.example.test or 192.0.2.10"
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
