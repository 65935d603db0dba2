package api

import (
	"context"
	"net/http"

	"rollcall/domain/dialect"
	"rollcall/domain/fleet"
)

type submission struct {
	InEnvironment
	Name    string `query:"name" doc:"The name of an imported node set."`
	IfMatch string `header:"If-Match" doc:"The id of the plan that was reviewed. Any other plan is refused with 412."`
	files
}

func (in *submission) edit() fleet.Edit {
	options := dialect.Options{Environment: in.Environment, Name: in.Name, VaultPassword: in.upload.VaultPassword}
	return fleet.Import(in.upload.Files, options)
}

func (a *api) applyRoutes() {
	answer(a, http.StatusOK, "POST /plan", "Show what saving documents would do", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.Plan(ctx, in.edit().WithOutlook())
	})
	answer(a, http.StatusOK, "POST /apply", "Save documents, all or none", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.ApplyReviewed(ctx, in.edit(), ifMatchTags(ctx)...)
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/pending", "Show what a rollout would do now", func(ctx context.Context, in *Named) (fleet.NodeSetPlan, error) {
		return a.Fleet.Pending(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/status", "Count a node set's machines, and give its latest rollout", func(ctx context.Context, in *Named) (fleet.Status, error) {
		return a.Fleet.Status(ctx, in.nodeSet())
	})
}
