package ui

import (
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/fault"
	"rollcall/web"
)

func (h *handler) freezeRoutes(r chi.Router) {
	r.Get("/freeze", h.page(h.freezeDialog))
	r.Post("/freeze", h.action(h.startFreeze))
	r.Post("/freeze/lift", h.action(h.liftFreeze))
}

func (h *handler) freezeDialog(r *http.Request) (templ.Component, error) {
	freeze, err := h.Fleet.Freeze(r.Context())
	return web.FreezeDialog(freeze), err
}

func (h *handler) startFreeze(r *http.Request) (done, error) {
	var until time.Time
	if written := r.PostFormValue("until"); written != "" {
		var err error
		if until, err = time.Parse("2006-01-02T15:04", written); err != nil {
			return done{}, fault.New(fault.Invalid, "%.40q is not a date and time; write one such as 2030-01-31T08:00, or none.", written)
		}
	}
	_, err := h.Fleet.StartFreeze(r.Context(), r.PostFormValue("reason"), until)
	return done{to: web.URL(r.Context(), "rollouts")}, err
}

func (h *handler) liftFreeze(r *http.Request) (done, error) {
	return done{web.URL(r.Context(), "rollouts"), "The freeze is lifted."}, h.Fleet.LiftFreeze(r.Context())
}
