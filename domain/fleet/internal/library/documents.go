package library

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
	"rollcall/domain/paging"
)

// Stored is a version of a document, with its content.
type Stored struct {
	state.Version
	Document *document.Document
}

// Document returns a document, masked, at a version or, for 0, as it is now.
func (s *Service) Document(ctx context.Context, key document.Key, number int) (Stored, error) {
	return permit.View(ctx, s.config.Store, "read a document", key, func(tx state.Tx) (Stored, error) {
		version, err := tx.Version(ctx, key, number)
		if err != nil {
			return Stored{}, err
		}
		return s.core().openMasked(ctx, tx, version)
	})
}

// RevealDocument is Document without masks. It is for admins, and is audited.
func (s *Service) RevealDocument(ctx context.Context, key document.Key, number int) (_ Stored, err error) {
	defer permit.Doing(&err, "reveal a document", key)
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
	return permit.View(ctx, s.config.Store, "list documents", permit.Anywhere, func(tx state.Tx) (paging.Page[Stored], error) {
		versions, err := permit.VisibleVersions(ctx, tx, kind, environment, page)
		if err != nil {
			return paging.Page[Stored]{}, err
		}
		return paging.Map(versions, func(version state.Version) (Stored, error) { return s.core().openMasked(ctx, tx, version) })
	})
}

// Catalogue is Documents without their content, which costs far less.
func (s *Service) Catalogue(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[state.Version], error) {
	return permit.View(ctx, s.config.Store, "list documents by name", permit.Anywhere, func(tx state.Tx) (paging.Page[state.Version], error) {
		return permit.VisibleVersions(ctx, tx, kind, environment, page)
	})
}

// UsedBy returns the documents that name one, or whose machines are in a group, less those that the actor may not read.
func (s *Service) UsedBy(ctx context.Context, key document.Key) ([]state.Referrer, error) {
	usage, err := s.Usage(ctx, key)
	return usage.Visible, err
}

// Usage is what uses a document.
type Usage struct {
	Visible []state.Referrer
	// Hidden counts those that the actor may not read.
	Hidden int
}

// Usage is UsedBy that also counts what it leaves out.
func (s *Service) Usage(ctx context.Context, key document.Key) (Usage, error) {
	return permit.View(ctx, s.config.Store, "find what uses a document", key, func(tx state.Tx) (Usage, error) {
		referrers, err := tx.Referrers(ctx, key)
		visible := slices.DeleteFunc(referrers, func(referrer state.Referrer) bool { return permit.Hidden(ctx, referrer.Key) })
		visible = natural.SortedBy(visible, func(r state.Referrer) string { return string(r.Kind) + " " + r.Name })
		return Usage{visible, len(referrers) - len(visible)}, err
	})
}
