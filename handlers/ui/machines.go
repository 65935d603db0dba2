package ui

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/inventory"
	"rollcall/web"
)

func (h *handler) machineRoutes(r chi.Router) {
	r.Get("/machines", h.page(h.machinesPage))
	r.Get("/machines/{name}", h.machineTab(web.OverviewTab, h.machineOverview))
	r.Post("/machines/{name}/forget", h.action(h.forgetMachine))
	r.Post("/machines/{name}/forget-host-key", h.action(h.forgetHostKey))
	r.Get("/selection/{action}", h.serveSelection)
	r.Post("/selection/{action}", h.serveSelection)
}

// machineTab serves one tab of the machine that the path names. Its label is one of web's machineTabs.
func (h *handler) machineTab(label string, load func(*http.Request, *fleet.Machine) (templ.Component, error)) http.HandlerFunc {
	return h.page(func(r *http.Request) (templ.Component, error) {
		machine, err := h.Fleet.Machine(r.Context(), environmentOf(r), param(r, "name"))
		if err != nil {
			return nil, err
		}
		content, err := load(r, machine)
		return web.MachinePage(machine, label, content), err
	})
}

func machineQueryOf(r *http.Request) fleet.MachineQuery {
	return fleet.MachineQuery{Environment: environmentOf(r), Text: r.FormValue("q"), Sort: r.FormValue("sort")}
}

func (h *handler) machinesPage(r *http.Request) (templ.Component, error) {
	machines, err := h.Fleet.Machines(r.Context(), machineQueryOf(r), pageOf(r))
	if refusal, is := errors.AsType[*fault.Error](err); is && refusal.Code == fault.Invalid {
		return web.MachinesPage(machines, refusal), nil
	}
	return web.MachinesPage(machines, nil), err
}

func (h *handler) machineOverview(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	ctx, view := r.Context(), web.MachineView{Machine: machine}
	vars, err := h.Fleet.MachineVars(ctx, machine.Environment, machine.Name)
	if err != nil {
		return nil, err
	}
	wanted := strings.ToLower(strings.TrimSpace(r.FormValue("var")))
	vars = slices.DeleteFunc(vars, func(v inventory.Explained) bool { return !strings.Contains(strings.ToLower(v.Name), wanted) })
	// What people wrote comes before what is generated.
	generated := func(v inventory.Explained) string { return strconv.FormatBool(v.Source.Kind == document.KindNetwork) }
	if view.Vars, err = cutRanked(r, vars, func(v inventory.Explained) string { return v.Name }, generated); err != nil {
		return nil, err
	}
	if view.Pending, err = h.Fleet.MachinePending(ctx, machine.Environment, machine.Name); err != nil {
		return nil, err
	}
	if view.History, err = h.Fleet.MachineHistory(ctx, machine.Environment, machine.Name); err != nil {
		return nil, err
	}
	view.Panels, err = gather(r, machine, h.vmPanel)
	return web.MachineOverview(view), err
}

func (h *handler) forgetMachine(r *http.Request) (done, error) {
	name := param(r, "name")
	return done{web.URL(r.Context(), "machines"), name + " is forgotten, and its addresses are free."}, h.Fleet.ForgetMachine(r.Context(), environmentOf(r), name)
}

func (h *handler) forgetHostKey(r *http.Request) (done, error) {
	name := param(r, "name")
	return done{web.URL(r.Context(), "machines", name), "The next key that " + name + " shows is trusted."}, h.Fleet.ForgetHostKey(r.Context(), environmentOf(r), name)
}
