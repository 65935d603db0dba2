package ipam

import (
	"net/netip"
	"slices"

	"go4.org/netipx"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// pool walks the addresses of a subnet that may be allocated.
type pool struct {
	subnet   *document.Subnet
	excluded map[netip.Addr]bool
	ranges   []document.Range // what is left of them
}

func newPool(subnet *document.Subnet) *pool {
	p := &pool{subnet: subnet, excluded: map[netip.Addr]bool{}, ranges: slices.Clone(subnet.Ranges)}
	for _, address := range subnet.Exclude {
		p.excluded[address] = true
	}
	return p
}

func (p *pool) next() (netip.Addr, bool) {
	for len(p.ranges) > 0 {
		span := &p.ranges[0]
		address := span.Start
		if !p.subnet.CIDR.Contains(address) || span.End.Less(address) {
			p.ranges = p.ranges[1:]
			continue
		}
		if span.Start = address.Next(); p.allocatable(address) {
			return address, true
		}
	}
	return netip.Addr{}, false
}

func (p *pool) allocatable(address netip.Addr) bool {
	bytes := address.As16()
	endsInZero := bytes[15] == 0 && (address.Is4() || bytes[14] == 0)
	return !endsInZero && !Reserves(p.subnet, address) && !p.excluded[address]
}

// Reserves reports whether an address is a subnet's gateway, or its network or broadcast address.
func Reserves(subnet *document.Subnet, address netip.Addr) bool {
	block := subnet.CIDR
	// Point-to-point subnets have no network or broadcast address.
	edge := address.Is4() && block.Bits() < 31 && (address == block.Masked().Addr() || address == netipx.PrefixLastIP(block))
	return edge || address == subnet.Gateway
}

// Free returns how many addresses of a subnet can still be allocated, given
// the leases in it. It stops counting at limit.
func Free(subnet *document.Subnet, leases []Lease, limit int) int {
	taken := make(map[netip.Addr]bool, len(leases))
	for _, lease := range leases {
		taken[lease.Address] = true
	}
	free := 0
	for pool := newPool(subnet); free < limit; {
		address, found := pool.next()
		if !found {
			break
		}
		if !taken[address] {
			taken[address] = true // ranges may overlap
			free++
		}
	}
	return free
}

// CheckOverlaps refuses subnets that share addresses, within a network or across two.
func CheckOverlaps(networks []*document.Document, report *fault.Report) {
	type located struct {
		network *document.Document
		index   int
		*document.Subnet
	}
	var subnets []located
	for _, network := range networks {
		spec := network.Spec.(*document.Network)
		for i := range spec.Subnets {
			if spec.Subnets[i].CIDR.IsValid() {
				subnets = append(subnets, located{network, i, &spec.Subnets[i]})
			}
		}
	}
	slices.SortStableFunc(subnets, func(a, b located) int { return a.CIDR.Masked().Compare(b.CIDR.Masked()) })
	for i, widest := 1, 0; i < len(subnets); i++ {
		outer, inner := subnets[widest], subnets[i]
		if !outer.CIDR.Overlaps(inner.CIDR) {
			widest = i
			continue
		}
		report.Errorf(inner.network.At("spec", "subnets").Index(inner.index).Field("cidr"),
			"%s of network %s overlaps %s (subnet %s of network %s); give each subnet addresses of its own",
			inner.CIDR, inner.network.Metadata.Name, outer.CIDR, outer.Name, outer.network.Metadata.Name)
	}
}
