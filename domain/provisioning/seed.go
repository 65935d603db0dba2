package provisioning

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/cloudinit"
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

type writtenSettings struct {
	value.Map
	origin Origin
}

// settings returns the cloudInit layers, lowest precedence first. The pool's user data is not among them.
func (m *machine) settings() []writtenSettings {
	written := []writtenSettings{{m.cloud.Defaults.CloudInit, m.cloudOrigin("defaults", "cloudInit")}}
	for _, layer := range m.layers {
		written = append(written, writtenSettings{layer.CloudInit, layer.origin.field("cloudInit")})
	}
	return slices.DeleteFunc(written, func(layer writtenSettings) bool { return len(layer.Map) == 0 })
}

func (m *machine) addUserData() {
	written := m.settings()
	if pool := m.set.Pool; pool != nil {
		origin := m.set.origin("pool", "userData")
		own, err := cloudinit.Read(pool.UserData)
		if err != nil && len(written) > 0 {
			m.report(refused, origin, "%s cannot be added to this user data, because %v; rewrite it as #cloud-config", written[0].origin, err)
		}
		written = append(written, writtenSettings{own, origin})
	}
	for _, layer := range written {
		m.info.CloudInitUserData = cloudinit.Merge(m.info.CloudInitUserData, layer.Map)
	}
	decided := map[string]bool{}
	for _, layer := range slices.Backward(written) {
		for _, setting := range layer.Map {
			if text := setting.Name + ": " + setting.Value.String(); decided[setting.Name] {
				m.explainUnused("cloudinit-userdata", text, layer.origin, "a higher layer sets it too")
			} else {
				m.explain("cloudinit-userdata", text, layer.origin)
			}
			decided[setting.Name] = !cloudinit.Appends(setting.Name)
		}
	}
}

// Seed returns the files of a host's NoCloud seed, by name.
func (s *Set) Seed(host *inventory.Host) map[string][]byte {
	m := s.machine(host, Controller{})
	m.addUserData()
	hostName := cmp.Or(host.HostName, host.Name)
	own := value.Map{{Name: "hostname", Value: value.String(hostName)}}
	if short, _, _ := strings.Cut(hostName, "."); document.IsFQDN(hostName) {
		own = value.Map{{Name: "hostname", Value: value.String(short)}, {Name: "fqdn", Value: value.String(hostName)}}
	}
	if s.Pool != nil {
		own.Add("ssh_authorized_keys", value.Strings(s.Pool.SSHPublicKeys))
	}
	seed := map[string][]byte{
		"meta-data":      cloudinit.MetaData(document.TagPrefix+s.Environment+"-"+strings.ReplaceAll(host.Name, "/", "_"), hostName),
		"user-data":      cloudinit.UserData(cloudinit.Merge(own, m.info.CloudInitUserData)),
		"network-config": cloudinit.NetworkConfig(m.interfaces()),
		"vendor-data":    {}, // cloud-init asks again and again for one that is missing
	}
	if s.Pool != nil {
		if _, err := cloudinit.Read(s.Pool.UserData); err != nil {
			seed["user-data"] = []byte(s.Pool.UserData)
		}
	}
	return seed
}

// interfaces has none for a machine without a lease, which leaves it to DHCP.
func (m *machine) interfaces() []cloudinit.Interface {
	const anyCard = "e*"
	var interfaces []cloudinit.Interface
	for i, address := range m.host.Addresses {
		network := m.network(address.Network)
		found := slices.IndexFunc(network.Subnets, func(subnet document.Subnet) bool { return subnet.CIDR.Contains(address.IP) })
		if found < 0 {
			continue
		}
		fallback := "eth" + strconv.Itoa(i)
		if len(m.host.Addresses) == 1 {
			fallback = anyCard
		}
		interfaces = append(interfaces, interfaceOn(cmp.Or(m.device(address.Network), fallback), address, network, &network.Subnets[found]))
	}
	return interfaces
}

func (m *machine) device(network string) string {
	for _, layer := range slices.Backward(m.layers) {
		for _, device := range layer.Interfaces {
			if strings.EqualFold(device.Name, network) {
				return device.Value
			}
		}
	}
	return ""
}

func interfaceOn(device string, address inventory.Address, network *document.Network, subnet *document.Subnet) cloudinit.Interface {
	wanted := cloudinit.Interface{Device: device, Address: netip.PrefixFrom(address.IP, subnet.CIDR.Bits()), MTU: network.MTU, Nameservers: network.Nameservers}
	if domain := network.DomainOf(subnet); domain != "" {
		wanted.Search = []string{domain}
	}
	if address.DefaultRoute {
		wanted.Routes = append(wanted.Routes, cloudinit.Route{To: netip.PrefixFrom(address.IP, 0).Masked(), Via: subnet.Gateway})
	}
	for _, route := range subnet.Routes {
		wanted.Routes = append(wanted.Routes, cloudinit.Route{To: route.Destination.Masked(), Via: route.Nexthop})
	}
	return wanted
}

// Profile is an LXD profile, as YAML that "lxc profile edit" takes.
type Profile struct {
	Name string `json:"name"`
	YAML string `json:"yaml"`
}

// Profiles returns the LXD profiles of a host's applications.
func (s *Set) Profiles(host *inventory.Host) []Profile {
	m := s.machine(host, Controller{})
	profiles := []Profile{}
	for _, application := range m.profiled() {
		profile, name := application.LXDProfile, m.profileName(application)
		var devices value.Map
		for _, device := range profile.Devices {
			devices.Add(device.Name, texts(device.Value))
		}
		profiles = append(profiles, Profile{Name: name, YAML: string(value.Mapping(value.Map{
			{Name: "name", Value: value.String(name)},
			{Name: "description", Value: value.String(cmp.Or(profile.Description, "For "+application.application))},
			{Name: "config", Value: texts(profile.Config)},
			{Name: "devices", Value: value.Mapping(devices)},
		}).AppendYAML(nil))})
	}
	return profiles
}

func texts(entries source.Ordered[string]) value.Value {
	var members value.Map
	for _, entry := range entries {
		members.Add(entry.Name, value.String(entry.Value))
	}
	return value.Mapping(members)
}

func (m *machine) profiled() []unit {
	return slices.DeleteFunc(m.applications(), func(u unit) bool { return len(u.LXDProfile.Config)+len(u.LXDProfile.Devices) == 0 })
}

// profileName doubles the model's hyphens, so that a-b with c differs from a with b-c.
func (m *machine) profileName(application unit) string {
	return fmt.Sprintf("%s%s-%s-%d", document.TagPrefix, strings.ReplaceAll(m.model(), "-", "--"), application.application, application.Revision)
}

func (m *machine) addProfiles() {
	for _, application := range m.profiled() {
		m.info.CharmLXDProfiles = append(m.info.CharmLXDProfiles, m.profileName(application))
		m.explain("charm-lxd-profiles", m.profileName(application), application.origin("lxdProfile"))
	}
}
