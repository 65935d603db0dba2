package watch

import (
	"context"
	"reflect"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// FetchPlaybook looks for a new commit now, and returns what the playbook is at then.
func (s *Service) FetchPlaybook(ctx context.Context, name string) (state.Reading, error) {
	key := document.KindPlaybook.Key("", name)
	if err := permit.MayChange(ctx, key); err != nil {
		return state.Reading{}, err
	}
	if err := s.fetch(permit.AsSystem(ctx), []string{name}); err != nil {
		return state.Reading{}, err
	}
	return s.sources.Service().PlaybookCommit(ctx, name)
}

// dueRepositories visits each repository once, for all of its playbooks.
func (s *Service) dueRepositories(ctx context.Context) ([]pace.Visit, error) {
	return permit.View(ctx, s.config.Store, "find due repositories", permit.Anywhere, func(tx state.Tx) (visits []pace.Visit, _ error) {
		docs, err := s.library.AllOf(ctx, tx, document.KindPlaybook, "")
		for url, playbooks := range sources.ByRepository(docs) {
			visits = append(visits, pace.Visit{Source: url, Do: func(ctx context.Context) error { return s.fetch(ctx, playbooks) }})
		}
		return visits, err
	})
}

// fetch reads the playbooks of a repository, and applies what is new in one change, so that one push starts one rollout.
func (s *Service) fetch(ctx context.Context, playbooks []string) error {
	var requests []sources.ReadRequest
	var behind []document.Key
	err := s.config.Store.View(ctx, func(tx state.Tx) error {
		for _, name := range playbooks {
			doc, err := s.sources.GitPlaybook(ctx, tx, name)
			if fault.Is(err, fault.NotFound) { // edited meanwhile
				continue
			} else if err != nil {
				return err
			}
			request, err := s.sources.RequestFor(ctx, tx, doc, nil)
			if err != nil {
				return err
			}
			sets, err := sources.SetsBehind(ctx, tx, name, request.Last.ID)
			if err != nil {
				return err
			}
			requests, behind = append(requests, request), append(behind, sets...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	readings, err := s.sources.ReadPlaybooks(ctx, requests)
	for _, request := range requests {
		if reflect.DeepEqual(readings[request.Name].Commit, request.Last.Commit) {
			delete(readings, request.Name)
		}
	}
	if err != nil || len(readings)+len(behind) == 0 {
		return err
	}
	return s.edits.ApplyAround(ctx, plans.PinCommits(readings, behind))
}
