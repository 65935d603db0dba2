package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// InRepository is the name of a repository.
type InRepository struct {
	Name string `path:"name"`
}

type refRequest struct {
	InRepository
	fields[fleet.Ref]
}

type refRehearsal struct {
	Ref         string          `json:"ref,omitempty"`
	Environment string          `json:"environment,omitempty"`
	Sample      document.Amount `json:"sample,omitzero" doc:"How many machines of each node set to take: a count or a percentage."`
}

type connection struct {
	IfMatch string `header:"If-Match" doc:"The id of the plan that was reviewed. Any other plan is refused with 412."`
	fields[fleet.Connection]
}

type newOwner struct {
	Owner string `json:"owner"`
}

type release struct {
	Kind        document.Kind `json:"kind"`
	Environment string        `json:"environment,omitempty"`
	Name        string        `json:"name"`
}

func (a *api) repositoryRoutes() {
	const one = "/repositories/{name}"
	answer(a, http.StatusOK, "GET "+one+"/status", "Give the commit that is saved, and why a newer one is not", func(ctx context.Context, in *Named) (fleet.RepositoryStatus, error) {
		return a.Fleet.RepositoryStatus(ctx, in.Name)
	})
	answer(a, http.StatusOK, "POST "+one+"/sync", "Read the branch and save it now", func(ctx context.Context, in *Named) (*fleet.Plan, error) {
		return a.Fleet.SyncRepository(ctx, in.Name)
	})
	answer(a, http.StatusOK, "POST "+one+"/plan", "Show what a branch, a commit or a pull request would do", func(ctx context.Context, in *refRequest) (fleet.RefPlan, error) {
		return a.Fleet.PlanRef(ctx, in.Name, in.body)
	})
	answer(a, http.StatusCreated, "POST "+one+"/rehearse", "Rehearse one on the machines that it would change", func(ctx context.Context, in *struct {
		InRepository
		fields[refRehearsal]
	}) (startedRehearsals, error) {
		ref := fleet.Ref{Ref: in.body.Ref, Environment: in.body.Environment}
		started, err := a.Fleet.RehearseRef(ctx, in.Name, ref, fleet.RehearsalRequest{Sample: in.body.Sample})
		return startedRehearsals{started}, err
	})
	answer(a, http.StatusOK, "GET "+one+"/documents", "List the documents that come from it, with their files", func(ctx context.Context, in *Named) (paging.Page[fleet.Holding], error) {
		return whole(a.Fleet.Holdings(ctx, in.Name))
	})
	act(a, "PUT "+one+"/owner", "Hand it to another user", func(ctx context.Context, in *struct {
		InRepository
		fields[newOwner]
	}) error {
		return a.Fleet.HandOverRepository(ctx, in.Name, in.body.Owner)
	})
	act(a, "POST "+one+"/release", "Leave one of its documents to be edited by hand", a.releasing(true))
	act(a, "POST "+one+"/return", "Take a released document back", a.releasing(false))
	answer(a, http.StatusOK, "POST /connect/plan", "Find what a repository holds, and what connecting it would do", func(ctx context.Context, in *connection) (fleet.Proposal, error) {
		return a.Fleet.ProposeConnection(ctx, in.body)
	})
	answer(a, http.StatusCreated, "POST /connect", "Connect a repository", func(ctx context.Context, in *connection) (fleet.Proposal, error) {
		return a.Fleet.Connect(ctx, in.body, ifMatchTags(ctx)...)
	})
	// A forge has no token, and signs its request instead.
	a.huma.Adapter().Handle(&huma.Operation{Method: http.MethodPost, Path: one + "/push"}, a.notePush)
}

type releaseRequest struct {
	InRepository
	fields[release]
}

func (a *api) releasing(released bool) func(context.Context, *releaseRequest) error {
	return func(ctx context.Context, in *releaseRequest) error {
		return a.Fleet.ReleaseDocument(ctx, in.Name, in.body.Kind.Key(in.body.Environment, in.body.Name), released)
	}
}

func (a *api) notePush(call huma.Context) {
	r, w := humachi.Unwrap(call)
	body, err := readBody(r, largestRequest)
	if err == nil {
		err = a.Fleet.NotePush(r.Context(), call.Param("name"), fleet.PushDelivery{
			Body:      body.Content,
			Signature: cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Gitea-Signature")),
			Token:     r.Header.Get("X-Gitlab-Token"),
		})
	}
	if err != nil {
		a.problemOf(r.Context(), err).write(w)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}
