package store

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
)

const (
	// machinesAtOnce go into the two queries of MachinesWithBlobs.
	machinesAtOnce = 1000
	// listingLife is how long the answer of a source is kept once nothing asks for it.
	listingLife = 90 * 24 * time.Hour
)

func (t *tx) MachinesWithBlobs(ctx context.Context, environment string, names []string) ([]*state.Machine, blob.Batch, error) {
	var machines []*state.Machine
	blobs := blob.Batch{}
	for list := range slices.Chunk(names, machinesAtOnce) {
		bound := params{environment}
		named := ` WHERE environment = $1 AND name IN ` + listOf(&bound, list)
		found, err := all(ctx, t, machineColumns, selectMachines+named, bound...)
		if err != nil {
			return nil, nil, err
		}
		rows, err := all(ctx, t, blobColumns, `
			WITH named AS (SELECT host_hash, `+machineShared+` AS shared_hash FROM machines`+named+`)
			SELECT hash, content FROM blobs WHERE hash IN (SELECT host_hash FROM named UNION SELECT shared_hash FROM named)`, bound...)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range rows {
			blobs[r.hash] = r.content
		}
		machines = append(machines, found...)
	}
	return machines, blobs, nil
}

func (t *tx) MachineOfToken(ctx context.Context, hash string) (ipam.Holder, error) {
	return one(ctx, t, func(h *ipam.Holder) []any { return []any{&h.Environment, &h.Machine} },
		fault.New(fault.NotFound, "There is no such token."), `SELECT environment, machine FROM machine_tokens WHERE hash = $1`, hash)
}

func (t *tx) MachineTokenTime(ctx context.Context, machine ipam.Holder) (time.Time, error) {
	return one(ctx, t, func(at *time.Time) []any { return []any{millis{at}} }, nil,
		`SELECT created_at FROM machine_tokens WHERE environment = $1 AND machine = $2`, machine.Environment, machine.Machine)
}

func (t *tx) PutMachineToken(ctx context.Context, machine ipam.Holder, hash string, at time.Time) error {
	return t.exec(ctx, `
		INSERT INTO machine_tokens (environment, machine, hash, created_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (environment, machine) DO UPDATE SET hash = excluded.hash, created_at = excluded.created_at`,
		machine.Environment, machine.Machine, hash, millis{&at})
}

func (t *tx) DeleteMachineToken(ctx context.Context, machine ipam.Holder) error {
	return t.exec(ctx, `DELETE FROM machine_tokens WHERE environment = $1 AND machine = $2`, machine.Environment, machine.Machine)
}

func (t *tx) ImageListing(ctx context.Context, query string) (provisioning.Listing, error) {
	return one(ctx, t, fromJSON[provisioning.Listing], nil, `SELECT listing FROM image_listings WHERE query_hash = $1`, query)
}

func (t *tx) PutImageListing(ctx context.Context, query string, listing provisioning.Listing) error {
	if err := t.exec(ctx, `DELETE FROM image_listings WHERE checked_at < $1`, listing.Checked.Add(-listingLife).UnixMilli()); err != nil {
		return err
	}
	return t.exec(ctx, `
		INSERT INTO image_listings (query_hash, checked_at, listing) VALUES ($1, $2, $3)
		ON CONFLICT (query_hash) DO UPDATE SET checked_at = excluded.checked_at, listing = excluded.listing`, query, millis{&listing.Checked}, asJSON{listing})
}

func (t *tx) SpareDisks(ctx context.Context, set document.Key) ([]pool.DiskSet, error) {
	return all(ctx, t, fromJSON[pool.DiskSet],
		`SELECT details FROM spare_disks`+ofSet+` ORDER BY freed_at DESC, id`, set.Environment, set.Name)
}

func (t *tx) PutSpareDisks(ctx context.Context, set document.Key, disks pool.DiskSet, at time.Time) error {
	return t.exec(ctx, `
		INSERT INTO spare_disks (id, environment, node_set, freed_at, details) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET details = excluded.details`, disks.ID, set.Environment, set.Name, millis{&at}, asJSON{disks})
}

func (t *tx) DeleteSpareDisks(ctx context.Context, id string) error {
	return t.exec(ctx, `DELETE FROM spare_disks WHERE id = $1`, id)
}
