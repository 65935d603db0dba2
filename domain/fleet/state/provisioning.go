package state

import (
	"context"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
)

// ProvisioningTx stores machines' tokens, the answers of image sources, and spare disks.
type ProvisioningTx interface {
	MachineTokenTx
	ListingTx
	SpareDiskTx
	// MachinesWithBlobs is MachinesNamed with the blobs of their desired snapshots, in two queries a thousand.
	MachinesWithBlobs(ctx context.Context, environment string, names []string) ([]*Machine, blob.Batch, error)
}

// SpareDiskTx stores the data disks that no VM has.
type SpareDiskTx interface {
	// SpareDisks returns those that were freed last first.
	SpareDisks(ctx context.Context, set document.Key) ([]pool.DiskSet, error)
	PutSpareDisks(ctx context.Context, set document.Key, disks pool.DiskSet, at time.Time) error
	DeleteSpareDisks(ctx context.Context, id string) error
}

// ListingTx stores the answers of image sources.
type ListingTx interface {
	// ImageListing is zero for a source that has never been read.
	ImageListing(ctx context.Context, query string) (provisioning.Listing, error)
	PutImageListing(ctx context.Context, query string, listing provisioning.Listing) error
}

// MachineTokenTx stores the hashes of machines' tokens.
type MachineTokenTx interface {
	MachineOfToken(ctx context.Context, hash string) (ipam.Holder, error)
	// MachineTokenTime is zero for a machine without a token.
	MachineTokenTime(ctx context.Context, machine ipam.Holder) (time.Time, error)
	PutMachineToken(ctx context.Context, machine ipam.Holder, hash string, at time.Time) error
	DeleteMachineToken(ctx context.Context, machine ipam.Holder) error
}
