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
	"rollcall/domain/stream"
	"rollcall/handlers/download"
	"rollcall/web"
)

const machinesOnOverview = 20

func (h *handler) nodeSetRoutes(r chi.Router) {
	r.Get("/nodesets", h.page(h.nodeSetsPage))
	r.Get("/nodesets/{name}", h.tab(document.KindNodeSet, web.OverviewTab, h.nodeSetOverview))
	r.Get("/nodesets/{name}/inventory", h.tab(document.KindNodeSet, "Inventory", h.inventoryTab))
	r.Get("/nodesets/{name}/inventory/download", h.file(h.downloadInventory))
	h.starts(r, "/nodesets/{name}/roll-out", starter{h.readRollOut, h.rollOutDialog})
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
	if set.Queued, err = h.queuedBehind(ctx, set.Status.Latest); err != nil {
		return nil, err
	}
	if set.Rehearsal, err = h.rehearsalPanel(r, subject, set.Pending); err != nil {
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
		return web.InventoryRefused(written.Format, written.version, refusal), nil
	}
	if err != nil {
		return nil, err
	}
	code, err := web.CodeOf("Inventory", written.content)
	return web.Inventory(subject, written.Format, written.version, code), err
}

func (h *handler) downloadInventory(r *http.Request) (download.File, error) {
	written, err := h.inventory(r)
	return download.File{Name: written.FileName, MediaType: written.MediaType, Content: written.content}, err
}
