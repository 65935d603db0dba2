package pool

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/cloudinit"
	"rollcall/domain/machineclass"
)

// Interfaces returns how cloud-init is to set up the class's cards, which have these MAC addresses.
func (s Spec) Interfaces(macs []string) ([]cloudinit.Interface, error) {
	cards := s.Class.Cards
	if len(macs) != len(cards) {
		return nil, fmt.Errorf("the VM has %s instead of %d", english.Plural(len(macs), "network card", ""), len(cards))
	}
	interfaces := make([]cloudinit.Interface, len(cards))
	for i, card := range cards {
		wanted := &interfaces[i]
		wanted.Device = macs[i]
		if !card.CIDR.IsValid() {
			continue
		}
		lease := slices.IndexFunc(s.Addresses, card.CIDR.Contains)
		if lease < 0 {
			return nil, fmt.Errorf("the machine has no lease in %s", card.CIDR)
		}
		wanted.Address, wanted.MTU, wanted.Nameservers = netip.PrefixFrom(s.Addresses[lease], card.CIDR.Bits()), card.MTU, card.Nameservers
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
