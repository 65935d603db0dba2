package vsphere

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/cloudinit"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// metadata is what cloud-init's VMware data source reads from guestinfo.metadata.
// The SSH keys travel here, so that user data of any kind passes unchanged.
type metadata struct {
	InstanceID      string `json:"instance-id"`
	HostName        string `json:"local-hostname"`
	PublicKeys      string `json:"public-keys-data,omitempty"`
	Network         []byte `json:"network,omitempty"`
	NetworkEncoding string `json:"network.encoding,omitempty"`
}

var encode = base64.StdEncoding.EncodeToString

// seed hands cloud-init its data, which names the cards by the MAC addresses that they now have.
func (m *machine) seed(ctx context.Context, spec pool.Spec) error {
	data := metadata{InstanceID: spec.ID, HostName: spec.Machine, PublicKeys: strings.Join(spec.Class.SSHPublicKeys, "\n")}
	if len(spec.Class.Cards) > 0 {
		interfaces, err := m.interfaces(spec)
		if err != nil {
			return err
		}
		data.Network, data.NetworkEncoding = cloudinit.NetworkConfig(interfaces), "base64"
	}
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	userData := encode([]byte(spec.Class.UserData))
	guestInfo := map[string]string{"guestinfo.metadata": encode(text), "guestinfo.metadata.encoding": "base64"}
	if userData != "" {
		guestInfo["guestinfo.userdata"], guestInfo["guestinfo.userdata.encoding"] = userData, "base64"
	}
	config := types.VirtualMachineConfigSpec{ExtraConfig: options(guestInfo)}
	if m.properties.Config.VAppConfig != nil { // with them, cloud-init before 25.1 reads its OVF source and not guestinfo
		config.VAppConfigRemoved = new(true)
	}
	return finish(ctx)(m.Reconfigure(ctx, config))
}

func (m *machine) interfaces(spec pool.Spec) ([]cloudinit.Interface, error) {
	devices, cards := m.cards(), spec.Class.Cards
	if len(devices) != len(cards) {
		return nil, fmt.Errorf("the VM has %d network cards instead of %d", len(devices), len(cards))
	}
	interfaces := make([]cloudinit.Interface, len(cards))
	for i, card := range cards {
		wanted := &interfaces[i]
		wanted.Device = devices[i].(types.BaseVirtualEthernetCard).GetVirtualEthernetCard().MacAddress
		if !card.CIDR.IsValid() {
			continue
		}
		lease := slices.IndexFunc(spec.Addresses, card.CIDR.Contains)
		if lease < 0 {
			return nil, fmt.Errorf("the machine has no lease in %s", card.CIDR)
		}
		wanted.Address, wanted.MTU, wanted.Nameservers = netip.PrefixFrom(spec.Addresses[lease], card.CIDR.Bits()), card.MTU, card.Nameservers
		if card.Domain != "" {
			wanted.Search = []string{card.Domain}
		}
		if card.DefaultRoute || i == impliedGateway(cards) {
			wanted.Routes = []cloudinit.Route{{To: netip.PrefixFrom(card.Gateway, 0).Masked(), Via: card.Gateway}}
		}
		for _, route := range card.Routes {
			wanted.Routes = append(wanted.Routes, cloudinit.Route{To: route.Destination, Via: route.Nexthop})
		}
	}
	return interfaces, nil
}

// impliedGateway returns the first card with a gateway if neither a card nor DHCP
// gives a default route, without which Ansible might never reach the VM. Otherwise it returns -1.
func impliedGateway(cards []machineclass.Card) int {
	if slices.ContainsFunc(cards, func(card machineclass.Card) bool { return card.DefaultRoute || !card.CIDR.IsValid() }) {
		return -1
	}
	return slices.IndexFunc(cards, func(card machineclass.Card) bool { return card.Gateway.IsValid() })
}
