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
	freezes, err := h.Fleet.Freezes(r.Context())
	if err != nil {
		return nil, err
	}
	environments, err := h.Fleet.Environments(r.Context())
	return web.FreezesDialog(freezes, environments), err
}

func (h *handler) startFreeze(r *http.Request) (done, error) {
	until, err := localMoment(r.PostFormValue("until"), r.PostFormValue("zone"))
	if err != nil {
		return done{}, err
	}
	freeze, err := h.Fleet.FreezeEnvironments(r.Context(), r.PostForm["environments"], r.PostFormValue("reason"), until)
	result := done{to: web.URL(r.Context(), "rollouts")}
	if err == nil && !freeze.Covers(environmentOf(r)) { // and so has no banner there
		result.message = "You have frozen " + freeze.Subject() + "."
	}
	return result, err
}

// localMoment reads a date and time in the browser's zone, which is UTC if it names none. Nothing written is the zero time.
func localMoment(written, zone string) (time.Time, error) {
	if written == "" {
		return time.Time{}, nil
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return time.Time{}, fault.New(fault.Invalid, "The server does not know the time zone %.60q; leave the time out, or use the command line.", zone)
	}
	moment, err := time.ParseInLocation("2006-01-02T15:04", written, location)
	if err != nil {
		return time.Time{}, fault.New(fault.Invalid, "%.40q is not a date and time; write one such as 2030-01-31T08:00, or none.", written)
	}
	return moment.UTC(), nil
}

func (h *handler) liftFreeze(r *http.Request) (done, error) {
	return done{web.URL(r.Context(), "rollouts"), "The freeze is lifted."}, h.Fleet.LiftFreezeOf(r.Context(), r.PostForm["environments"])
}
