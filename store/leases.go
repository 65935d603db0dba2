package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net/netip"

	"go4.org/netipx"

	"rollcall/domain/ipam"
)

const selectLeases = `SELECT address, environment, machine, superseded FROM leases`

// sortable stores an address so that those of a block are next to each other.
type sortable struct{ address *netip.Addr }

func (s sortable) Value() (driver.Value, error) {
	return append([]byte{byte(s.address.BitLen())}, s.address.AsSlice()...), nil
}

func (s sortable) Scan(column any) error {
	var stored sql.Null[[]byte]
	if err := stored.Scan(column); err != nil {
		return err
	}
	return s.address.UnmarshalBinary(stored.V[1:])
}

func leaseColumns(l *ipam.Lease) []any {
	return []any{sortable{&l.Address}, &l.Environment, &l.Machine, &l.Superseded}
}

func (t *tx) LeasesIn(ctx context.Context, block netip.Prefix) ([]ipam.Lease, error) {
	span := netipx.RangeOfPrefix(block)
	return all(ctx, t, leaseColumns, selectLeases+` WHERE address BETWEEN $1 AND $2 ORDER BY address`, sortable{new(span.From())}, sortable{new(span.To())})
}

func (t *tx) LeasesOf(ctx context.Context, holders []ipam.Holder) ([]ipam.Lease, error) {
	return leasesOfHolders(ctx, t, selectLeases+` WHERE environment = $1 AND machine IN`, holders)
}

func (t *tx) LeasesAt(ctx context.Context, addresses []netip.Addr) ([]ipam.Lease, error) {
	keys := make([]sortable, len(addresses))
	for i := range addresses {
		keys[i] = sortable{&addresses[i]}
	}
	return allIn(ctx, t, leaseColumns, selectLeases+` WHERE address IN`, keys)
}

func leasesOfHolders(ctx context.Context, t *tx, query string, holders []ipam.Holder) ([]ipam.Lease, error) {
	names := map[string][]string{}
	for _, holder := range holders {
		names[holder.Environment] = append(names[holder.Environment], holder.Machine)
	}
	var leases []ipam.Lease
	for environment, machines := range names {
		found, err := allIn(ctx, t, leaseColumns, query, machines, environment)
		if err != nil {
			return nil, err
		}
		leases = append(leases, found...)
	}
	return leases, nil
}

func (t *tx) PutLeases(ctx context.Context, leases []ipam.Lease) error {
	return together(ctx, t, `
		INSERT INTO leases (address, environment, machine, superseded) VALUES ($1, $2, $3, $4)
		ON CONFLICT (address) DO UPDATE SET environment = excluded.environment, machine = excluded.machine, superseded = excluded.superseded`, leases,
		func(l ipam.Lease) string { return l.Address.String() },
		func(l ipam.Lease) []any { return []any{sortable{&l.Address}, l.Environment, l.Machine, l.Superseded} })
}

func (t *tx) DeleteSuperseded(ctx context.Context, holders []ipam.Holder) (int, error) {
	leases, err := leasesOfHolders(ctx, t, selectLeases+` WHERE superseded AND environment = $1 AND machine IN`, holders)
	if err != nil {
		return 0, err
	}
	return len(leases), each(ctx, t, `DELETE FROM leases WHERE address = $1`, leases, func(l ipam.Lease) []any { return []any{sortable{&l.Address}} })
}
