package state

import (
	"context"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
)

// Feed is how a node set's nodesFrom, or a Secret's Vault, stands. It is stored as JSON, so its tags are a format.
type Feed struct {
	document.Key
	// Taken counts the answers that were saved.
	Taken   int       `json:"taken"`
	TakenAt time.Time `json:"takenAt,omitzero"`
	// Commit is the one that the inventory was last read at, and Hosts how many of its hosts are machines.
	Commit string `json:"commit,omitempty"`
	Hosts  int    `json:"hosts,omitempty"`
	// Listing is those hosts.
	Listing blob.Hash `json:"listing,omitempty" hidden:"true"`
	// Version is Vault's own number for the Secret's values, and Names are theirs.
	Version int      `json:"version,omitempty"`
	Names   []string `json:"names,omitempty"`

	CheckedAt time.Time `json:"checkedAt,omitzero"`
	Due       time.Time `json:"due"`
	// Error says why the last answer was not taken.
	Error string `json:"error,omitempty"`
	// Loss is set if that is because too many hosts would go.
	Loss *Loss `json:"loss,omitempty"`
}

// Loss is hosts that a source no longer lists, and whose removal waits for a person.
type Loss struct {
	Count int `json:"count"`
	// Some are the first few, by name.
	Some []string `json:"some"`
	// ID is the same for as long as the same hosts would go.
	ID string `json:"id"`
}

// FeedTx stores how feeds stand.
type FeedTx interface {
	// Feed returns one with only its key if there is none.
	Feed(ctx context.Context, key document.Key) (Feed, error)
	DueFeeds(ctx context.Context, now time.Time) ([]document.Key, error)
	// FailingFeeds returns those with an error, of an environment's node sets and of all Secrets.
	FailingFeeds(ctx context.Context, environment string) ([]Feed, error)
	PutFeed(ctx context.Context, feed Feed) error
	DeleteFeed(ctx context.Context, key document.Key) error
}

// Discoverer reads dynamic inventories.
type Discoverer interface {
	// Discover returns the hosts that a node set's nodesFrom selects. Its errors may quote the Secrets that it was given.
	Discover(ctx context.Context, discovery Discovery) ([]document.Found, error)
}

// Discovery is one reading of a node set's nodesFrom.
type Discovery struct {
	Set  document.Key
	From *document.NodesFrom
	// Pin is the commit to read, and Supplies is how to get it.
	Pin      revision.Pin
	Supplies rollout.Supplies
	// Environment is the values of From's Secret.
	Environment map[string]string
}

// Vaults reads Secrets from HashiCorp Vault.
type Vaults interface {
	// Read returns the newest values, by name, and their version. Its errors are safe to show.
	Read(ctx context.Context, from document.Vault, credentials map[string]string) (values source.Ordered[string], version int, _ error)
}
