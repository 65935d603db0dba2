package ui

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/web"
)

func (h *handler) tagRoutes(r chi.Router) {
	const one = "/imagestreams/{name}/tags/{tag}"
	r.Get("/imagestreams/{name}/move", h.page(h.moveDialog))
	r.Post("/imagestreams/{name}/move", h.action(h.moveTag))
	r.Get(one, h.page(h.tagPage))
	r.Post(one+"/lookup", h.action(h.lookUpTag))
	r.Post(one+"/delete", h.action(h.deleteTag))
}

func (h *handler) tagsPanel(r *http.Request, stream web.Subject) (templ.Component, error) {
	tags, err := h.Fleet.Tags(r.Context(), stream.Key.Name, pageOf(r))
	return web.TagsPanel(stream.Key, tags), err
}

func (h *handler) tagPage(r *http.Request) (templ.Component, error) {
	tag, err := h.Fleet.Tag(r.Context(), param(r, "name"), param(r, "tag"))
	if err != nil {
		return nil, err
	}
	history, err := h.Fleet.TagHistory(r.Context(), tag.Stream, tag.Name, pageOf(r))
	return web.TagPage(tag, history), err
}

func moveOf(r *http.Request) (tag, ref string) {
	return strings.TrimSpace(r.FormValue("tag")), strings.TrimSpace(r.FormValue("ref"))
}

func (h *handler) moveDialog(r *http.Request) (templ.Component, error) {
	tag, ref := moveOf(r)
	plan, err := h.Fleet.Plan(r.Context(), fleet.MoveTag(param(r, "name"), tag, ref))
	return web.MoveDialog(keyOf(r, document.KindImageStream), tag, ref, plan), err
}

func (h *handler) moveTag(r *http.Request) (done, error) {
	tag, ref := moveOf(r)
	plan, err := h.Fleet.Apply(r.Context(), confirmed(r, fleet.MoveTag(param(r, "name"), tag, ref)))
	if err != nil {
		return done{}, err
	}
	return done{web.TagURL(r.Context(), param(r, "name"), tag), web.Moved(plan)}, nil
}

func (h *handler) lookUpTag(r *http.Request) (done, error) {
	tag, err := h.Fleet.LookUpTag(r.Context(), param(r, "name"), param(r, "tag"))
	return done{to: web.TagURL(r.Context(), tag.Stream, tag.Name)}, err
}

func (h *handler) deleteTag(r *http.Request) (done, error) {
	err := h.Fleet.DeleteTag(r.Context(), param(r, "name"), param(r, "tag"))
	return done{web.DocumentURL(r.Context(), keyOf(r, document.KindImageStream)), "Deleted the tag " + param(r, "tag") + "."}, err
}
