package ui

import (
	"context"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

const quickResults = 6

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
