package ui

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/web"
)

// comparedChoices is how many of the latest rollouts a comparison or a rollback offers. Their addresses take any.
const comparedChoices = 200

func (h *handler) rollbackRoutes(r chi.Router) {
	h.starts(r, "/nodesets/{name}/rollback", starter{readRollback, h.rollbackDialog})
	r.Get("/nodesets/{name}/compare", h.tab(document.KindNodeSet, "Rollouts", h.comparison))
}

func readRollback(r *http.Request) ([]web.Proposal, error) {
	to, err := numberOf(r.FormValue("to"))
	return propose(r, fleet.Intent{Kind: rollout.KindRollback, ToVersion: to, EarlierSecrets: r.PostForm.Has("earlier-secrets")}), err
}

func (h *handler) rollbackDialog(r *http.Request, review web.Review) (templ.Component, error) {
	line, err := h.Fleet.GoodLine(r.Context(), setOf(r))
	slices.Reverse(line)
	return web.RollbackReview(line[:min(len(line), comparedChoices)], review), err
}

// comparison compares, by default, the latest rollout with the one before it.
func (h *handler) comparison(r *http.Request, subject web.Subject) (templ.Component, error) {
	from, fromErr := numberOf(r.FormValue("from"))
	to, toErr := numberOf(r.FormValue("to"))
	latest, err := h.Fleet.RolloutSummaries(r.Context(), subject.Key, paging.Request{Limit: comparedChoices})
	if err := errors.Join(fromErr, toErr, err); err != nil {
		return nil, err
	}
	choices := slices.DeleteFunc(latest.Items, func(choice *rollout.Rollout) bool { return choice.Job != nil })
	for _, choice := range choices {
		if to = cmp.Or(to, choice.Version); choice.Version < to {
			from = cmp.Or(from, choice.Version)
		}
	}
	from = cmp.Or(from, to)
	difference, err := h.Fleet.CompareRollouts(r.Context(), subject.Key, from, to)
	return web.RolloutComparison(subject.Key, choices, from, to, difference), err
}

func (h *handler) rollbackButtons(r *http.Request, shown *rollout.Rollout) (templ.Component, error) {
	if shown.Job != nil || shown.Phase.Active() || shown.Former {
		return nil, nil
	}
	latest, err := h.Fleet.LatestVersion(r.Context(), shown.Key())
	return web.RollbackButtons(shown, latest), err
}

func (h *handler) guardsPanel(r *http.Request, shown *rollout.Rollout) (templ.Component, error) {
	if shown.Phase != rollout.Failed || !shown.Policy.RollsBack() {
		return web.GuardsPanel(shown, nil), nil
	}
	next, err := h.Fleet.Rollout(r.Context(), shown.Key(), shown.Version+1)
	if fault.Is(err, fault.NotFound) || err == nil && next.Rollback == nil {
		next, err = nil, nil
	}
	return web.GuardsPanel(shown, next), err
}
