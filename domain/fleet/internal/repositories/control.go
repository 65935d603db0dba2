package repositories

import (
	"context"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// HandOverRepository gives a repository another owner, who must be an operator of its environments. It is for admins.
func (s *Service) HandOverRepository(ctx context.Context, name, user string) (err error) {
	defer permit.Doing(&err, "hand over a repository", Key(name))
	if err := access.Require(ctx, access.Admin); err != nil {
		return err
	}
	mandate := access.Mandate{User: strings.ToLower(strings.TrimSpace(user)), Since: time.Now()}
	owner, err := s.config.Directory.ActorFor(ctx, mandate)
	if fault.IsRefusal(err) {
		return fault.New(fault.Invalid, "%.100q cannot own a repository: %v. Choose another user.", user, err)
	}
	if err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		repository, err := tx.Repository(ctx, name)
		if err != nil {
			return err
		}
		if permit.InAll(access.WithActor(ctx, owner), access.Operator, repository.Environments) != nil {
			return fault.New(fault.Invalid, "The owner of Repository %s must be an operator in %s; give %s that role, or choose another user.",
				name, strings.Join(repository.Environments, " and "), owner.Name)
		}
		repository.Owner, repository.Failure = mandate, nil
		return s.unsettle(ctx, tx, repository, "hand over", Key(name), "to "+owner.Name)
	})
}

// ReleaseDocument has a repository leave one of its documents to be edited by hand or, with released false, take it back. It is for admins.
func (s *Service) ReleaseDocument(ctx context.Context, name string, key document.Key, released bool) (err error) {
	defer permit.Doing(&err, "release a document", key)
	if err := access.Require(ctx, access.Admin); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		repository, err := tx.Repository(ctx, name)
		if err != nil {
			return err
		}
		holding, err := tx.Holding(ctx, key)
		if err != nil {
			return err
		}
		if holding.Repository != name {
			return fault.New(fault.NotFound, "%.300s does not come from Repository %s.", key, name)
		}
		holding.Released = released
		if err := tx.PutHoldings(ctx, holding); err != nil {
			return err
		}
		action := "release"
		if !released {
			action = "return"
		}
		return s.unsettle(ctx, tx, repository, action, key, Key(name).String())
	})
}

// unsettle has a repository read again at once, and an edit of it or of the subject compiled again.
func (s *Service) unsettle(ctx context.Context, tx state.Tx, repository state.Repository, action string, subject document.Key, detail string) error {
	repository.Unsettle(s.config.Now())
	if err := tx.PutRepository(ctx, repository); err != nil {
		return err
	}
	if err := access.Record(ctx, tx, action, subject.String(), detail); err != nil {
		return err
	}
	return tx.NextGenerationOf(ctx, state.Itself(subject), state.Itself(Key(repository.Name)))
}
