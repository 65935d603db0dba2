package api

import (
	"context"
	"net/http"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

func (a *api) promotionRoutes() {
	answer(a, http.StatusOK, "GET /promotions", "List how each node set with a promotion stands, in every environment", func(ctx context.Context, _ *struct{}) (paging.Page[*fleet.Promotion], error) {
		return whole(a.Fleet.Promotions(ctx, document.Key{}))
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/promotion", "Show what is ready and what is waiting upstream", func(ctx context.Context, in *Named) (*fleet.Promotion, error) {
		return a.Fleet.Promotion(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "POST /nodesets/{name}/promotion/plan", "Show what promoting would do", func(ctx context.Context, in *Named) (*fleet.Plan, error) {
		return a.Fleet.PlanPromotion(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "POST /nodesets/{name}/promote", "Save what the upstream has proved, or answer 409 with the reason", func(ctx context.Context, in *struct {
		Named
		IfMatch string `header:"If-Match" doc:"The id of the plan that was reviewed. Any other plan is refused with 412."`
	}) (*fleet.Plan, error) {
		return a.Fleet.Promote(ctx, in.nodeSet(), ifMatchTags(ctx)...)
	})
}
