package library

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Stored is a version of a document, with its content.
type Stored struct {
	state.Version
	Document *document.Document
}

// Document returns a document, masked, at a version or, for 0, as it is now.
func (s *Service) Document(ctx context.Context, key document.Key, number int) (Stored, error) {
	return permit.View(ctx, s.config.Store, "read document", key, func(tx state.Tx) (Stored, error) {
		version, err := tx.Version(ctx, key, number)
		if err != nil {
			return Stored{}, err
		}
		return s.core().openMasked(ctx, tx, version)
	})
}

// RevealDocument is Document without masks. It is for admins, and is audited.
func (s *Service) RevealDocument(ctx context.Context, key document.Key, number int) (Stored, error) {
	stored, err := s.Document(ctx, key, number)
	if err != nil || stored.Sealed == nil {
		return stored, err
	}
	if err := permit.RecordReveal(ctx, s.config.Store, key, key.String()); err != nil {
		return Stored{}, err
	}
	stored.Document, err = s.core().Unseal(stored.Version)
	return stored, err
}

// Documents lists the documents of a kind by name, masked.
func (s *Service) Documents(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[Stored], error) {
	return permit.View(ctx, s.config.Store, "read documents", permit.Anywhere, func(tx state.Tx) (paging.Page[Stored], error) {
		versions, err := permit.VisibleVersions(ctx, tx, kind, environment, page)
		if err != nil {
			return paging.Page[Stored]{}, err
		}
		return paging.Map(versions, func(version state.Version) (Stored, error) { return s.core().openMasked(ctx, tx, version) })
	})
}

// Catalogue is Documents without their content, which costs far less.
func (s *Service) Catalogue(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[state.Version], error) {
	return permit.View(ctx, s.config.Store, "read catalogue", permit.Anywhere, func(tx state.Tx) (paging.Page[state.Version], error) {
		return permit.VisibleVersions(ctx, tx, kind, environment, page)
	})
}

// Versions lists a document's history, newest first, also after it is deleted.
func (s *Service) Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[state.Version], error) {
	return permit.View(ctx, s.config.Store, "read versions", key, func(tx state.Tx) (paging.Page[state.Version], error) {
		versions, err := tx.Versions(ctx, key, page)
		if err == nil && versions.Total == 0 {
			_, err = tx.Version(ctx, key, 0)
		}
		return versions, err
	})
}

// UsedBy returns the documents that name one, or whose machines are in a group.
func (s *Service) UsedBy(ctx context.Context, key document.Key) ([]state.Referrer, error) {
	return permit.View(ctx, s.config.Store, "read referrers", key, func(tx state.Tx) ([]state.Referrer, error) {
		referrers, err := tx.Referrers(ctx, key)
		return slices.DeleteFunc(referrers, func(referrer state.Referrer) bool { return permit.Hidden(ctx, referrer.Key) }), err
	})
}

// Environments returns the default environment and all that hold anything, by name.
func (s *Service) Environments(ctx context.Context) ([]string, error) {
	return permit.View(ctx, s.config.Store, "read environments", permit.Anywhere, func(tx state.Tx) ([]string, error) {
		names, err := tx.Environments(ctx)
		return slices.DeleteFunc(names, func(name string) bool { return name != document.DefaultEnvironment && !access.ActorOf(ctx).Sees(name) }), err
	})
}

// openMasked is parseMasked, but a node set, which can take seconds, may be shared with other callers.
func (c *Core) openMasked(ctx context.Context, tx state.Tx, version state.Version) (Stored, error) {
	if doc, found := c.nodeSets.Get(storedText{version.Key, version.Text}); found {
		return Stored{Version: version, Document: doc}, nil
	}
	stored, err := ParseMasked(ctx, tx, version)
	if err == nil {
		c.Remember(version, stored.Document)
	}
	return stored, err
}

