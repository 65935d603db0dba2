package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

const (
	recentChanges = 8
	quickResults  = 6
)

// overviewPanels are what other features add beside the fleet map. A panel may be nil.
func (h *handler) overviewPanels() []func(*http.Request, []fleet.Status) (templ.Component, error) {
	return []func(*http.Request, []fleet.Status) (templ.Component, error){h.troubledPools, h.stalledTriggers}
}

func (h *handler) overviewPage(r *http.Request) (_ templ.Component, err error) {
	ctx, o := r.Context(), web.Overview{}
	if o.Sets, err = h.Fleet.Statuses(ctx, environmentOf(r)); err != nil {
		return nil, err
	}
	if len(o.Sets) == 0 {
		o.Has, err = h.has(ctx, document.KindSecret, document.KindPlaybook)
		return web.OverviewPage(o), err
	}
	if o.Cells, err = h.cells(ctx, o.Sets); err != nil {
		return nil, err
	}
	if o.Subnets, err = h.Fleet.Subnets(ctx, ""); err != nil {
		return nil, err
	}
	if o.Panels, err = gather(r, o.Sets, h.overviewPanels()); err != nil {
		return nil, err
	}
	o.Changes, err = h.Fleet.FindVersions(ctx, fleet.VersionQuery{Environment: environmentOf(r)}, paging.Request{Limit: recentChanges})
	return web.OverviewPage(o), err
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

// search lists results under the box as one types. Enter leads to the result, if there is only one.
func (h *handler) search(w http.ResponseWriter, r *http.Request) {
	text, page := strings.TrimSpace(r.FormValue("q")), paging.Request{Limit: pageSize}
	if isFragment(r) {
		page.Limit = quickResults
	}
	found, err := h.find(r.Context(), text, page)
	switch machines, docs := found.Machines.Items, found.Documents.Items; {
	case err != nil:
		h.refuse(w, r, err)
	case isFragment(r) && text == "":
		h.render(w, r, http.StatusOK, templ.NopComponent)
	case isFragment(r):
		h.render(w, r, http.StatusOK, web.SearchResults(found))
	case len(machines) == 1 && len(docs) == 0:
		h.finish(w, r, done{to: web.URL(r.Context(), "machines", machines[0].Name)}, nil)
	case len(machines) == 0 && len(docs) == 1:
		h.finish(w, r, done{to: web.DocumentURL(r.Context(), docs[0].Key)}, nil)
	default:
		h.render(w, r, http.StatusOK, web.SearchPage(found))
	}
}

func (h *handler) find(ctx context.Context, text string, page paging.Request) (found web.Found, err error) {
	found.Machines, err = h.Fleet.Machines(ctx, fleet.MachineQuery{Environment: web.Environment(ctx), Text: text}, page)
	if err != nil && !fault.Is(err, fault.Invalid) { // a filter that is half typed finds nothing
		return found, err
	}
	found.Documents, err = h.Fleet.FindVersions(ctx, fleet.VersionQuery{Environment: web.Environment(ctx), Name: text, Current: true}, page)
	return found, err
}

// cut returns the page that a request asks for, of a list that is all in memory.
func cut[T any](r *http.Request, items []T, key func(T) string) (paging.Page[T], error) {
	page := pageOf(r)
	after, err := page.After()
	seen := slices.IndexFunc(items, func(item T) bool { return key(item) == after }) + 1
	return paging.Cut(page, items[seen:], len(items), key), err
}
