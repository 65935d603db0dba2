package api

import (
	"context"
	"net/http"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

type jobRequest struct {
	rollout.Job
	Limit   []string `json:"limit,omitempty" doc:"The machines to run on, as Ansible patterns. By default, all."`
	Commit  string   `json:"commit,omitempty" doc:"The commit to run. Any other is refused with 409."`
	NoFetch bool     `json:"noFetch,omitempty" doc:"Takes the commits that the server has, without asking their repositories."`
	Pushed  bool     `json:"pushed,omitempty" doc:"Refuses where a Repository cannot save the newest commit of its branch."`
	Queue   bool     `json:"queue,omitempty" doc:"Lets the job wait its turn. Without it, a busy node set gives 409."`
}

func (a *api) jobRoutes() {
	answer(a, http.StatusCreated, "POST /nodesets/{name}/runs", "Run a playbook or a job template once, a dry run or a probe; none changes a fingerprint", func(ctx context.Context, in *struct {
		Named
		fields[jobRequest]
	}) (*rollout.Rollout, error) {
		return a.Fleet.Act(ctx, in.nodeSet(), fleet.Intent{
			Kind: rollout.KindJob, Job: &in.body.Job, Limit: in.body.Limit, Queue: in.body.Queue,
			Commit: in.body.Commit, NoFetch: in.body.NoFetch, Pushed: in.body.Pushed,
		})
	})
	route(a, http.StatusCreated, "POST /nodesets/{name}/correct-drift", "Give the machines that have drifted their live revision again, or answer 204 if none has", func(ctx context.Context, in *Named) (*started, error) {
		return startedOrNot(a.Fleet.CorrectDrift(ctx, in.nodeSet()))
	})
	answer(a, http.StatusOK, "GET /runnable", "List the job templates that the caller may run, each with its node set", func(ctx context.Context, _ *struct{}) (paging.Page[fleet.Runnable], error) {
		return whole(a.Fleet.Runnables(ctx))
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/schedules", "List when each schedule runs next", func(ctx context.Context, in *Named) (paging.Page[fleet.Appointment], error) {
		return whole(a.Fleet.Schedules(ctx, in.nodeSet()))
	})
	act(a, "POST /nodesets/{name}/schedules/take-over", "Have the schedules that have stopped run as you", func(ctx context.Context, in *Named) error {
		return a.Fleet.TakeOverSchedules(ctx, in.nodeSet())
	})
}
