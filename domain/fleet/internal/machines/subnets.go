package machines

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
)

// MostFreeCounted is where counting a subnet's free addresses stops.
const MostFreeCounted = 1 << 16

// SubnetUsage is who has which address of a subnet.
type SubnetUsage struct {
	Network string          `json:"network"`
	Subnet  document.Subnet `json:"subnet"`
	Leases  []ipam.Lease    `json:"leases"`
	// Free counts the addresses that can still be allocated, up to MostFreeCounted.
	Free int `json:"free"`
}

// RunsOut reports whether a subnet that allocates addresses has a tenth of them left, or less.
func (u SubnetUsage) RunsOut() bool {
	return len(u.Subnet.Ranges) > 0 && u.Free*10 <= u.Free+len(u.Leases)
}

// Subnets returns the usage of a network's subnets or, for no name, of all.
func (s *Service) Subnets(ctx context.Context, network string) ([]SubnetUsage, error) {
	key := document.KindNetwork.Key("", network)
	return permit.View(ctx, s.config.Store, "list subnets", key, func(tx state.Tx) ([]SubnetUsage, error) {
		if network != "" {
			if _, err := tx.Version(ctx, key, 0); err != nil {
				return nil, err
			}
		}
		networks, err := s.library.AllOf(ctx, tx, document.KindNetwork, "")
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
				permit.HideHolders(ctx, leases)
				free := ipam.Free(&subnet, leases, MostFreeCounted)
				usages = append(usages, SubnetUsage{Network: doc.Metadata.Name, Subnet: subnet, Leases: leases, Free: free})
			}
		}
		return usages, err
	})
}
