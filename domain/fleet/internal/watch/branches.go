package watch

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/repositories"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// SyncRepository reads a repository's branch and saves it now, even if it has no new commit. It takes an operator of its environments.
func (s *Service) SyncRepository(ctx context.Context, name string) (_ *plans.Plan, err error) {
	defer permit.Doing(&err, "sync a repository", repositories.Key(name))
	status, err := s.repositories.Service().RepositoryStatus(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := permit.InAll(ctx, access.Operator, status.Environments); err != nil {
		return nil, err
	}
	return s.visitNow(ctx, name, true)
}

// SyncCarrier has the Repository that holds a playbook at its commit look for another now, and returns how it stands then.
// That is zero for a playbook which follows its branch by itself.
func (s *Service) SyncCarrier(ctx context.Context, playbook string) (none repositories.RepositoryStatus, err error) {
	key := document.KindPlaybook.Key("", playbook)
	defer permit.Doing(&err, "sync a playbook's repository", key)
	if err := permit.MayChange(ctx, key); err != nil {
		return none, err
	}
	carrier, err := permit.View(ctx, s.config.Store, "find a playbook's repository", key, func(tx state.Tx) (state.Repository, error) {
		doc, err := s.sources.GitPlaybook(ctx, tx, playbook)
		if err != nil {
			return state.Repository{}, err
		}
		return sources.CarrierOf(ctx, tx, doc.Spec.(*document.Playbook).Git)
	})
	if err != nil || carrier.Name == "" {
		return none, err
	}
	// This only hastens what Rollcall would do by itself.
	if _, err := s.visitNow(ctx, carrier.Name, false); err != nil && !fault.IsRefusal(err) {
		return none, err
	}
	return s.repositories.Service().RepositoryStatus(ctx, carrier.Name)
}

// visitNow returns no plan if there was nothing to read.
func (s *Service) visitNow(ctx context.Context, name string, again bool) (*plans.Plan, error) {
	for {
		b := &branch{repositories: s.repositories, repository: name, again: again}
		if err := s.refresh(permit.AsSystem(ctx), b); err != nil {
			return nil, err
		}
		if b.failure == nil {
			return b.visit.Plan, nil
		}
		if !errors.Is(b.failure, repositories.ErrOvertaken) {
			return nil, b.failure
		}
	}
}

func (s *Service) dueBranches(ctx context.Context, tx state.Tx) (due []source, _ error) {
	names, err := tx.DueRepositories(ctx, s.config.Now())
	for _, name := range names {
		due = append(due, &branch{repositories: s.repositories, repository: name})
	}
	return due, err
}

// branch is the source of a Repository's documents.
type branch struct {
	repositories *repositories.Core
	repository   string
	again        bool

	visit   *repositories.Visit
	failure error
}

func (b *branch) name() string { return b.repository }

func (*branch) timeout() time.Duration { return sources.ReadTimeout }

func (b *branch) prepare(ctx context.Context, tx state.Tx) (err error) {
	b.visit, err = b.repositories.Visit(ctx, tx, b.repository)
	return err
}

func (b *branch) fetch(ctx context.Context) (*plans.Edit, error) { return b.visit.Fetch(ctx, b.again) }

func (b *branch) save(ctx context.Context, news plans.Edit) error { return b.visit.Save(ctx, news) }

func (b *branch) record(ctx context.Context, failure error) error {
	b.failure = failure
	switch {
	case fault.Is(failure, fault.NotFound) && b.visit == nil: // deleted meanwhile
		return nil
	case b.visit == nil:
		return failure
	}
	if err := b.visit.Record(ctx, failure); !errors.Is(err, repositories.ErrOvertaken) {
		return err
	}
	return nil
}
