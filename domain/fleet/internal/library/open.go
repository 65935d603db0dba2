package library

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/parallel"
)

// openMasked is ParseMasked, but a node set, which can take seconds, may be shared with other callers.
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

// ParseMasked returns a version without its secret values, as the caller's own copy.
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
	}
	if err != nil {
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

// NodeSets returns stored ones, parsed side by side. It remembers none, since they are only passing through.
func (c *Core) NodeSets(ctx context.Context, tx state.Tx, keys []document.Key) (document.Set, error) {
	type unparsed struct {
		key  document.Key
		text string
	}
	var texts []unparsed
	docs := document.Set{}
	for _, key := range keys {
		version, err := tx.Version(ctx, key, 0)
		if fault.Is(err, fault.NotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		if doc, found := c.nodeSets.Get(storedText{key, version.Text}); found {
			docs[key] = doc
			continue
		}
		text, err := blob.Read(ctx, tx, version.Text)
		if err != nil {
			return nil, err
		}
		texts = append(texts, unparsed{key, string(text)})
	}
	parsed, err := parallel.Try(texts, func(u unparsed) (*document.Document, error) {
		doc, err := document.Parse(u.key, u.text)
		if err == nil {
			doc, _ = doc.AsStored() // which drops the tree, of twenty times the text
		}
		return doc, err
	})
	for i, doc := range parsed {
		docs[texts[i].key] = doc
	}
	return docs, err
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
