package edits

import (
	"context"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// firstSyncAfter lets whoever saves a Repository sync it themselves, and so see the plan.
const firstSyncAfter = 5 * time.Second

func (s *Service) saveRepositories(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	unheld := d.Unheld
	for _, version := range d.Versions {
		if version.Deleted && version.Commit != nil {
			unheld = append(unheld, version.Key)
		}
		if version.Key.Kind != document.KindRepository {
			continue
		}
		if err := s.saveRepository(ctx, tx, version.Key.Name, d.Documents[version.Key]); err != nil {
			return err
		}
	}
	if err := tx.DeleteHoldings(ctx, unheld...); err != nil {
		return err
	}
	return tx.PutHoldings(ctx, d.Holdings...)
}

// saveRepository takes a nil document for a deletion, which leaves the repository's documents to be edited by hand.
func (s *Service) saveRepository(ctx context.Context, tx state.Tx, name string, doc *document.Document) error {
	if doc == nil {
		return tx.DeleteRepository(ctx, name)
	}
	repository, err := tx.Repository(ctx, name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	if permit.TakesOver(ctx, repository) {
		repository.Owner = access.MandateOf(ctx)
	}
	repository.Name, repository.Environments = name, doc.Spec.(*document.Repository).Environments()
	repository.Unsettle(s.config.Now().Add(firstSyncAfter))
	return tx.PutRepository(ctx, repository)
}
