// Package state holds the fleet's records, and the interfaces through which they are stored, one for each topic.
// It decides nothing and does no I/O. Package store implements it.
package state

import (
	"context"
	"time"

	"rollcall/domain/audit"
	"rollcall/domain/blob"
	"rollcall/domain/document"
)

// Store runs transactions.
type Store interface {
	// View reads one consistent state, and holds up no writer.
	View(ctx context.Context, read func(Tx) error) error
	// Update saves all that write does, or nothing. Updates run one at a time.
	Update(ctx context.Context, write func(Tx) error) error
	// Stage stores blobs in short writes, ahead of the update that points to them.
	Stage(ctx context.Context, blobs blob.Batch) error
	// Sweep deletes the blobs that nothing points to. If there are any, it starts a new generation of Everything.
	Sweep(ctx context.Context) error
}

// ClaimExtender is a Store that may have a way round a long write.
type ClaimExtender interface {
	// ExtendClaim makes a claim that is still held last longer, without waiting for an Update to end.
	// It reports false if the claim is lost, or if the database has no way round the one that writes.
	ExtendClaim(ctx context.Context, set document.Key, version int, claim Claim) (bool, error)
}

// Tx is the stored state within one transaction. Asking for one thing that is
// absent gives a NotFound fault.
type Tx interface {
	audit.Log
	blob.Source
	// PutBlobs is for the few that only a transaction can know. Stage the others.
	PutBlobs(ctx context.Context, blobs blob.Batch) error
	GenerationTx
	DocumentTx
	NodeSetTx
	MachineTx
	LeaseTx
	RolloutTx
	EffectTx
	RetentionTx
	HistoryTx
	LogTx
	MaskingTx
	CommitTx
	RepositoryTx
	FactTx
	FeedTx
	AddressKeyTx
	GuardTx
	PeopleTx
	ProvisioningTx
	PoolTx
	ScheduleTx
	TriggerTx
	TagTx
	WebhookTx
}

// Scheduler is a Store that can have work done for all servers by one of them.
type Scheduler interface {
	// Every has it done soon, and then at intervals. A round that fails is tried again a few times.
	Every(interval time.Duration, name string, do func(context.Context) error)
}
