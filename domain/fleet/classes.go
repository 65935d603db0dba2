package fleet

import (
	"context"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Classes returns a pool's machine classes, ready for a dialect to write. The
// cloud's account is masked unless reveal is set, which is for admins and is audited.
func (s *Service) Classes(ctx context.Context, set document.Key, reveal bool) (*dialect.Classes, error) {
	classes, err := view(ctx, s, set, func(tx Tx) (*dialect.Classes, error) {
		compiled, err := s.currentRevision(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		if compiled.Pool == nil {
			return nil, fault.New(fault.NotFound, "%s lists its nodes, so it has no machine classes; only a pool has.", set)
		}
		docs := document.Set{}
		if _, err := s.gatherReferenced(ctx, tx, docs, []document.Key{set}); err != nil {
			return nil, err
		}
		for key, doc := range docs {
			if doc != nil && !reveal {
				docs[key] = doc.Masked()
			}
		}
		classes := &dialect.Classes{}
		classes.Add(compiled, docs)
		return classes, nil
	})
	if err == nil && reveal {
		err = s.recordReveal(ctx, set, "classes of "+set.String())
	}
	if err != nil {
		return nil, err
	}
	return classes, nil
}
