package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/web"
)

// feedRoutes are about hosts from nodesFrom, and Secrets from Vault.
func (h *handler) feedRoutes(r chi.Router) {
	r.Post("/nodesets/{name}/discover", h.action(h.discover))
	r.Get("/nodesets/{name}/removals", h.page(h.removalsDialog))
	r.Post("/nodesets/{name}/removals", h.action(h.allowRemovals))
	r.Post("/secrets/{name}/fetch", h.action(h.fetchSecret))
}

func (h *handler) feedPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	feed, err := h.Fleet.Feed(r.Context(), subject.Key)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stored, err := h.Fleet.Document(r.Context(), subject.Key, 0)
	if err != nil {
		return nil, err
	}
	return web.FeedPanel(stored.Document, feed), nil
}

func (h *handler) discover(r *http.Request) (done, error) {
	plan, err := h.Fleet.Discover(r.Context(), setOf(r), fleet.Removals{})
	return afterReading(r, setOf(r), plan, err)
}

func (h *handler) fetchSecret(r *http.Request) (done, error) {
	key := keyOf(r, document.KindSecret)
	plan, err := h.Fleet.FetchSecret(r.Context(), key.Name)
	return afterReading(r, key, plan, err)
}

func afterReading(r *http.Request, key document.Key, plan *fleet.Plan, err error) (done, error) {
	page := web.DocumentURL(r.Context(), key)
	switch {
	case fault.Is(err, fault.Invalid), fault.Is(err, fault.Conflict): // which the page shows
		return done{to: page}, nil
	case err != nil:
		return done{}, err
	}
	return done{page, web.ReadingInWords(key, plan)}, nil
}

func (h *handler) removalsDialog(r *http.Request) (templ.Component, error) {
	feed, err := h.Fleet.Feed(r.Context(), setOf(r))
	if err == nil && feed.Loss == nil {
		err = fault.New(fault.Conflict, "No removal waits for you any more; reload the page.")
	}
	return web.RemovalsDialog(feed), err
}

func (h *handler) allowRemovals(r *http.Request) (done, error) {
	reviewed := r.PostFormValue("loss")
	plan, err := h.Fleet.Discover(r.Context(), setOf(r), fleet.Removals{Allowed: reviewed != "", Loss: reviewed})
	if fault.Is(err, fault.Conflict) {
		err = fault.New(fault.Conflict, "By now the source has lost other hosts than these, so nothing was removed. Close this, and review them again.")
	}
	if err != nil {
		return done{}, err
	}
	return afterReading(r, setOf(r), plan, nil)
}
