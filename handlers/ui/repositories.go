package ui

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/web"
)

func (h *handler) repositoryRoutes(r chi.Router) {
	const one = "/repositories/{name}"
	r.Post(one+"/sync", h.action(h.syncRepository))
	r.Get(one+"/plan", h.tab(document.KindRepository, web.RefTab, h.refTab))
	r.Post(one+"/rehearse", h.page(h.rehearseRef))
	r.Get(one+"/owner", h.page(h.handOverDialog))
	r.Post(one+"/owner", h.action(h.handOver))
	r.Post(one+"/release", h.action(h.releasing(true, " is released, and can be edited here.")))
	r.Post(one+"/return", h.action(h.releasing(false, " follows its repository again.")))
	r.Get("/connect", h.page(h.connectPage))
	r.Post("/connect/preview", h.page(func(r *http.Request) (templ.Component, error) { return h.findings(r, "") }))
	r.Post("/connect", h.connect)
}

func repositoryURL(r *http.Request) string {
	return web.DocumentURL(r.Context(), keyOf(r, document.KindRepository))
}

func (h *handler) repositoryPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	status, err := h.Fleet.RepositoryStatus(r.Context(), subject.Key.Name)
	return web.RepositoryPanel(status), err
}

func (h *handler) holdingsPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	holdings, err := h.Fleet.Holdings(r.Context(), subject.Key.Name)
	if err != nil || len(holdings) == 0 {
		return nil, err
	}
	page, err := cut(r, holdings, func(holding fleet.Holding) string { return holding.String() })
	return web.HoldingsPanel(page), err
}

func (h *handler) firstStepsPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	holdings, err := h.Fleet.Holdings(r.Context(), subject.Key.Name)
	var fresh []document.Key
	for _, holding := range holdings {
		if holding.Kind != document.KindNodeSet || holding.Released || !access.ActorOf(r.Context()).Can(access.Operator, holding.Key) {
			continue
		}
		status, err := h.Fleet.Status(r.Context(), holding.Key)
		if err != nil && !fault.Is(err, fault.NotFound) { // one that was deleted while released
			return nil, err
		}
		if census := status.Machines; census.Total > 0 && census.ByState[fleet.Fresh] == census.Total {
			fresh = append(fresh, holding.Key)
		}
	}
	if len(fresh) == 0 {
		return nil, err
	}
	return web.FirstSteps(fresh), err
}

// stuckElsewhere returns the repositories that cannot save, and have nothing in the page's environment, which may be empty for that reason.
func (h *handler) stuckElsewhere(r *http.Request) ([]fleet.RepositoryStatus, error) {
	statuses, err := h.Fleet.RepositoryStatuses(r.Context(), "")
	return slices.DeleteFunc(statuses, func(status fleet.RepositoryStatus) bool {
		return status.Failure == nil || slices.Contains(status.Environments, environmentOf(r))
	}), err
}

func (h *handler) syncRepository(r *http.Request) (done, error) {
	plan, err := h.Fleet.SyncRepository(r.Context(), param(r, "name"))
	switch {
	case fault.Is(err, fault.Invalid): // which the page shows
		return done{to: repositoryURL(r)}, nil
	case err != nil:
		return done{}, err
	case len(plan.Documents) == 0 && len(plan.NodeSets) > 0:
		return done{repositoryURL(r), "Synced. " + web.Summary(plan.NodeSets...)}, nil
	}
	return done{repositoryURL(r), savedMessage(plan)}, nil
}

func refOf(r *http.Request) fleet.Ref {
	return fleet.Ref{Ref: strings.TrimSpace(r.FormValue("ref")), Environment: r.FormValue("only")}
}

func (h *handler) refTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	status, err := h.Fleet.RepositoryStatus(r.Context(), subject.Key.Name)
	if err != nil || refOf(r).Ref == "" {
		return web.RefForm(status), err
	}
	planned, err := h.Fleet.PlanRef(r.Context(), status.Name, refOf(r))
	preview := web.Preview{Plan: planned.Plan}
	if errors.As(err, &preview.Refusal) {
		err = nil
	}
	return web.RefPlan(status, planned.Commit, preview), err
}

func (h *handler) rehearseRef(r *http.Request) (templ.Component, error) {
	started, err := h.Fleet.RehearseRef(r.Context(), param(r, "name"), refOf(r), fleet.RehearsalRequest{})
	if err != nil {
		return nil, err
	}
	return h.followRehearsals(r, started)
}

func (h *handler) handOverDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.RepositoryStatus(r.Context(), param(r, "name"))
	return web.HandOverDialog(status), err
}

func (h *handler) handOver(r *http.Request) (done, error) {
	name, owner := param(r, "name"), r.PostFormValue("owner")
	return done{repositoryURL(r), name + " now belongs to " + owner + "."}, h.Fleet.HandOverRepository(r.Context(), name, owner)
}

func (h *handler) releasing(released bool, outcome string) func(*http.Request) (done, error) {
	return func(r *http.Request) (done, error) {
		key := document.Kind(r.FormValue("kind")).Key(environmentOf(r), r.FormValue("document"))
		return done{web.DocumentURL(r.Context(), key, "versions"), key.Name + outcome}, h.Fleet.ReleaseDocument(r.Context(), param(r, "name"), key, released)
	}
}

// readOnlyTab is where a link to the editor of a repository's document leads.
func (h *handler) readOnlyTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	_, text, err := h.Fleet.Text(r.Context(), subject.Key, 0)
	return web.Boxed(web.Code("Text of "+subject.Key.Name, text)), err
}
