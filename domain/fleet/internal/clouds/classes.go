package clouds

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// PoolDocuments returns a pool's saved revision and the documents that it names.
// Those are masked unless reveal is set, which is for admins and is audited.
func (s *Service) PoolDocuments(ctx context.Context, set document.Key, reveal bool) (_ *revision.Revision, _ document.Set, err error) {
	defer permit.Doing(&err, "reveal the pool's documents", set)
	docs := document.Set{}
	compiled, err := permit.View(ctx, s.config.Store, "read the pool's documents", set, func(tx state.Tx) (*revision.Revision, error) {
		compiled, err := s.revisions.Saved(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		if compiled.Pool == nil {
			return nil, fault.New(fault.NotFound, "%s lists its nodes, so it has no machine classes; only a pool has.", set)
		}
		_, err = s.library.GatherReferenced(ctx, tx, docs, []document.Key{set})
		return compiled, err
	})
	if err == nil && reveal {
		err = permit.RecordReveal(ctx, s.config.Store, set, "classes of "+set.String())
	}
	if err != nil {
		return nil, nil, err
	}
	for key, doc := range docs {
		if doc != nil && !reveal {
			docs[key] = doc.Masked()
		}
	}
	return compiled, docs, nil
}
