package api

import (
	"cmp"
	"context"
	"net/http"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

type instantiateRequest struct {
	Latest          *bool    `json:"latest,omitempty" default:"true" doc:"With a revision or a plan it is false by default, since a newer image was not reviewed."`
	Revision        string   `json:"revision,omitempty" doc:"The revision that pending gave. If the saved one is another by now, the answer is 412."`
	Force           bool     `json:"force,omitempty"`
	ExcludeTriggers []string `json:"excludeTriggers,omitempty"`
	All             bool     `json:"all,omitempty" doc:"Runs every machine, up to date or not."`
	Limit           []string `json:"limit,omitempty" doc:"Runs the machines that these Ansible patterns select, up to date or not, and no others."`
	Plan            string   `json:"plan,omitempty" doc:"The id of the plan that was applied with If-Match. Anything else is refused with 409."`
	Commit          string   `json:"commit,omitempty" doc:"The commit to run. Any other is refused with 409."`
	NoFetch         bool     `json:"noFetch,omitempty" doc:"Takes the commits that the server has, without asking their repositories."`
	Pushed          bool     `json:"pushed,omitempty" doc:"Refuses where a Repository cannot save the newest commit of its branch."`
}

type approvalRequest struct {
	Revision string `json:"revision,omitempty" doc:"The revision that the approver saw. Any other is refused with 409."`
}

type intended struct {
	Named
	fields[fleet.Intent]
}

// started is a new rollout, or 204 for none.
type started struct {
	Status int
	Body   *rollout.Rollout
}

func startedOrNot(r *rollout.Rollout, err error) (*started, error) {
	if r == nil {
		return &started{Status: http.StatusNoContent}, err
	}
	return &started{Status: http.StatusCreated, Body: r}, err
}

func (a *api) controlRoutes() {
	route(a, http.StatusCreated, "POST /nodesets/{name}/instantiate", "Start a rollout, or answer 204 if nothing calls for one", a.instantiate)
	answer(a, http.StatusOK, "POST /nodesets/{name}/decide", "Say what an action would ship and do, without acting", func(ctx context.Context, in *intended) (*fleet.Decision, error) {
		return a.Fleet.Decide(ctx, in.nodeSet(), in.body)
	})
	route(a, http.StatusCreated, "POST /nodesets/{name}/act", "Carry out an action, or answer 412 if its decision is no longer the one given", func(ctx context.Context, in *intended) (*started, error) {
		return startedOrNot(a.Fleet.Act(ctx, in.nodeSet(), in.body))
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/good-line", "List the revisions that reached the whole set, oldest first", func(ctx context.Context, in *Named) (paging.Page[*rollout.Rollout], error) {
		return whole(a.Fleet.GoodLine(ctx, in.nodeSet()))
	})
	for _, action := range []struct {
		name, summary string
		do            func(context.Context, document.Key, int) (*rollout.Rollout, error)
	}{
		{"pause", "Start no further batch", a.Fleet.Pause},
		{"resume", "Go on after a pause", a.Fleet.Resume},
		{"cancel", "Stop Ansible, and end the rollout", a.Fleet.Cancel},
		{"retry", "Run the unfinished machines again", a.Fleet.Retry},
	} {
		answer(a, http.StatusOK, "POST "+rolloutPath+"/"+action.name, action.summary, func(ctx context.Context, in *Numbered) (*rollout.Rollout, error) {
			return action.do(ctx, in.nodeSet(), in.Version)
		})
	}
	answer(a, http.StatusOK, "POST "+rolloutPath+"/approve", "Approve someone else's rollout", func(ctx context.Context, in *struct {
		Numbered
		fields[approvalRequest]
	}) (*rollout.Rollout, error) {
		return a.Fleet.Approve(ctx, in.nodeSet(), in.Version, in.body.Revision)
	})
	answer(a, http.StatusCreated, "POST /nodesets/{name}/rollback", "Roll out an earlier rollout's revision again", func(ctx context.Context, in *struct {
		Named
		fields[fleet.RollbackRequest]
	}) (*rollout.Rollout, error) {
		return a.Fleet.Rollback(ctx, in.nodeSet(), in.body)
	})
}

func (a *api) instantiate(ctx context.Context, in *struct {
	Named
	fields[instantiateRequest]
}) (*started, error) {
	body := in.body
	return startedOrNot(a.Fleet.Instantiate(ctx, in.nodeSet(), fleet.Request{
		Latest: *cmp.Or(body.Latest, new(body.Revision == "" && body.Plan == "")), Force: body.Force, ExcludeTriggers: body.ExcludeTriggers,
		Revision: body.Revision, Plan: body.Plan, Commit: body.Commit, NoFetch: body.NoFetch, Pushed: body.Pushed,
		Selection: fleet.Selection{All: body.All, Limit: body.Limit},
	}))
}
