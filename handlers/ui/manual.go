package ui

import (
	"cmp"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/docs"
	"rollcall/web"
)

func (h *handler) manualRoutes(r chi.Router) {
	r.Get("/manual", h.page(manualPage))
	r.Get("/manual/{page}", h.page(manualPage))
	r.Get("/manual/images/{picture}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, docs.Files(), "images/"+chi.URLParam(r, "picture"))
	})
}

func manualPage(r *http.Request) (templ.Component, error) {
	name := cmp.Or(chi.URLParam(r, "page"), docs.Index)
	page, err := docs.Render(name, func(target string) string { return web.ManualURL(r.Context(), target) })
	return web.ManualPage(page.Title, page.HTML, name == docs.Index), err
}
