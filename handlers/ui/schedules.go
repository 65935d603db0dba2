package ui

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"rollcall/domain/fleet"
	"rollcall/web"
)

func (h *handler) stoppedSchedules(r *http.Request, subject web.Subject) (templ.Component, error) {
	appointments, err := h.Fleet.Schedules(r.Context(), subject.Key)
	stopped := slices.DeleteFunc(appointments, func(a fleet.Appointment) bool { return a.Stopped == "" })
	if len(stopped) == 0 {
		return nil, err
	}
	return web.StoppedSchedules(subject.Key, stopped), err
}

func (h *handler) takeOverSchedules(r *http.Request) (done, error) {
	return done{web.DocumentURL(r.Context(), setOf(r)), "They run as you now."}, h.Fleet.TakeOverSchedules(r.Context(), setOf(r))
}
