package permit

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

// InAll refuses an actor who lacks a role in any of some environments.
func InAll(ctx context.Context, role access.Role, environments []string) error {
	for _, environment := range environments {
		if err := access.RequireIn(ctx, role, environment); err != nil {
			return err
		}
	}
	return nil
}

// mayDirect refuses a change to a Repository, or with a nil document its deletion, unless it
// comes from an operator of every environment that it has named or will name.
func mayDirect(ctx context.Context, tx state.Tx, name string, doc *document.Document) error {
	before, err := tx.Repository(ctx, name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	environments := before.Environments
	if doc != nil {
		environments = append(environments, doc.Spec.(*document.Repository).Environments()...)
	}
	return InAll(ctx, access.Operator, environments)
}

// TakesOver reports whether the actor becomes the owner of a repository, which may be zero, by changing its
// document. Otherwise they could point it anywhere, and act with another's rights. An admin has those anyway.
func TakesOver(ctx context.Context, repository state.Repository) bool {
	return repository.Owner.User == "" || !access.ActorOf(ctx).CanEverywhere(access.Admin)
}
