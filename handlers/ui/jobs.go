package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/web"
)

func (h *handler) jobRoutes(r chi.Router) {
	r.Get("/nodesets/{name}/job", h.page(h.jobDialog))
	r.Post("/nodesets/{name}/job", h.action(h.runJob))
	r.Post("/nodesets/{name}/dry-run", h.action(h.dryRun))
	r.Get("/nodesets/{name}/drift", h.page(h.driftDialog))
	r.Post("/nodesets/{name}/drift", h.action(h.correctDrift))
}

func (h *handler) jobDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	if err != nil {
		return nil, err
	}
	playbooks, err := h.Fleet.Catalogue(r.Context(), document.KindPlaybook, "", paging.Request{Limit: paging.MaxLimit})
	return web.JobDialog(setOf(r), status.Machines.Total, playbooks.Items), err
}

func (h *handler) runJob(r *http.Request) (done, error) {
	job := rollout.Job{Playbook: r.PostFormValue("playbook"), Tags: wordsIn(r, "tags"), Check: r.PostForm.Has("check")}
	var report fault.Report
	for i, tree := range source.Read(source.File{Name: "Extra variables", Content: []byte(r.PostFormValue("vars"))}, &report) {
		if tree.Decode(&job.ExtraVars, &report, source.Options{}); i > 0 {
			report.Errorf(source.TopOf(tree), "expected one mapping of names to values")
		}
	}
	if report.Failed() {
		return done{}, report.Err()
	}
	started, err := h.Fleet.RunJob(r.Context(), setOf(r), job, wordsIn(r, "machines"))
	return h.started(r, started, err)
}

func (h *handler) dryRun(r *http.Request) (done, error) {
	started, err := h.Fleet.RunJob(r.Context(), setOf(r), rollout.Job{Check: true}, nil)
	return h.started(r, started, err)
}

func (h *handler) driftDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	return web.DriftDialog(setOf(r), status.Machines), err
}

func (h *handler) correctDrift(r *http.Request) (done, error) {
	started, err := h.Fleet.CorrectDrift(r.Context(), setOf(r))
	return h.started(r, started, err)
}
