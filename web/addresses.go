package web

import (
	"fmt"
	"math/big"
	"net/netip"
	"strings"

	"go4.org/netipx"

	"rollcall/domain/fleet"
)

const (
	mapColumns   = 32
	mapCells     = 256
	mapPitch     = 12
	subnetsDrawn = 16
	leasesListed = 25
	// widestDrawn is the host bits of the largest subnet that is drawn whole. Of a
	// larger one, the map would be all but empty, and shows only what is in use.
	widestDrawn = 12
)

// addressMap is a subnet in equal blocks, a cell each, as SVG paths.
type addressMap struct {
	first, last netip.Addr
	// each is how many addresses a cell stands for.
	each                   *big.Int
	rows                   int
	leased, free, unusable string
}

func asNumber(address netip.Addr) *big.Int { return new(big.Int).SetBytes(address.AsSlice()) }

func drawAddresses(usage fleet.SubnetUsage) addressMap {
	m := addressMap{each: big.NewInt(1)}
	m.first, m.last = spanOf(usage)
	lastOffset := new(big.Int).Sub(asNumber(m.last), asNumber(m.first))
	m.each.Add(m.each, new(big.Int).Div(lastOffset, big.NewInt(mapCells)))
	cellOf := func(address netip.Addr) int {
		offset := new(big.Int).Sub(asNumber(address), asNumber(m.first))
		return int(offset.Div(offset, m.each).Int64())
	}
	var leased, free, unusable strings.Builder
	cells := make([]*strings.Builder, cellOf(m.last)+1)
	for _, span := range usage.Subnet.Ranges {
		for i := cellOf(span.Start); i <= cellOf(span.End); i++ {
			cells[i] = &free
		}
	}
	if m.each.Cmp(big.NewInt(1)) == 0 {
		for _, address := range append([]netip.Addr{usage.Subnet.Gateway}, usage.Subnet.Exclude...) {
			if netipx.IPRangeFrom(m.first, m.last).Contains(address) {
				cells[cellOf(address)] = nil
			}
		}
	}
	for _, lease := range usage.Leases {
		cells[cellOf(lease.Address)] = &leased
	}
	for i, path := range cells {
		x, y := i%mapColumns*mapPitch, i/mapColumns*mapPitch
		if path == nil {
			fmt.Fprintf(&unusable, "M%d %dh0", x+6, y+6)
		} else {
			fmt.Fprintf(path, "M%d %dh8v8h-8z", x+2, y+2)
		}
	}
	m.rows, m.leased, m.free, m.unusable = (len(cells)+mapColumns-1)/mapColumns, leased.String(), free.String(), unusable.String()
	return m
}

func spanOf(usage fleet.SubnetUsage) (first, last netip.Addr) {
	var used netipx.IPSetBuilder
	for _, span := range usage.Subnet.Ranges {
		used.AddRange(netipx.IPRangeFrom(span.Start, span.End))
	}
	for _, lease := range usage.Leases {
		used.Add(lease.Address)
	}
	set, _ := used.IPSet() // the document's checks allow only valid ranges
	block, ranges := usage.Subnet.CIDR.Masked(), set.Ranges()
	if block.Addr().BitLen()-block.Bits() <= widestDrawn || len(ranges) == 0 {
		return block.Addr(), netipx.PrefixLastIP(block)
	}
	return ranges[0].From(), ranges[len(ranges)-1].To()
}

func (m addressMap) viewBox() string {
	return fmt.Sprintf("0 0 %d %d", mapColumns*mapPitch, m.rows*mapPitch)
}

func freeInWords(usage fleet.SubnetUsage) string {
	if usage.Free >= fleet.MostFreeCounted {
		return "over " + number(usage.Free-1) + " free"
	}
	return number(usage.Free) + " free"
}
