package ui

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/domain/stream"
	"rollcall/handlers/download"
	"rollcall/web"
)

const machinesOnOverview = 20

func (h *handler) nodeSetRoutes(r chi.Router) {
	r.Get("/nodesets", h.page(h.nodeSetsPage))
	r.Get("/nodesets/{name}", h.tab(document.KindNodeSet, web.OverviewTab, h.nodeSetOverview))
	r.Get("/nodesets/{name}/inventory", h.tab(document.KindNodeSet, "Inventory", h.inventoryTab))
	r.Get("/nodesets/{name}/inventory/download", h.downloadInventory)
	r.Get("/nodesets/{name}/roll-out", h.page(h.rollOutDialog))
	r.Post("/nodesets/{name}/roll-out", h.action(h.rollOut))
	r.Post("/nodesets/{name}/probe", h.action(h.probe))
}

func setOf(r *http.Request) document.Key { return keyOf(r, document.KindNodeSet) }

func (h *handler) nodeSetsPage(r *http.Request) (templ.Component, error) {
	sets, err := h.Fleet.Statuses(r.Context(), environmentOf(r))
	if err != nil {
		return nil, err
	}
	page, err := cut(r, sets, func(set fleet.Status) string { return set.Name })
	return web.NodeSetsPage(page), err
}

func (h *handler) nodeSetOverview(r *http.Request, subject web.Subject) (_ templ.Component, err error) {
	ctx, set := r.Context(), web.NodeSet{Subject: subject}
	if set.Status, err = h.Fleet.Status(ctx, subject.Key); err != nil {
		return nil, err
	}
	if set.Pending, err = h.Fleet.Pending(ctx, subject.Key); err != nil {
		return nil, err
	}
	if set.Machines, err = h.machinesOf(ctx, subject.Key.Name, machinesOnOverview); err != nil {
		return nil, err
	}
	set.Panels, err = h.panels(r, subject)
	set.Panels = append(set.Panels, web.BaselineOffer(set))
	return web.NodeSetOverview(set), err
}

// writtenInventory is a node set's inventory in the format that a request asks for.
type writtenInventory struct {
	dialect.Format
	version int
	content stream.Output
}

func (h *handler) inventory(r *http.Request) (written writtenInventory, err error) {
	if written.Format, err = dialect.FormatNamed(r.FormValue("format")); err != nil {
		return written, err
	}
	if written.version, err = numberOf(r.FormValue("revision")); err != nil {
		return written, err
	}
	inventory, err := h.Fleet.Inventory(r.Context(), fleet.InventoryQuery{Environment: environmentOf(r), NodeSet: param(r, "name"), Version: written.version})
	if err != nil {
		return written, err
	}
	written.content, err = written.Output(inventory)
	return written, err
}

func (h *handler) inventoryTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	written, err := h.inventory(r)
	if refusal, is := errors.AsType[*fault.Error](err); is && refusal.Code == fault.Invalid && written.Output != nil {
		return web.Inventory(subject, written.Format, written.version, web.Padded(web.Refusal(refusal))), nil // which this format cannot carry
	}
	if err != nil {
		return nil, err
	}
	code, err := web.CodeOf("Inventory", written.content)
	return web.Inventory(subject, written.Format, written.version, code), err
}

func (h *handler) downloadInventory(w http.ResponseWriter, r *http.Request) {
	written, err := h.inventory(r)
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	download.File{Name: written.FileName, MediaType: written.MediaType, Content: written.content}.ServeHTTP(w, r)
}

func (h *handler) rollOutDialog(r *http.Request) (templ.Component, error) {
	compiled, err := h.Fleet.Revision(r.Context(), setOf(r), 0)
	if err != nil {
		return nil, err
	}
	triggers, err := h.Fleet.Triggers(r.Context(), setOf(r))
	if err != nil {
		return nil, err
	}
	plan, err := h.Fleet.Pending(r.Context(), setOf(r))
	return web.RollOutDialog(compiled, plan, triggers), err
}

func (h *handler) rollOut(r *http.Request) (done, error) {
	compiled, err := h.Fleet.Revision(r.Context(), setOf(r), 0)
	if err != nil {
		return done{}, err
	}
	if compiled.Digest() != r.PostFormValue("reviewed") {
		return done{}, fault.New(fault.Stale, "The node set has changed since this plan was shown. Close this, and press Roll out to review it again.")
	}
	latest, err := h.takesLatest(r)
	if err != nil {
		return done{}, err
	}
	started, err := h.Fleet.Instantiate(r.Context(), setOf(r), fleet.Request{Latest: latest, Force: true, Selection: fleet.Selection{All: r.PostForm.Has("all")}})
	return h.started(r, started, err)
}

func (h *handler) probe(r *http.Request) (done, error) {
	started, err := h.Fleet.RunJob(r.Context(), setOf(r), rollout.Job{Probe: true}, nil)
	return h.started(r, started, err)
}

// started leads to a rollout's page.
func (h *handler) started(r *http.Request, started *rollout.Rollout, err error) (done, error) {
	if started == nil {
		return done{web.DocumentURL(r.Context(), setOf(r)), "Nothing calls for a rollout."}, err
	}
	return done{to: web.RolloutURL(r.Context(), started)}, err
}
