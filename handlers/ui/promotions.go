package ui

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/web"
)

func (h *handler) promotionRoutes(r chi.Router) {
	r.Get("/promotions", h.page(h.promotionsPage))
	r.Get("/nodesets/{name}/promote", h.page(h.promoteDialog))
	r.Post("/nodesets/{name}/promote", h.action(h.promote))
}

func (h *handler) promotionsPage(r *http.Request) (templ.Component, error) {
	promotions, err := h.Fleet.Promotions(r.Context(), document.Key{})
	if err != nil {
		return nil, err
	}
	page, err := cut(r, web.Chains(promotions), web.Chain.Name)
	return web.PromotionsPage(page), err
}

// promotionPanel shows what comes to a node set, and where it is promoted to.
func (h *handler) promotionPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	own, err := h.Fleet.Promotion(r.Context(), subject.Key)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	onward, err := h.Fleet.Promotions(r.Context(), subject.Key)
	if own == nil && len(onward) == 0 {
		return nil, err
	}
	return web.PromotionPanel(own, onward), err
}

func (h *handler) promoteDialog(r *http.Request) (templ.Component, error) {
	plan, err := h.Fleet.PlanPromotion(r.Context(), setOf(r))
	return web.PromoteDialog(setOf(r), plan), err
}

func (h *handler) promote(r *http.Request) (done, error) {
	set := setOf(r)
	plan, err := h.Fleet.Promote(r.Context(), set, r.PostForm["plan"]...)
	if err != nil {
		return done{}, err
	}
	message := "Promoted. Roll " + set.Name + " out to bring it to the machines."
	if slices.ContainsFunc(plan.NodeSets, func(planned fleet.NodeSetPlan) bool { return planned.StartsRollout }) {
		message = "Promoted. A rollout has started."
	}
	return done{web.DocumentURL(r.Context(), set), message}, nil
}
