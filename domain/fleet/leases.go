package fleet

import (
	"context"
	"net/netip"

	"rollcall/domain/document"
	"rollcall/domain/ipam"
)

// MostFreeCounted is where counting a subnet's free addresses stops.
const MostFreeCounted = 1 << 16

// LeaseTx stores leases.
type LeaseTx interface {
	// LeasesIn returns the leases in a block, by address.
	LeasesIn(ctx context.Context, block netip.Prefix) ([]ipam.Lease, error)
	LeasesOf(ctx context.Context, holders []ipam.Holder) ([]ipam.Lease, error)
	PutLeases(ctx context.Context, leases []ipam.Lease) error
	// DeleteSuperseded frees the addresses that machines no longer have, and returns how many.
	DeleteSuperseded(ctx context.Context, holders []ipam.Holder) (int, error)
}

// SubnetUsage is who has which address of a subnet.
type SubnetUsage struct {
	Network string          `json:"network"`
	Subnet  document.Subnet `json:"subnet"`
	Leases  []ipam.Lease    `json:"leases"`
	// Free counts the addresses that can still be allocated, up to MostFreeCounted.
	Free int `json:"free"`
}

// Subnets returns the usage of a network's subnets or, for no name, of all.
func (s *Service) Subnets(ctx context.Context, network string) ([]SubnetUsage, error) {
	key := document.KindNetwork.Key("", network)
	return view(ctx, s, key, func(tx Tx) ([]SubnetUsage, error) {
		if network != "" {
			if _, err := tx.Version(ctx, key, 0); err != nil {
				return nil, err
			}
		}
		networks, err := s.allOf(ctx, tx, document.KindNetwork, "")
		usages := []SubnetUsage{}
		for _, doc := range networks.Sorted(document.KindNetwork) {
			if network != "" && doc.Key() != key {
				continue
			}
			for _, subnet := range doc.Spec.(*document.Network).Subnets {
				leases, err := tx.LeasesIn(ctx, subnet.CIDR)
				if err != nil {
					return nil, err
				}
				hideHolders(ctx, leases)
				usages = append(usages, SubnetUsage{Network: doc.Metadata.Name, Subnet: subnet, Leases: leases, Free: ipam.Free(&subnet, leases, MostFreeCounted)})
			}
		}
		return usages, err
	})
}
