package permit

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// MayCompare keeps a plan, which says whether a Secret would change, from being used to guess its values.
func MayCompare(ctx context.Context, doc *document.Document) error {
	if _, isFed := doc.Feed(); doc.Kind != document.KindSecret || isFed { // whose values nobody gives
		return nil
	}
	if masked, err := document.Same(doc, doc.Masked()); masked || err != nil {
		return err
	}
	return access.RequireSecret(ctx, doc.Metadata.Name)
}

// Proposal is an edit, as far as rights depend on it.
type Proposal struct {
	// Touched are the documents that it submits or deletes, and the node sets that those reach.
	Touched []document.Key
	// Changed are the documents that get a new version, which for a deletion is nil.
	Changed document.Set
	Sets    []ProposedSet
}

// ProposedSet is a node set whose own document changes.
type ProposedSet struct {
	Key    document.Key
	Before state.Head
	// After is nil for a deleted one.
	After *revision.Revision
	// Origins are the node sets that its machines are in now, and itself.
	Origins map[document.Key]bool
}

// MaySave checks the rights that saving an edit takes: over its documents, over
// every node set that they reach, and to the Secrets that they put to use.
func MaySave(ctx context.Context, tx state.Tx, p Proposal) error {
	for _, key := range p.Touched {
		if err := MayChange(ctx, key); err != nil {
			return err
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(p.Changed), document.Key.Compare) {
		if err := mayWrite(ctx, tx, key, p.Changed[key]); err != nil {
			return err
		}
	}
	for _, set := range p.Sets {
		if err := maySee(ctx, tx, set); err != nil {
			return err
		}
		if err := mayWaiveApproval(ctx, tx, set); err != nil {
			return err
		}
	}
	return nil
}

// mayWrite checks the right to a Secret, and to those that a document, which may be nil, names.
func mayWrite(ctx context.Context, tx state.Tx, key document.Key, doc *document.Document) error {
	if key.Kind == document.KindRepository {
		if err := mayDirect(ctx, tx, key.Name, doc); err != nil {
			return err
		}
	}
	references := doc.References()
	if key.Kind == document.KindSecret {
		references[key] = true
	}
	// Whoever attached a Secret to a node set meant it for that set's operators. An edit
	// to any other document, such as the URL of a Cloud, could send its Secrets elsewhere.
	if key.Kind == document.KindNodeSet {
		before, err := tx.References(ctx, key)
		if err != nil {
			return err
		}
		for had := range before {
			delete(references, had)
		}
	}
	for _, named := range slices.SortedFunc(maps.Keys(references), document.Key.Compare) {
		if err := MayUse(ctx, tx, named); err != nil {
			return err
		}
	}
	return nil
}

// maySee checks the right to the node sets that one newly sees. Its runs sign in
// to their hosts, for delegate_to and for facts, so that takes an operator of them.
func maySee(ctx context.Context, tx state.Tx, set ProposedSet) error {
	if set.After == nil || len(set.After.Sees) == 0 {
		return nil
	}
	before, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
	if err != nil {
		return err
	}
	for _, seen := range set.After.Sees {
		if !slices.ContainsFunc(before.Sees, func(had revision.Seen) bool { return had.Name == seen.Name }) {
			if err := MayChange(ctx, document.KindNodeSet.Key(set.Key.Environment, seen.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// MayUse checks the right to name a document, and so the Secrets that come with it.
func MayUse(ctx context.Context, tx state.Tx, key document.Key) error {
	switch key.Kind {
	case document.KindSecret:
		return access.RequireSecret(ctx, key.Name)
	case document.KindNodeSet: // see also maySee
		return MayRead(ctx, key)
	}
	references, err := tx.References(ctx, key)
	for _, named := range slices.SortedFunc(maps.Keys(references), document.Key.Compare) {
		if (named.Kind == document.KindSecret || key.Kind == document.KindJobTemplate) && err == nil {
			err = MayUse(ctx, tx, named)
		}
	}
	return err
}