func ParseMasked(ctx context.Context, tx state.Tx, version state.Version) (Stored, error) {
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

// CurrentText returns a document's masked YAML, without the cost of parsing it.
func CurrentText(ctx context.Context, tx state.Tx, key document.Key) (string, error) {
	version, err := tx.Version(ctx, key, 0)
	if err != nil {
		return "", err
	}
	text, err := blob.Read(ctx, tx, version.Text)
	return string(text), err
}

// Open returns a version with its secret values.
func (c *Core) Open(ctx context.Context, tx state.Tx, version state.Version) (Stored, error) {
	if version.Sealed == nil {
		return c.openMasked(ctx, tx, version)
	}
	doc, err := c.Unseal(version)
	return Stored{Version: version, Document: doc}, err
}

// Current returns a document with its secret values. If there is none, its Document is nil.
func (c *Core) Current(ctx context.Context, tx state.Tx, key document.Key) (Stored, error) {
	version, err := tx.Version(ctx, key, 0)
	if fault.Is(err, fault.NotFound) {
		return Stored{}, nil
	} else if err != nil {
		return Stored{}, err
	}
	return c.Open(ctx, tx, version)
}

// AllOf returns every document of a kind, with its secret values.
func (c *Core) AllOf(ctx context.Context, tx state.Tx, kind document.Kind, environment string) (document.Set, error) {
	versions, err := paging.All(func(page paging.Request) (paging.Page[state.Version], error) {
		return tx.CurrentVersions(ctx, kind, kind.Key(environment, "").Environment, page)
	})
	docs := document.Set{}
	for _, version := range versions {
		stored, err := c.Open(ctx, tx, version)
		if err != nil {
			return nil, err
		}
		docs[version.Key] = stored.Document
	}
	return docs, err
}

func (c *Core) Unseal(version state.Version) (*document.Document, error) {
	text, err := c.config.Keys.Open(version.Key.String(), version.Sealed)
	if err != nil {
		return nil, err
	}
	return document.Parse(version.Key, string(text))
}

// NewVersion prepares a document for storing.
func (c *Core) NewVersion(doc *document.Document, blobs blob.Batch) (state.Version, error) {
	version := state.Version{Key: doc.Key()}
	masked, err := doc.Masked().YAML()
	if err != nil {
		return state.Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
	}
	version.Text = blobs.Put([]byte(masked))
	if doc.Kind == document.KindSecret {
		whole, err := doc.YAML()
		if err != nil {
			return state.Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
		}
		version.Sealed = c.config.Keys.Seal(version.Key.String(), []byte(whole))
	}
	return version, nil
}

// GatherReferenced adds the wanted documents to docs with all that they name, and
// nil for those that are missing. It returns the node sets that are named but not wanted.
func (c *Core) GatherReferenced(ctx context.Context, tx state.Tx, docs document.Set, wanted []document.Key) ([]document.Key, error) {
	queued := map[document.Key]bool{}
	for _, key := range wanted {
		queued[key] = true
	}
	var others []document.Key
	for ; len(wanted) > 0; wanted = wanted[1:] {
		key := wanted[0]
		if _, loaded := docs[key]; !loaded {
			stored, err := c.Current(ctx, tx, key)
			if err != nil {
				return nil, err
			}
			docs[key] = stored.Document
		}
		for named := range docs[key].References() {
			switch {
			case queued[named]:
			case named.Kind == document.KindNodeSet:
				others = append(others, named)
			default:
				wanted = append(wanted, named)
			}
			queued[named] = true
		}
	}
	return others, nil
}

type storedText struct {
	key  document.Key
	text blob.Hash
}

// Remember keeps a node set, which can take seconds to parse.
func (c *Core) Remember(version state.Version, doc *document.Document) {
	spec, isNodeSet := doc.Spec.(*document.NodeSet)
	if stored, known := doc.AsStored(); known && isNodeSet {
		c.nodeSets.Put(storedText{version.Key, version.Text}, stored, len(spec.Nodes))
	}
}

// Expire drops what has not been used for a while, and returns how much.
func (c *Core) Expire() int { return c.nodeSets.Expire() }
