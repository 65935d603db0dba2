package ui

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/web"
)

// A starter is a dialog that starts a rollout or a job. What that would do is for Fleet.Decide to say.
type starter struct {
	// read returns what the form asks of each node set or, as the dialog opens, what it suggests.
	read   func(*http.Request) ([]web.Proposal, error)
	dialog func(*http.Request, web.Review) (templ.Component, error)
}

func opening(r *http.Request) bool { return r.Method != http.MethodPost }

// propose puts an intent to the node set that the path names.
func propose(r *http.Request, intent fleet.Intent) []web.Proposal {
	return []web.Proposal{{Set: setOf(r), Intent: intent}}
}

// plainStarter is one whose form has no fields.
func plainStarter(intent fleet.Intent) starter {
	return starter{
		read:   func(r *http.Request) ([]web.Proposal, error) { return propose(r, intent), nil },
		dialog: plainDialog,
	}
}

func plainDialog(_ *http.Request, review web.Review) (templ.Component, error) {
	return web.PlainDialog(review), nil
}

func (h *handler) starts(r chi.Router, pattern string, s starter) {
	r.Get(pattern, h.serveStarter(s))
	r.Post(pattern, h.serveStarter(s))
}

// serveStarter opens the dialog, decides again as its fields change, and acts when it is confirmed.
func (h *handler) serveStarter(s starter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		review, err := h.review(r, s)
		editing := r.URL.Query().Has(web.ReviewParameter)
		switch {
		case editing && fault.Is(err, fault.Invalid):
			h.renderReview(w, r, http.StatusOK, web.Review{Proposals: []web.Proposal{{Refusal: refusalOf(r, err)}}})
		case err != nil:
			h.refuse(w, r, err)
		case editing:
			h.renderReview(w, r, http.StatusOK, review)
		case opening(r):
			h.page(func(r *http.Request) (templ.Component, error) { return s.dialog(r, review) })(w, r)
		default:
			h.confirm(w, r, review)
		}
	}
}

// review decides each proposal. A refusal that another choice or a later moment could lift is part of the answer.
func (h *handler) review(r *http.Request, s starter) (web.Review, error) {
	proposals, err := s.read(r)
	if err != nil {
		return web.Review{}, err
	}
	for i := range proposals {
		p := &proposals[i]
		if err := access.RequireOn(r.Context(), p.Intent.Needs(), p.Set); err != nil && !opening(r) {
			return web.Review{}, err
		}
		p.Intent.Attended = true
		p.Decision, err = h.Fleet.Decide(r.Context(), p.Set, p.Intent)
		if fault.Is(err, fault.Conflict) || fault.Is(err, fault.Invalid) {
			p.Decision, p.Refusal = nil, refusalOf(r, err)
		} else if err != nil {
			return web.Review{}, err
		}
	}
	return web.Review{Proposals: proposals}, nil
}

// objection says why a form does not confirm what would happen now, or is empty. One that names no decision takes any.
func objection(r *http.Request, review web.Review) (status int, why web.Objection) {
	shown := r.PostForm[web.DecisionField]
	for _, p := range review.Proposals {
		switch {
		case p.Refusal != nil:
			return refusals[p.Refusal.Code].status, web.Refused
		case len(shown) > 0 && !slices.Contains(shown, p.Decision.ID):
			return http.StatusPreconditionFailed, web.Outdated
		case p.Decision.LosesDisks() && !slices.Contains(r.PostForm[web.LossField], p.Decision.ID):
			return http.StatusUnprocessableEntity, web.LossUnconfirmed
		}
	}
	return http.StatusOK, ""
}

func (h *handler) confirm(w http.ResponseWriter, r *http.Request, review web.Review) {
	var status int
	if status, review.Objection = objection(r, review); review.Objection != "" {
		h.renderReview(w, r, status, review)
		return
	}
	var started *rollout.Rollout
	for i, p := range review.Proposals {
		var err error
		p.Intent.Decision = p.Decision.ID
		started, err = h.Fleet.Act(r.Context(), p.Set, p.Intent)
		if fault.Is(err, fault.Stale) && i == 0 {
			h.reviewAgain(w, r, review)
			return
		}
		if err != nil {
			h.refuse(w, r, partly(r, err, i, "node set"))
			return
		}
	}
	switch sets := len(review.Proposals); {
	case sets > 1:
		h.finish(w, r, done{web.URL(r.Context(), "rollouts"), "Started in " + web.Count(sets, "node set") + "."}, nil)
	case started == nil:
		h.finish(w, r, done{web.DocumentURL(r.Context(), review.Proposals[0].Set), "Nothing calls for a rollout."}, nil)
	default:
		h.finish(w, r, done{to: web.RolloutURL(r.Context(), started)}, nil)
	}
}

// reviewAgain is for a decision that went stale between its check here and the one in Act.
func (h *handler) reviewAgain(w http.ResponseWriter, r *http.Request, stale web.Review) {
	review, err := h.review(r, starter{read: func(*http.Request) ([]web.Proposal, error) { return stale.Proposals, nil }})
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	review.Objection = web.Outdated
	h.renderReview(w, r, http.StatusPreconditionFailed, review)
}

// renderReview replaces the decision in the open dialog, and leaves its fields as they were typed.
func (h *handler) renderReview(w http.ResponseWriter, r *http.Request, status int, review web.Review) {
	w.Header().Set("HX-Retarget", "#decision")
	w.Header().Set("HX-Reswap", "outerHTML")
	h.render(w, r, status, web.Reviewed(review))
}
