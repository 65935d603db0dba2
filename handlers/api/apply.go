package api

import (
	"context"
	"net/http"

	"rollcall/domain/dialect"
	"rollcall/domain/fleet"
)

// Reading is the parameters that say how to read files.
type Reading struct {
	InEnvironment
	Name     string `query:"name" doc:"The name of an imported node set."`
	Add      bool   `query:"add" doc:"Keep the hosts that the node set has, and that an inventory or CSV does not list."`
	Encoding string `query:"encoding" doc:"That of CSV files, such as windows-1252. By default UTF-8."`
}

func (in Reading) options(body files) dialect.Options {
	return dialect.Options{Environment: in.Environment, Name: in.Name, Add: in.Add, Encoding: in.Encoding, VaultPassword: body.upload.VaultPassword}
}

type submission struct {
	Reading
	IfMatch string `header:"If-Match" doc:"The id of the plan that was reviewed. Any other plan is refused with 412."`
	files
}

func (in *submission) edit() fleet.Edit {
	return fleet.Import(in.upload.Files, in.options(in.files))
}

func (in *submission) deletion() fleet.Edit {
	return fleet.DeleteAll(in.upload.Files, in.options(in.files))
}

func (a *api) applyRoutes() {
	answer(a, http.StatusOK, "POST /plan", "Show what saving documents would do", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.Plan(ctx, in.edit().WithOutlook())
	})
	answer(a, http.StatusOK, "POST /apply", "Save documents, all or none", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.ApplyReviewed(ctx, in.edit(), ifMatchTags(ctx)...)
	})
	answer(a, http.StatusOK, "POST /delete/plan", "Show what deleting documents would do", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.Plan(ctx, in.deletion())
	})
	answer(a, http.StatusOK, "POST /delete", "Delete documents, all or none", func(ctx context.Context, in *submission) (*fleet.Plan, error) {
		return a.Fleet.Apply(ctx, in.deletion().Reviewed(ifMatchTags(ctx)...))
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/pending", "Show what a rollout would do now", func(ctx context.Context, in *Named) (fleet.NodeSetPlan, error) {
		return a.Fleet.Pending(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/status", "Count a node set's machines, and give its latest rollout", func(ctx context.Context, in *Named) (fleet.Status, error) {
		return a.Fleet.Status(ctx, in.nodeSet())
	})
}
