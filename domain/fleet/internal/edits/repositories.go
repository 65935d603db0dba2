package edits

import (
	"context"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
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

// committersOf returns who has pushed to the repository that a promoted input comes from, since the version that it replaces.
func committersOf(ctx context.Context, tx state.Tx, input plans.PromotedInput) (names []string, _ error) {
	repository, err := originOf(ctx, tx, input)
	for name, at := range repository.Writers {
		if at.After(input.Before.Since) {
			names = append(names, name)
		}
	}
	return names, err
}

// originOf returns a zero repository for an input that comes from none.
func originOf(ctx context.Context, tx state.Tx, input plans.PromotedInput) (none state.Repository, _ error) {
	holding, err := tx.Holding(ctx, input.Key)
	switch {
	case err != nil:
		return none, err
	case holding.Binds():
		return tx.Repository(ctx, holding.Repository)
	case input.After.Commit == "":
		return none, nil
	}
	playbook, err := library.ParseMasked(ctx, tx, state.Version{Key: input.Key, Text: input.After.Text})
	if err != nil {
		return none, err
	}
	return sources.CarrierOf(ctx, tx, playbook.Document.Spec.(*document.Playbook).Git)
}
