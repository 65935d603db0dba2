package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/web"
)

func (h *handler) jobRoutes(r chi.Router) {
	h.starts(r, "/nodesets/{name}/job", starter{readJob, h.jobDialog})
	h.starts(r, "/nodesets/{name}/dry-run", plainStarter(jobIntent(rollout.Job{Check: true})))
	h.starts(r, "/nodesets/{name}/probe", plainStarter(jobIntent(rollout.Job{Probe: true})))
	h.starts(r, "/nodesets/{name}/drift", plainStarter(fleet.Intent{Kind: rollout.KindCorrection}))
}

// jobIntent is for a job that waits for its turn, if the node set is busy.
func jobIntent(job rollout.Job, limit ...string) fleet.Intent {
	return fleet.Intent{Kind: rollout.KindJob, Job: &job, Limit: limit, Queue: true}
}

func (h *handler) jobDialog(r *http.Request, review web.Review) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	if err != nil {
		return nil, err
	}
	playbooks, err := h.Fleet.Catalogue(r.Context(), document.KindPlaybook, "", paging.Request{Limit: paging.MaxLimit})
	return web.JobReview(setOf(r), status.Machines.Total, playbooks.Items, review), err
}

func readJob(r *http.Request) ([]web.Proposal, error) {
	if opening(r) {
		return nil, nil
	}
	job := rollout.Job{Playbook: r.PostFormValue("playbook"), Tags: wordsIn(r, "tags"), Check: r.PostForm.Has("check")}
	var report fault.Report
	for i, tree := range source.Read(source.File{Name: "Extra variables", Content: []byte(r.PostFormValue("vars"))}, &report) {
		if tree.Decode(&job.ExtraVars, &report, source.Options{}); i > 0 {
			report.Errorf(source.TopOf(tree), "expected one mapping of names to values")
		}
	}
	return propose(r, jobIntent(job, wordsIn(r, "machines")...)), report.Err()
}
