package state

import (
	"context"
	"net/netip"

	"rollcall/domain/ipam"
)

// LeaseTx stores leases.
type LeaseTx interface {
	// LeasesIn returns the leases in a block, by address.
	LeasesIn(ctx context.Context, block netip.Prefix) ([]ipam.Lease, error)
	LeasesOf(ctx context.Context, holders []ipam.Holder) ([]ipam.Lease, error)
	LeasesAt(ctx context.Context, addresses []netip.Addr) ([]ipam.Lease, error)
	PutLeases(ctx context.Context, leases []ipam.Lease) error
	// DeleteSuperseded frees the addresses that machines no longer have, and returns how many.
	DeleteSuperseded(ctx context.Context, holders []ipam.Holder) (int, error)
}
