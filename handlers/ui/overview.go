package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

const recentChanges = 8

func (h *handler) overviewPage(r *http.Request) (_ templ.Component, err error) {
	ctx, o := r.Context(), web.Overview{}
	if o.Sets, err = h.Fleet.Statuses(ctx, environmentOf(r)); err != nil {
		return nil, err
	}
	if o.Needs, err = h.Fleet.Concerns(ctx, environmentOf(r)); err != nil {
		return nil, err
	}
	if len(o.Sets) == 0 {
		if o.Stuck, err = h.stuckElsewhere(r); err != nil {
			return nil, err
		}
		o.Has, err = h.has(ctx, document.KindSecret, document.KindPlaybook)
		return web.OverviewPage(o), err
	}
	if o.Cells, err = h.cells(ctx, o.Sets); err != nil {
		return nil, err
	}
	o.Changes, err = h.Fleet.FindVersions(ctx, fleet.VersionQuery{Environment: environmentOf(r)}, paging.Request{Limit: recentChanges})
	return web.OverviewPage(o), err
}

func (h *handler) needsPage(r *http.Request) (templ.Component, error) {
	needs, err := h.Fleet.Concerns(r.Context(), environmentOf(r))
	if err != nil {
		return nil, err
	}
	page, err := paging.Slice(needs, pageOf(r))
	return web.NeedsPage(page), err
}

func (h *handler) has(ctx context.Context, kinds ...document.Kind) (map[document.Kind]bool, error) {
	has := map[document.Kind]bool{}
	for _, kind := range kinds {
		docs, err := h.Fleet.Catalogue(ctx, kind, "", paging.Request{Limit: 1})
		if err != nil {
			return nil, err
		}
		has[kind] = docs.Total > 0
	}
	return has, nil
}

// cells returns the machines of the node sets that the fleet map has room for.
func (h *handler) cells(ctx context.Context, sets []fleet.Status) (map[string][]*fleet.Machine, error) {
	cells, room := map[string][]*fleet.Machine{}, web.MostCellsInAll
	for _, set := range sets[:min(len(sets), web.SetsOnMap)] {
		if set.Machines.Total > min(room, web.MostCells) {
			continue
		}
		machines, err := h.machinesOf(ctx, set.Name, web.MostCells)
		if err != nil {
			return nil, err
		}
		cells[set.Name], room = machines.Items, room-set.Machines.Total
	}
	return cells, nil
}

func (h *handler) machinesOf(ctx context.Context, set string, limit int) (paging.Page[*fleet.Machine], error) {
	return h.Fleet.Machines(ctx, fleet.MachineQuery{Environment: web.Environment(ctx), Text: "set:" + set}, paging.Request{Limit: limit})
}
