package library

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// Export returns every document of every environment as they stand at one moment,
// by kind and name. Secrets are masked unless revealed, which is for admins and is audited.
func (s *Service) Export(ctx context.Context, reveal bool) ([]*document.Document, error) {
	if err := access.Require(ctx, access.Viewer); err != nil {
		return nil, err
	}
	if reveal {
		if err := permit.RecordReveal(ctx, s.config.Store, permit.Anywhere, "export"); err != nil {
			return nil, err
		}
	}
	return permit.View(ctx, s.config.Store, "export documents", permit.Anywhere, func(tx state.Tx) (docs []*document.Document, err error) {
		environments, err := tx.Environments(ctx)
		if err != nil {
			return nil, err
		}
		for _, kind := range document.Kinds() {
			scopes := environments
			if !kind.InEnvironment() {
				scopes = []string{""}
			}
			for _, environment := range scopes {
				found, err := s.core().AllOf(ctx, tx, kind, environment)
				if err != nil {
					return nil, err
				}
				for _, doc := range found.Sorted(kind) {
					if !reveal {
						doc = doc.Masked()
					}
					docs = append(docs, doc)
				}
			}
		}
		return docs, nil
	})
}
