package ui

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/web"
)

func (h *handler) poolRoutes(r chi.Router) {
	r.Get("/nodesets/{name}/classes", h.tab(document.KindNodeSet, "Classes", h.classesTab))
	r.Get("/nodesets/{name}/classes/download", h.file(h.downloadClasses))
	h.starts(r, "/nodesets/{name}/scale", starter{h.readScale, h.scaleDialog})
	h.starts(r, "/machines/{name}/replace", starter{h.readReplace, plainDialog})
	r.Get("/machines/{name}/console", h.machineTab(web.OverviewTab, h.consoleTab))
	r.Post("/clouds/{name}/test", h.page(h.testCloud))
	r.Post("/clouds/{name}/unexplained/{id}/remove", h.action(h.removeUnexplainedVM))
}

func (h *handler) poolPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	if subject.Revision == nil || subject.Revision.Pool == nil {
		return nil, nil
	}
	status, err := h.Fleet.Pool(r.Context(), subject.Key)
	return web.PoolPanel(subject.Key, subject.Revision.Pool, status), err
}

func (h *handler) readScale(r *http.Request) ([]web.Proposal, error) {
	replicas, err := strconv.Atoi(r.FormValue("replicas"))
	if err != nil && !opening(r) {
		return nil, fault.New(fault.Invalid, "Say how many machines the pool should have, as a whole number.")
	}
	if err != nil {
		status, err := h.Fleet.Pool(r.Context(), setOf(r))
		if err != nil {
			return nil, err
		}
		replicas = status.Replicas
	}
	return propose(r, fleet.Intent{Kind: rollout.KindScale, Replicas: &replicas}), nil
}

func (h *handler) scaleDialog(r *http.Request, review web.Review) (templ.Component, error) {
	status, err := h.Fleet.Pool(r.Context(), setOf(r))
	return web.ScaleReview(status, review), err
}

func (h *handler) swapsPanel(r *http.Request, shown *rollout.Rollout) (templ.Component, error) {
	if !web.SwapsVMs(shown) {
		return nil, nil
	}
	shipped, err := h.Fleet.Revision(r.Context(), shown.Key(), shown.Version)
	if err != nil || shipped.Pool == nil {
		return nil, err
	}
	status, err := h.Fleet.Pool(r.Context(), shown.Key())
	if fault.Is(err, fault.NotFound) { // the rollout outlives its pool
		status, err = &fleet.PoolStatus{}, nil
	}
	return web.Swaps(shown, shipped.Pool, status), err
}

func (h *handler) vmPanel(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	status, err := h.Fleet.Pool(r.Context(), machine.Set())
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(status.Members, func(member fleet.PoolMember) bool { return member.Name == machine.Name })
	if index < 0 {
		return nil, nil
	}
	member := status.Members[index]
	if member.HasConsole && !member.Available() {
		return templ.Join(web.VMPanel(machine, member), h.consolePanel(r, machine)), nil
	}
	return web.VMPanel(machine, member), nil
}

func (h *handler) readReplace(r *http.Request) ([]web.Proposal, error) {
	machine, err := h.Fleet.Machine(r.Context(), environmentOf(r), param(r, "name"))
	if err != nil {
		return nil, err
	}
	return []web.Proposal{{Set: machine.Set(), Intent: fleet.Intent{Kind: rollout.KindReplace, Machine: machine.Name}}}, nil
}

func (h *handler) cloudPanels(r *http.Request, cloud web.Subject) (templ.Component, error) {
	survey, err := h.Fleet.Survey(r.Context(), cloud.Key.Name)
	return web.CloudPanels(survey), err
}

func (h *handler) testCloud(r *http.Request) (templ.Component, error) {
	test, err := h.Fleet.TestCloud(r.Context(), param(r, "name"))
	return web.CloudTested(test), err
}

func (d documents) tryCloud(r *http.Request) (templ.Component, error) {
	editor, err := d.submitted(r)
	if err != nil {
		return nil, err
	}
	trial, err := d.Fleet.TryCloud(r.Context(), editor.Text)
	return web.CloudTried(trial), err
}

func (h *handler) removeUnexplainedVM(r *http.Request) (done, error) {
	cloud := keyOf(r, document.KindCloud)
	return done{web.DocumentURL(r.Context(), cloud), "The VM is destroyed."}, h.Fleet.RemoveUnexplainedVM(r.Context(), cloud.Name, param(r, "id"))
}
