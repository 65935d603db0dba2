// Package ipam decides which machine has which address. It keeps only the
// addresses that are taken, so its cost does not depend on the size of a subnet.
//
// No two subnets overlap (see CheckOverlaps), so an address identifies its lease.
package ipam

import (
	"maps"
	"net/netip"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Holder is a machine. Its node set is no part of it, so leases follow a move.
type Holder struct {
	Environment string `json:"environment"`
	Machine     string `json:"machine"`
}

// Lease is an address that belongs to a machine.
type Lease struct {
	Address netip.Addr `json:"address"`
	Holder
	// Superseded marks an address that the documents no longer give the machine.
	// The host has it until its next rollout, so it is not allocated again yet.
	Superseded bool `json:"superseded"`
}

// Request asks for an address in a subnet.
type Request struct {
	Holder
	Network string
	Subnet  *document.Subnet
	// Fixed is the address wanted. If it is zero, any will do.
	Fixed netip.Addr
	// Live says that the host has Fixed already, which overrules an exclusion.
	Live bool
	At   fault.Locator

	// Granted is set by Allocate, and stays zero after an error.
	Granted netip.Addr
	// Picked is set by Allocate if it chose Granted just now.
	Picked bool
}

// Allocate serves requests in order, after those for fixed addresses and those
// that a stored lease answers. It returns the leases that are new or changed.
// stored must hold every lease in the requested subnets and of the holders, who
// are all machines whose needs the requests state in full.
func Allocate(stored []Lease, holders []Holder, requests []*Request, report *fault.Report) []Lease {
	a := allocator{
		report: report,
		leases: make(map[netip.Addr]Lease, len(stored)+len(requests)),
		owned:  map[Holder][]Lease{},
		pools:  map[*document.Subnet]*pool{},
	}
	for _, lease := range stored {
		a.leases[lease.Address] = lease
		a.owned[lease.Holder] = append(a.owned[lease.Holder], lease)
	}
	for _, holder := range holders {
		for _, lease := range a.owned[holder] {
			lease.Superseded = true // until a request renews it
			a.leases[lease.Address] = lease
		}
	}
	for _, serve := range []func(*Request){a.renew, a.fix, a.pick} {
		for _, request := range requests {
			if !request.Granted.IsValid() {
				serve(request)
			}
		}
	}
	return a.changesSince(stored)
}

type allocator struct {
	report *fault.Report
	leases map[netip.Addr]Lease
	owned  map[Holder][]Lease // as stored
	pools  map[*document.Subnet]*pool
}

func (a *allocator) poolOf(subnet *document.Subnet) *pool {
	if a.pools[subnet] == nil {
		a.pools[subnet] = newPool(subnet)
	}
	return a.pools[subnet]
}

func (a *allocator) grant(request *Request, address netip.Addr) {
	request.Granted = address
	a.leases[address] = Lease{Address: address, Holder: request.Holder}
	subnet := request.Subnet
	isNextHop := func(route document.Route) bool { return route.Nexthop == address }
	switch {
	case address == subnet.Gateway:
		a.report.Warnf(request.At, "%s takes %s, the gateway of subnet %s of network %s; choose another address, unless it is that router",
			request.Machine, address, subnet.Name, request.Network)
	case !request.Fixed.IsValid() && slices.ContainsFunc(subnet.Routes, isNextHop):
		a.report.Warnf(request.At, "%s leases %s, the next hop of a route of network %s; exclude that address, or fix it if the machine is that router",
			request.Machine, address, request.Network)
	}
}

func (a *allocator) renew(request *Request) {
	var best Lease
	for _, lease := range a.owned[request.Holder] {
		fits := request.Subnet.CIDR.Contains(lease.Address) &&
			(lease.Address == request.Fixed || !request.Fixed.IsValid() && !Reserves(request.Subnet, lease.Address)) &&
			(request.Live || !a.poolOf(request.Subnet).excluded[lease.Address])
		if fits && (!best.Address.IsValid() || best.Superseded) {
			best = lease
		}
	}
	if best.Address.IsValid() {
		a.grant(request, best.Address)
	}
}

func (a *allocator) fix(request *Request) {
	if !request.Fixed.IsValid() {
		return
	}
	subnet := request.Subnet
	switch lease, held := a.leases[request.Fixed]; {
	case !subnet.CIDR.Contains(request.Fixed):
		a.report.Errorf(request.At, "%s asks for %s, which is outside subnet %s of network %s; use an address in %s",
			request.Machine, request.Fixed, subnet.Name, request.Network, subnet.CIDR)
	case !request.Live && a.poolOf(subnet).excluded[request.Fixed]:
		a.report.Errorf(request.At, "%s asks for %s, which subnet %s of network %s excludes; choose another address",
			request.Machine, request.Fixed, subnet.Name, request.Network)
	case held && !lease.Superseded:
		a.report.Errorf(request.At, "%s asks for %s, which %s holds in environment %s; choose another address, or retire that machine first",
			request.Machine, request.Fixed, lease.Machine, lease.Environment)
	default:
		if held {
			a.report.Warnf(request.At, "%s takes %s, which %s has until it is next rolled out", request.Machine, request.Fixed, lease.Machine)
		}
		a.grant(request, request.Fixed)
	}
}

func (a *allocator) pick(request *Request) {
	if request.Fixed.IsValid() {
		return
	}
	for pool := a.poolOf(request.Subnet); ; {
		address, found := pool.next()
		if !found {
			a.report.Errorf(request.At, "subnet %s of network %s has no free address for %s; add to its ranges, or retire machines that are gone",
				request.Subnet.Name, request.Network, request.Machine)
			return
		}
		if _, held := a.leases[address]; !held {
			a.grant(request, address)
			request.Picked = true
			a.warnOfRenumbering(request)
			return
		}
	}
}

func (a *allocator) warnOfRenumbering(request *Request) {
	for _, lease := range a.owned[request.Holder] {
		if !lease.Superseded && a.leases[lease.Address].Superseded {
			a.report.Warnf(request.At, "%s gives up %s, and gets %s on network %s", request.Machine, lease.Address, request.Granted, request.Network)
		}
	}
}

func (a *allocator) changesSince(stored []Lease) []Lease {
	for _, lease := range stored {
		if a.leases[lease.Address] == lease {
			delete(a.leases, lease.Address)
		}
	}
	return slices.SortedFunc(maps.Values(a.leases), func(a, b Lease) int { return a.Address.Compare(b.Address) })
}
