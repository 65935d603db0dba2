package vsphere

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/cloudinit"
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
		interfaces, err := spec.Interfaces(m.macs())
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

func (m *machine) macs() (macs []string) {
	for _, card := range m.cards() {
		macs = append(macs, card.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard().MacAddress)
	}
	return macs
}
