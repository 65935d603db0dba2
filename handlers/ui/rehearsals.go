package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
	"rollcall/handlers/download"
	"rollcall/web"
)

func (h *handler) rehearsalRoutes(r chi.Router) {
	const one = "/nodesets/{name}/rehearsals/{id}"
	r.Get("/nodesets/{name}/rehearse", h.page(h.rehearseDialog))
	r.Post("/nodesets/{name}/rehearse", h.action(h.rehearse))
	r.Get("/nodesets/{name}/rehearsals", h.tab(document.KindNodeSet, web.RehearsalsTab, h.rehearsalsTab))
	r.Get(one, h.page(h.rehearsalPage))
	r.Get(one+"/report", h.page(h.rehearsalReport))
	r.Get(one+"/log", h.file(h.downloadRehearsalLog))
	r.Get(one+"/machines/{node}", h.page(h.rehearsedMachine))
	r.Post(one+"/cancel", h.cancelRehearsal)
	r.Get("/nodesets/{name}/rollouts/{version}/machines/{node}", h.page(h.changedMachine))
	r.Get("/machines/{name}/history", h.machineTab(web.HistoryTab, h.historyTab))
}

func (h *handler) rehearseDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	return web.RehearseDialog(setOf(r), status.Machines.OutOfDate), err
}

func (h *handler) rehearse(r *http.Request) (done, error) {
	request := fleet.RehearsalRequest{Limit: wordsIn(r, "machines")}
	if err := request.Sample.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(r.PostFormValue("sample")), "0"))); err != nil {
		return done{}, fault.New(fault.Invalid, "The sample %v.", err)
	}
	started, err := h.Fleet.Rehearse(r.Context(), setOf(r), request)
	if err != nil {
		return done{}, err
	}
	return done{to: web.RehearsalURL(r.Context(), started)}, nil
}

// rehearse answers with a dialog over the editor, so that what was typed stays.
func (d documents) rehearse(r *http.Request) (templ.Component, error) {
	p, err := d.propose(r)
	if err != nil {
		return nil, err
	}
	started, err := d.Fleet.RehearseEdit(r.Context(), p.edit, fleet.RehearsalRequest{})
	if err != nil {
		return nil, err
	}
	return d.followRehearsals(r, started)
}

func (h *handler) followRehearsals(r *http.Request, started []fleet.StartedRehearsal) (_ templ.Component, err error) {
	rehearsals := make([]*rehearsal.Rehearsal, len(started))
	for i, one := range started {
		if rehearsals[i], err = h.Fleet.Rehearsal(r.Context(), one.Key(), one.ID); err != nil {
			return nil, err
		}
	}
	return web.RehearsedEdit(rehearsals), nil
}

func (h *handler) rehearsalsTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	rehearsals, err := h.Fleet.Rehearsals(r.Context(), subject.Key, pageOf(r))
	return web.Rehearsals(rehearsals), err
}

// rehearsalPanel shows the last rehearsal, as long as that is of the saved revision and its change is still to come.
func (h *handler) rehearsalPanel(r *http.Request, subject web.Subject, pending fleet.NodeSetPlan) (templ.Component, error) {
	if len(pending.Machines) == 0 {
		return nil, nil
	}
	last, err := h.Fleet.Rehearsals(r.Context(), subject.Key, paging.Request{Limit: 1})
	if err != nil || len(last.Items) == 0 || !last.Items[0].Current {
		return nil, err
	}
	return web.LastRehearsal(last.Items[0]), nil
}

func (h *handler) rehearsalPage(r *http.Request) (templ.Component, error) {
	found, err := h.Fleet.Rehearsal(r.Context(), setOf(r), param(r, "id"))
	return web.RehearsalPage(found), err
}

func (h *handler) rehearsalReport(r *http.Request) (templ.Component, error) {
	found, err := h.Fleet.Rehearsal(r.Context(), setOf(r), param(r, "id"))
	return web.RehearsalReport(found), err
}

func (h *handler) downloadRehearsalLog(r *http.Request) (download.File, error) {
	version := rollout.RehearsalVersion(param(r, "id"))
	log, err := h.Fleet.WholeLog(r.Context(), setOf(r), version, fleet.LogQuery{})
	return download.File{Name: fmt.Sprintf("%s-rehearsal%d.log", param(r, "name"), version), MediaType: "text/plain; charset=utf-8", Content: log}, err
}

// cancelRehearsal leaves the page as it is, which learns of it by itself and may hold an edit.
func (h *handler) cancelRehearsal(w http.ResponseWriter, r *http.Request) {
	if _, err := h.Fleet.CancelRehearsal(r.Context(), setOf(r), param(r, "id")); err != nil {
		h.refuse(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (h *handler) rehearsedMachine(r *http.Request) (templ.Component, error) {
	effects, err := h.Fleet.RehearsalOn(r.Context(), setOf(r), param(r, "id"), param(r, "node"))
	return web.MachineEffects(setOf(r), "What rehearsal "+param(r, "id")+" foresees on "+param(r, "node"), effects, isFragment(r)), err
}

func (h *handler) changedMachine(r *http.Request) (templ.Component, error) {
	version, err := numberOf(param(r, "version"))
	if err != nil {
		return nil, err
	}
	effects, err := h.Fleet.EffectsOn(r.Context(), setOf(r), version, param(r, "node"))
	return web.MachineEffects(setOf(r), fmt.Sprintf("The effects of number %d on %s", version, param(r, "node")), effects, isFragment(r)), err
}

// addEffects gives a rollout's page its rehearsal until it begins, and from then on what it has done.
func (h *handler) addEffects(r *http.Request, view *web.RolloutView) (err error) {
	switch {
	case view.Begun() && (view.Job == nil || !view.Job.Probe) && (view.Phase != rollout.Running || view.Count() <= mostComparedLive):
		effects, err := h.Fleet.Effects(r.Context(), view.Key(), view.Version)
		view.Effects = &effects
		return err
	case !view.Begun() && view.Rehearsal != nil:
		view.Rehearsed, err = h.Fleet.Rehearsal(r.Context(), view.Key(), view.Rehearsal.ID)
	}
	return err
}

func (h *handler) historyTab(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	visits, err := h.Fleet.MachineHistory(r.Context(), machine.Environment, machine.Name)
	if err != nil {
		return nil, err
	}
	path := strings.ToLower(strings.TrimSpace(r.FormValue("path")))
	var history []web.VisitEffects
	for _, visit := range visits {
		effects, err := h.Fleet.ChangesOn(r.Context(), document.KindNodeSet.Key(machine.Environment, visit.NodeSet), visit.Version, machine.Name)
		if err != nil {
			return nil, err
		}
		effects = slices.DeleteFunc(effects, func(e rehearsal.Effect) bool { return !strings.Contains(strings.ToLower(e.Path), path) })
		if path == "" || len(effects) > 0 {
			history = append(history, web.VisitEffects{Visit: visit, Effects: effects})
		}
	}
	page, err := paging.Slice(history, paging.Request{Limit: web.VisitsOnPage, Cursor: r.FormValue("cursor")})
	return web.MachineHistory(machine, page), err
}
