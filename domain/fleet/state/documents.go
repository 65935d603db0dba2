package state

import (
	"context"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/paging"
)

// Version is a document as someone saved it. Numbers go on after a deletion, so
// that an edit of the old document is stale for a new one of the same name.
type Version struct {
	Key     document.Key `json:"-"`
	Number  int          `json:"version"`
	Author  string       `json:"author"`
	At      time.Time    `json:"at"`
	Deleted bool         `json:"deleted,omitempty"`
	// Commit is set for a version that came from a Repository, whose owner is then the Author.
	Commit *Commit `json:"commit,omitempty"`
	// Text is the document's YAML, masked. Sealed is a Secret's in full, encrypted.
	Text   blob.Hash `json:"-"`
	Sealed []byte    `json:"-"`
}

// Referrer is a document that names another.
type Referrer struct {
	document.Key
	// Needed says that the other cannot be deleted.
	Needed bool `json:"needed"`
}

// DocumentTx stores documents.
type DocumentTx interface {
	// Generation counts the changes to whatever compiling reads.
	Generation(ctx context.Context) (int, error)
	// NextGeneration is NextGenerationOf Everything.
	NextGeneration(ctx context.Context) error

	// Version returns the version of a number or, for 0, the current one.
	Version(ctx context.Context, key document.Key, number int) (Version, error)
	// Versions returns the newest first.
	Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[Version], error)
	// CurrentVersions lists the documents of a kind by name. The environment of a shared kind is empty.
	CurrentVersions(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[Version], error)
	// AddVersion numbers a version and makes it the current one.
	AddVersion(ctx context.Context, version *Version) error
	Environments(ctx context.Context) ([]string, error)

	References(ctx context.Context, from document.Key) (document.References, error)
	SetReferences(ctx context.Context, from document.Key, to document.References) error
	Referrers(ctx context.Context, to document.Key) ([]Referrer, error)
}
