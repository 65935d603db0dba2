package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/fleet"
	"rollcall/domain/source"
	"rollcall/web"
)

func (h *handler) triggerRoutes(r chi.Router) {
	r.Post("/nodesets/{name}/pause", h.action(h.pauseNodeSet))
	r.Post("/nodesets/{name}/take-over", h.action(h.takeOverSchedules))
	r.Get("/nodesets/{name}/unpause", h.page(h.unpauseDialog))
	r.Post("/nodesets/{name}/unpause", h.action(h.unpauseNodeSet))
	r.Get("/nodesets/{name}/resume-triggers", h.page(h.resumeTriggersDialog))
	r.Post("/nodesets/{name}/resume-triggers", h.action(h.resumeTriggers))
}

func (h *handler) triggersPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	triggers, err := h.Fleet.Triggers(r.Context(), subject.Key)
	if err != nil {
		return nil, err
	}
	status, err := h.Fleet.Status(r.Context(), subject.Key)
	if err != nil {
		return nil, err
	}
	target, err := h.Fleet.RollbackTarget(r.Context(), subject.Key)
	return web.TriggersPanel(subject.Key, triggers, status, target != nil), err
}

func (h *handler) pauseNodeSet(r *http.Request) (done, error) {
	_, err := h.Fleet.Apply(r.Context(), fleet.Rewrite(setOf(r), func(editor *source.Editor) (string, error) {
		return editor.With("true", "spec", "paused")
	}))
	return done{web.DocumentURL(r.Context(), setOf(r)), "Nothing starts on " + setOf(r).Name + " until it is unpaused."}, err
}

func unpausing(r *http.Request) fleet.Edit {
	return confirmed(r, fleet.Rewrite(setOf(r), func(editor *source.Editor) (string, error) { return editor.With("false", "spec", "paused") }))
}

func (h *handler) unpauseDialog(r *http.Request) (templ.Component, error) {
	plan, err := h.Fleet.Plan(r.Context(), unpausing(r))
	if err != nil {
		return nil, err
	}
	pending, err := h.Fleet.Pending(r.Context(), setOf(r))
	return web.UnpauseDialog(setOf(r), plan, pending), err
}

func (h *handler) unpauseNodeSet(r *http.Request) (done, error) {
	_, err := h.Fleet.Apply(r.Context(), unpausing(r))
	return done{web.DocumentURL(r.Context(), setOf(r)), setOf(r).Name + " is no longer paused."}, err
}

func (h *handler) resumeTriggersDialog(r *http.Request) (templ.Component, error) {
	triggers, err := h.Fleet.Triggers(r.Context(), setOf(r))
	if err != nil {
		return nil, err
	}
	pending, err := h.Fleet.Pending(r.Context(), setOf(r))
	return web.ResumeTriggersDialog(setOf(r), triggers, pending), err
}

func (h *handler) resumeTriggers(r *http.Request) (done, error) {
	_, err := h.Fleet.ResumeTriggers(r.Context(), setOf(r))
	return done{web.DocumentURL(r.Context(), setOf(r)), "The triggers of " + setOf(r).Name + " are on again."}, err
}
