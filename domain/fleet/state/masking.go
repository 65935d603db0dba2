package state

import (
	"context"

	"rollcall/domain/document"
)

// MaskingTx stores what masking needs.
type MaskingTx interface {
	// ShippedSecrets returns the newest version of each Secret that a node set's stored rollouts have.
	ShippedSecrets(ctx context.Context, set document.Key) (map[string]int, error)
	// PastSecrets returns nil if nothing was put.
	PastSecrets(ctx context.Context, set document.Key) (sealed []byte, err error)
	PutPastSecrets(ctx context.Context, set document.Key, sealed []byte) error

	// Scrubbed reports whether SetScrubbed was called with a key.
	Scrubbed(ctx context.Context, key document.Key) (bool, error)
	SetScrubbed(ctx context.Context, key document.Key) error
	// MaskLog masks some lines after a sequence number, and returns that of the last, or 0 if there was none.
	MaskLog(ctx context.Context, set document.Key, version, after int, mask func(string) string) (last int, err error)
	// MaskMessages masks what a node set's machines, rollouts and notifications quote of their runs.
	MaskMessages(ctx context.Context, set document.Key, mask func(string) string) error
}
