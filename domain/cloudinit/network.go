// Package cloudinit writes the three files from which cloud-init sets up a new
// machine: meta-data, user-data and network-config.
package cloudinit

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/value"
)

// Interface is a machine's place on one network. It is stored as JSON, so its tags are a format.
type Interface struct {
	// Device is a name (eno1), a pattern (en*), a MAC address, or a VLAN on a name (eno1.20).
	Device string `json:"device"`
	// Address is left zero for DHCP.
	Address     netip.Prefix `json:"address,omitzero"`
	MTU         int          `json:"mtu,omitempty"`
	Routes      []Route      `json:"routes,omitempty"`
	Nameservers []netip.Addr `json:"nameservers,omitempty"`
	Search      []string     `json:"search,omitempty"`
}

// Route is a static route. The default route leads to 0.0.0.0/0 or ::/0.
type Route struct {
	To  netip.Prefix `json:"to"`
	Via netip.Addr   `json:"via"`
}

// MetaData returns the meta-data file. cloud-init sets a machine up again when its instance id changes.
func MetaData(instanceID, hostName string) []byte {
	return value.Mapping(value.Map{
		{Name: "instance-id", Value: value.String(instanceID)},
		{Name: "local-hostname", Value: value.String(hostName)},
	}).AppendYAML(nil)
}

// NetworkConfig returns the network-config file, in version 2. Interfaces with
// the same device share it. Without any the file is empty, and cloud-init finds a card and uses DHCP.
func NetworkConfig(interfaces []Interface) []byte {
	if len(interfaces) == 0 {
		return []byte{}
	}
	var devices []string
	byDevice := map[string][]Interface{}
	for _, wanted := range interfaces {
		if byDevice[wanted.Device] == nil {
			devices = append(devices, wanted.Device)
		}
		byDevice[wanted.Device] = append(byDevice[wanted.Device], wanted)
	}
	var ethernets, vlans value.Map
	for _, device := range devices {
		settings := settingsOf(byDevice[device])
		link, tag, _ := strings.Cut(device, ".")
		id, err := strconv.Atoi(tag)
		if match := matchOf(device); match != nil {
			ethernets.Add(freeName(ethernets, devices), value.Mapping(append(value.Map{{Name: "match", Value: value.Mapping(match)}}, settings...)))
			continue
		} else if err != nil {
			ethernets.Set(device, value.Mapping(settings))
			continue
		}
		if _, declared := ethernets.Get(link); !declared {
			ethernets.Add(link, value.Mapping(nil))
		}
		vlans.Add(device, value.Mapping(append(value.Map{{Name: "id", Value: value.Int(id)}, {Name: "link", Value: value.String(link)}}, settings...)))
	}
	config := value.Map{{Name: "version", Value: value.Int(2)}, {Name: "ethernets", Value: value.Mapping(ethernets)}}
	if vlans != nil {
		config.Add("vlans", value.Mapping(vlans))
	}
	var file []byte
	if slices.ContainsFunc(devices, isPattern) {
		file = []byte(patternNote)
	}
	return value.Mapping(config).AppendYAML(file)
}

const patternNote = `# Only netplan finds a card by a pattern. Without it, the entry's own name (eth0) is taken for the card's.
# If the card has another, give its name or MAC address in the machine's interfaces.
`

func isPattern(device string) bool { return strings.Contains(device, "*") }

// freeName returns the first of eth0, eth1… that no entry or device has. All renderers but
// netplan take an entry's name for the card's, unless they find its MAC address.
func freeName(entries value.Map, devices []string) string {
	for i := 0; ; i++ {
		name := "eth" + strconv.Itoa(i)
		_, taken := entries.Get(name)
		named := slices.ContainsFunc(devices, func(device string) bool { return strings.HasPrefix(device+".", name+".") })
		if !taken && !named {
			return name
		}
	}
}

// matchOf returns how to find a device that is not given by its name, or nil.
func matchOf(device string) value.Map {
	if mac, err := net.ParseMAC(device); err == nil {
		return value.Map{{Name: "macaddress", Value: value.String(mac.String())}}
	}
	if isPattern(device) {
		return value.Map{{Name: "name", Value: value.String(device)}}
	}
	return nil
}

func settingsOf(interfaces []Interface) value.Map {
	var settings, dns value.Map
	for _, wanted := range interfaces {
		if wanted.Address.IsValid() {
			appendTo(&settings, "addresses", value.String(wanted.Address.String()))
		} else {
			settings.Set("dhcp4", value.Bool(true))
		}
		if wanted.MTU != 0 {
			settings.Set("mtu", value.Int(wanted.MTU))
		}
		for _, route := range wanted.Routes {
			appendTo(&settings, "routes", value.Mapping(value.Map{
				{Name: "to", Value: value.String(route.To.String())}, {Name: "via", Value: value.String(route.Via.String())},
			}))
		}
		for _, server := range wanted.Nameservers {
			appendTo(&dns, "addresses", value.String(server.String()))
		}
		for _, domain := range wanted.Search {
			appendTo(&dns, "search", value.String(domain))
		}
	}
	if dns != nil {
		settings.Add("nameservers", value.Mapping(dns))
	}
	return settings
}

// appendTo adds items to the list under a name.
func appendTo(mapping *value.Map, name string, more ...value.Value) {
	list, _ := mapping.Get(name)
	mapping.Set(name, value.List(append(items(list), more...)...))
}

func items(list value.Value) []value.Value {
	values := make([]value.Value, len(list.Members()))
	for i, member := range list.Members() {
		values[i] = member.Value
	}
	return values
}
