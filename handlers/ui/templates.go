package ui

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
	"rollcall/web"
)

func (h *handler) templateRoutes(r chi.Router) {
	r.Get("/jobs", h.page(h.jobsPage))
	h.starts(r, "/nodesets/{name}/run/{template}", starter{h.readTemplateRun, h.templateDialog})
}

func (h *handler) jobsPage(r *http.Request) (templ.Component, error) {
	runnables, err := h.Fleet.Runnables(r.Context())
	if err != nil {
		return nil, err
	}
	page, err := cut(r, runnables, func(one fleet.Runnable) string { return one.Template + " " + one.Environment + " " + one.NodeSet })
	return web.JobsPage(page), err
}

// templatesPanel offers what can be run on a node set, or the node sets on which a template can.
func (h *handler) templatesPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	runnables, err := h.Fleet.Runnables(r.Context())
	runnables = slices.DeleteFunc(runnables, func(one fleet.Runnable) bool {
		return one.Set() != subject.Key && document.KindJobTemplate.Key("", one.Template) != subject.Key
	})
	if len(runnables) == 0 {
		return nil, err
	}
	return web.RunnablesPanel(runnables), err
}

// templateForm returns the form as it opens: with the template's defaults or, for ?again=, an earlier job's values.
func (h *handler) templateForm(r *http.Request) (form web.TemplateForm, err error) {
	form.Set, form.Name = setOf(r), param(r, "template")
	if form.JobTemplate, err = h.Fleet.Template(r.Context(), form.Set, form.Name); err != nil {
		return form, err
	}
	version, err := numberOf(r.FormValue(web.AgainParameter))
	if err != nil || version == 0 {
		return form, err
	}
	earlier, err := h.Fleet.Rollout(r.Context(), form.Set, version)
	if err == nil && earlier.Job != nil && earlier.Job.Template == form.Name {
		form.Earlier, form.Limit = earlier.Job.Parameters, earlier.Decision.Limit
	}
	return form, err
}

func (h *handler) readTemplateRun(r *http.Request) ([]web.Proposal, error) {
	job := rollout.Job{Template: param(r, "template")}
	if opening(r) {
		form, err := h.templateForm(r)
		if err != nil || !form.Complete() {
			return nil, err
		}
		job.Parameters = form.Values()
		return propose(r, jobIntent(job, form.Limit...)), nil
	}
	limit := wordsIn(r, "machines")
	for _, field := range slices.Sorted(maps.Keys(r.PostForm)) {
		if name, isParameter := strings.CutPrefix(field, web.ParameterPrefix); isParameter {
			typed := r.PostForm[field] // a ticked box follows the field that stands for an empty one
			job.Parameters.Add(name, value.String(strings.ReplaceAll(typed[len(typed)-1], "\r\n", "\n")))
		}
	}
	return propose(r, jobIntent(job, limit...)), nil
}

func (h *handler) templateDialog(r *http.Request, review web.Review) (templ.Component, error) {
	form, err := h.templateForm(r)
	if err != nil {
		return nil, err
	}
	status, err := h.Fleet.Status(r.Context(), form.Set)
	return web.TemplateDialog(form, status.Machines.Total, review), err
}

func runAgainButton(_ *http.Request, shown *rollout.Rollout) (templ.Component, error) {
	if shown.Job == nil || shown.Job.Template == "" || shown.Phase.Active() {
		return nil, nil
	}
	return web.RunAgainButton(shown), nil
}

func parametersPanel(_ *http.Request, shown *rollout.Rollout) (templ.Component, error) {
	if shown.Job == nil || len(shown.Job.Parameters) == 0 {
		return nil, nil
	}
	return web.ParametersPanel(shown.Job), nil
}
