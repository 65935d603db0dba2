package watch

import (
	"context"
	"reflect"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// FetchPlaybook looks for a new commit now, and returns what the playbook is at then.
func (s *Service) FetchPlaybook(ctx context.Context, name string) (_ state.Reading, err error) {
	key := document.KindPlaybook.Key("", name)
	defer permit.Doing(&err, "fetch a playbook", key)
	if err := permit.MayChange(ctx, key); err != nil {
		return state.Reading{}, err
	}
	carrier, err := s.SyncCarrier(ctx, name)
	if err != nil {
		return state.Reading{}, err
	}
	if carrier.Failure != nil {
		return state.Reading{}, fault.New(fault.Conflict, "Playbook %s moves with Repository %s, which is not in sync. %s", name, carrier.Name, carrier.Error)
	}
	if err := s.refresh(permit.AsSystem(ctx), &repository{sources: s.sources, playbooks: []string{name}}); err != nil {
		return state.Reading{}, err
	}
	return s.sources.Service().PlaybookCommit(ctx, name)
}

func (s *Service) dueRepositories(ctx context.Context, tx state.Tx) (due []source, _ error) {
	docs, err := s.library.AllOf(ctx, tx, document.KindPlaybook, "")
	for url, playbooks := range sources.ByRepository(docs) {
		due = append(due, &repository{sources: s.sources, url: url, playbooks: playbooks})
	}
	return due, err
}

// repository is the source of all the playbooks at one URL, so that one push starts one rollout.
type repository struct {
	sources   *sources.Core
	url       string
	playbooks []string

	requests []sources.ReadRequest
	behind   []document.Key
}

func (r *repository) name() string { return r.url }

func (*repository) timeout() time.Duration { return sources.ReadTimeout }

func (r *repository) prepare(ctx context.Context, tx state.Tx) error {
	for _, name := range r.playbooks {
		doc, err := r.sources.GitPlaybook(ctx, tx, name)
		if fault.Is(err, fault.NotFound) { // edited meanwhile
			continue
		}
		if err != nil {
			return err
		}
		request, err := r.sources.RequestFor(ctx, tx, doc, nil)
		if err != nil {
			return err
		}
		behind, err := sources.SetsBehind(ctx, tx, name, request.Last.ID)
		if err != nil {
			return err
		}
		r.requests = append(r.requests, request)
		r.behind = append(r.behind, behind...)
	}
	return nil
}

func (r *repository) fetch(ctx context.Context) (*plans.Edit, error) {
	readings := r.sources.AskRepositories(ctx, r.requests)
	for _, request := range r.requests {
		if reflect.DeepEqual(readings[request.Name].Commit, request.Last.Commit) {
			delete(readings, request.Name)
		}
	}
	if len(readings)+len(r.behind) == 0 {
		return nil, nil
	}
	return new(plans.PinCommits(readings, r.behind)), nil
}

// record stores nothing: a repository's problem is part of its readings, and so is saved as news.
func (*repository) record(_ context.Context, failure error) error { return failure }
