package ui

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/web"
)

func (h *handler) readRollOut(r *http.Request) ([]web.Proposal, error) {
	if opening(r) {
		return h.suggestRollOut(r)
	}
	// Saved edits ship only if they were shown, so here a form that names no decision is out of date.
	if !r.PostForm.Has(web.DecisionField) && !h.namesSavedRevision(r) {
		r.PostForm.Set(web.DecisionField, "")
	}
	return propose(r, fleet.Intent{Kind: rollout.KindRollout, All: r.PostForm.Has("all"), Latest: r.PostForm.Has("latest")}), nil
}

// namesSavedRevision is for the first release's form, which has a digest in place of a decision. That says nothing of tags.
func (h *handler) namesSavedRevision(r *http.Request) bool {
	saved, err := h.Fleet.Revision(r.Context(), setOf(r), 0)
	return err == nil && saved.Digest() == r.PostFormValue("reviewed") && !r.PostForm.Has("latest")
}

// suggestRollOut takes the tags' images, unless one was rolled back or replaced by hand. With nothing new, it runs every machine again.
func (h *handler) suggestRollOut(r *http.Request) ([]web.Proposal, error) {
	triggers, err := h.Fleet.Triggers(r.Context(), setOf(r))
	if err != nil {
		return nil, err
	}
	behind := triggers.Behind()
	latest := len(behind) > 0 && !slices.ContainsFunc(behind, func(image fleet.ImageTriggerStatus) bool { return image.Overruled })
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	return propose(r, fleet.Intent{Kind: rollout.KindRollout, Latest: latest, All: !latest && status.Machines.OutOfDate == 0}), err
}

func (h *handler) rollOutDialog(r *http.Request, review web.Review) (templ.Component, error) {
	compiled, err := h.Fleet.Revision(r.Context(), setOf(r), 0)
	if err != nil {
		return nil, err
	}
	triggers, err := h.Fleet.Triggers(r.Context(), setOf(r))
	return web.RollOutReview(compiled, triggers, review), err
}

func readRetry(r *http.Request) ([]web.Proposal, error) {
	version, err := numberOf(param(r, "version"))
	return propose(r, fleet.Intent{Kind: rollout.KindRetry, Version: version}), err
}

func (h *handler) retryDialog(r *http.Request, review web.Review) (templ.Component, error) {
	shipment, err := h.Fleet.Shipment(r.Context(), setOf(r), review.Proposals[0].Intent.Version)
	return web.RetryDialog(shipment.Superseded, review), err
}
