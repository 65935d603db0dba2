package repositories

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// RepositoryStatus is how a repository stands.
type RepositoryStatus struct {
	Name         string   `json:"name"`
	Owner        string   `json:"owner"`
	Environments []string `json:"environments"`

	Commit   string          `json:"commit" doc:"The commit that is saved."`
	Author   string          `json:"author,omitempty"`
	Subject  string          `json:"subject,omitempty"`
	SavedAt  time.Time       `json:"savedAt,omitzero"`
	Warnings []fault.Problem `json:"warnings,omitempty"`

	CheckedAt time.Time          `json:"checkedAt,omitzero"`
	Error     string             `json:"error" doc:"Why a newer commit is not saved."`
	Failure   *state.SyncFailure `json:"failure,omitempty" doc:"The same, in parts."`
}

// RepositoryStatus returns how a repository stands.
func (s *Service) RepositoryStatus(ctx context.Context, name string) (RepositoryStatus, error) {
	repository, err := permit.View(ctx, s.config.Store, "read a repository's status", Key(name), func(tx state.Tx) (state.Repository, error) {
		return tx.Repository(ctx, name)
	})
	if err != nil {
		return RepositoryStatus{}, err
	}
	return s.statusOf(ctx, repository)
}

// RepositoryStatuses returns how the repositories stand, by name: those of an owner or, for "", all.
func (s *Service) RepositoryStatuses(ctx context.Context, owner string) (statuses []RepositoryStatus, _ error) {
	repositories, err := permit.View(ctx, s.config.Store, "list repositories", permit.Anywhere, func(tx state.Tx) ([]state.Repository, error) {
		return tx.Repositories(ctx)
	})
	for _, repository := range repositories {
		if owner != "" && repository.Owner.User != owner {
			continue
		}
		status, err := s.statusOf(ctx, repository)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, err
}

func (s *Service) statusOf(ctx context.Context, r state.Repository) (RepositoryStatus, error) {
	status := RepositoryStatus{
		Name: r.Name, Owner: r.Owner.User, Environments: r.Environments, CheckedAt: r.CheckedAt, Failure: r.Failure,
		Commit: r.Saved.ID, Author: r.Saved.Author, Subject: r.Saved.Subject, SavedAt: r.SavedAt, Warnings: r.Warnings,
	}
	// A problem can quote a file of any of its environments.
	if permit.InAll(ctx, access.Viewer, r.Environments) != nil {
		status.Warnings = nil
		if r.Failure != nil {
			status.Failure = &state.SyncFailure{Commit: r.Failure.Commit, Message: "Its newest commit is not saved. A viewer of all its environments can see why."}
		}
	}
	_, err := s.core().ownerOf(ctx, r)
	if fault.IsRefusal(err) {
		status.Failure, err = &state.SyncFailure{Message: err.Error()}, nil
	}
	if status.Failure != nil {
		status.Error = status.Failure.Refusal().Error()
	}
	return status, err
}

// Holding says which repository a document comes from. It is zero for one that comes from none.
func (s *Service) Holding(ctx context.Context, key document.Key) (state.Holding, error) {
	return permit.View(ctx, s.config.Store, "find a document's repository", key, func(tx state.Tx) (state.Holding, error) {
		return tx.Holding(ctx, key)
	})
}

// Holdings lists the documents that come from a repository, less those that the actor may not read.
func (s *Service) Holdings(ctx context.Context, name string) ([]state.Holding, error) {
	return permit.View(ctx, s.config.Store, "list a repository's documents", Key(name), func(tx state.Tx) ([]state.Holding, error) {
		if _, err := tx.Repository(ctx, name); err != nil {
			return nil, err
		}
		holdings, err := tx.Holdings(ctx, name)
		return slices.DeleteFunc(holdings, func(holding state.Holding) bool { return permit.Hidden(ctx, holding.Key) }), err
	})
}
