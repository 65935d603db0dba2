package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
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
	// Text is the document's YAML, masked. Sealed is a Secret's in full, encrypted.
	Text   blob.Hash `json:"-"`
	Sealed []byte    `json:"-"`
}

// Stored is a version of a document, with its content.
type Stored struct {
	Version
	Document *document.Document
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

// Document returns a document, masked, at a version or, for 0, as it is now.
func (s *Service) Document(ctx context.Context, key document.Key, number int) (Stored, error) {
	return view(ctx, s, key, func(tx Tx) (Stored, error) {
		version, err := tx.Version(ctx, key, number)
		if err != nil {
			return Stored{}, err
		}
		return s.openMasked(ctx, tx, version)
	})
}

// RevealDocument is Document without masks. It is for admins, and is audited.
func (s *Service) RevealDocument(ctx context.Context, key document.Key, number int) (Stored, error) {
	stored, err := s.Document(ctx, key, number)
	if err != nil || stored.Sealed == nil {
		return stored, err
	}
	if err := s.recordReveal(ctx, key, key.String()); err != nil {
		return Stored{}, err
	}
	stored.Document, err = s.unseal(stored.Version)
	return stored, err
}

func (s *Service) recordReveal(ctx context.Context, scope document.Key, subject string) error {
	if err := mayReveal(ctx, scope); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx Tx) error { return access.Record(ctx, tx, "reveal secrets", subject, "") })
}

// Documents lists the documents of a kind by name, masked.
func (s *Service) Documents(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[Stored], error) {
	return view(ctx, s, anywhere, func(tx Tx) (paging.Page[Stored], error) {
		versions, err := visibleVersions(ctx, tx, kind, environment, page)
		if err != nil {
			return paging.Page[Stored]{}, err
		}
		return paging.Map(versions, func(version Version) (Stored, error) { return s.openMasked(ctx, tx, version) })
	})
}

// Catalogue is Documents without their content, which costs far less.
func (s *Service) Catalogue(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[Version], error) {
	return view(ctx, s, anywhere, func(tx Tx) (paging.Page[Version], error) {
		return visibleVersions(ctx, tx, kind, environment, page)
	})
}

// Versions lists a document's history, newest first, also after it is deleted.
func (s *Service) Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[Version], error) {
	return view(ctx, s, key, func(tx Tx) (paging.Page[Version], error) {
		versions, err := tx.Versions(ctx, key, page)
		if err == nil && versions.Total == 0 {
			_, err = tx.Version(ctx, key, 0)
		}
		return versions, err
	})
}

// UsedBy returns the documents that name one, or whose machines are in a group.
func (s *Service) UsedBy(ctx context.Context, key document.Key) ([]Referrer, error) {
	return view(ctx, s, key, func(tx Tx) ([]Referrer, error) {
		referrers, err := tx.Referrers(ctx, key)
		return slices.DeleteFunc(referrers, func(referrer Referrer) bool { return hidden(ctx, referrer.Key) }), err
	})
}

// Environments returns the default environment and all that hold anything, by name.
func (s *Service) Environments(ctx context.Context) ([]string, error) {
	return view(ctx, s, anywhere, func(tx Tx) ([]string, error) {
		names, err := tx.Environments(ctx)
		return slices.DeleteFunc(names, func(name string) bool { return name != document.DefaultEnvironment && !access.ActorOf(ctx).Sees(name) }), err
	})
}

// openMasked is parseMasked, but a node set, which can take seconds, may be shared with other callers.
func (s *Service) openMasked(ctx context.Context, tx Tx, version Version) (Stored, error) {
	if doc, found := s.memory.nodeSets.get(storedText{version.Key, version.Text}); found {
		return Stored{Version: version, Document: doc}, nil
	}
	stored, err := parseMasked(ctx, tx, version)
	if err == nil {
		s.memory.rememberDocument(version, stored.Document)
	}
	return stored, err
}

func parseMasked(ctx context.Context, tx Tx, version Version) (Stored, error) {
	if version.Deleted {
		return Stored{}, fault.New(fault.NotFound, "Version %d of %s is its deletion; ask for an earlier one.", version.Number, version.Key)
	}
	text, err := blob.Read(ctx, tx, version.Text)
	if err != nil {
		return Stored{}, err
	}
	doc, err := document.Parse(version.Key, string(text))
	return Stored{Version: version, Document: doc}, err
}

// currentText returns a document's masked YAML, without the cost of parsing it.
func currentText(ctx context.Context, tx Tx, key document.Key) (string, error) {
	version, err := tx.Version(ctx, key, 0)
	if err != nil {
		return "", err
	}
	text, err := blob.Read(ctx, tx, version.Text)
	return string(text), err
}

// open returns a version with its secret values.
func (s *Service) open(ctx context.Context, tx Tx, version Version) (Stored, error) {
	if version.Sealed == nil {
		return s.openMasked(ctx, tx, version)
	}
	doc, err := s.unseal(version)
	return Stored{Version: version, Document: doc}, err
}

// current returns a document with its secret values. If there is none, its Document is nil.
func (s *Service) current(ctx context.Context, tx Tx, key document.Key) (Stored, error) {
	version, err := tx.Version(ctx, key, 0)
	if fault.Is(err, fault.NotFound) {
		return Stored{}, nil
	} else if err != nil {
		return Stored{}, err
	}
	return s.open(ctx, tx, version)
}

// allOf returns every document of a kind, with its secret values.
func (s *Service) allOf(ctx context.Context, tx Tx, kind document.Kind, environment string) (document.Set, error) {
	versions, err := paging.All(func(page paging.Request) (paging.Page[Version], error) {
		return tx.CurrentVersions(ctx, kind, kind.Key(environment, "").Environment, page)
	})
	docs := document.Set{}
	for _, version := range versions {
		stored, err := s.open(ctx, tx, version)
		if err != nil {
			return nil, err
		}
		docs[version.Key] = stored.Document
	}
	return docs, err
}

func (s *Service) unseal(version Version) (*document.Document, error) {
	text, err := s.config.Keys.Open(version.Key.String(), version.Sealed)
	if err != nil {
		return nil, err
	}
	return document.Parse(version.Key, string(text))
}

// newVersion prepares a document for storing.
func (s *Service) newVersion(doc *document.Document, blobs blob.Batch) (Version, error) {
	version := Version{Key: doc.Key()}
	masked, err := doc.Masked().YAML()
	if err != nil {
		return Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
	}
	version.Text = blobs.Put([]byte(masked))
	if doc.Kind == document.KindSecret {
		whole, err := doc.YAML()
		if err != nil {
			return Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
		}
		version.Sealed = s.config.Keys.Seal(version.Key.String(), []byte(whole))
	}
	return version, nil
}
