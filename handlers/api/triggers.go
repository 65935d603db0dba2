package api

import (
	"context"
	"net/http"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

const tagPath = "/imagestreams/{name}/tags/{tag}"

// Tagged is one tag of an image stream.
type Tagged struct {
	Named
	Tag string `path:"tag"`
}

type moveRequest struct {
	Ref string `json:"ref" doc:"A container image, or the path of a VM template."`
}

type movedTag struct {
	fleet.Tag
	Plan *fleet.Plan `json:"plan"`
}

func (a *api) triggerRoutes() {
	answer(a, http.StatusOK, "GET /nodesets/{name}/triggers", "Show how a node set's triggers stand", func(ctx context.Context, in *Named) (fleet.TriggerStatus, error) {
		return a.Fleet.Triggers(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "POST /nodesets/{name}/triggers/resume", "Resume triggers after a rollback", func(ctx context.Context, in *Named) (fleet.TriggerStatus, error) {
		return a.Fleet.ResumeTriggers(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "GET "+rolloutPath+"/plan", "Show what a rollout changes", func(ctx context.Context, in *Numbered) (fleet.Shipment, error) {
		return a.Fleet.Shipment(ctx, in.nodeSet(), in.Version)
	})
	answer(a, http.StatusOK, "GET "+rolloutPath+"/difference", "Compare what two rollouts shipped", func(ctx context.Context, in *struct {
		Numbered
		From int `query:"from" required:"true" doc:"The version to compare with."`
	}) (fleet.Difference, error) {
		return a.Fleet.CompareRollouts(ctx, in.nodeSet(), in.From, in.Version)
	})
}

func (a *api) tagRoutes() {
	answer(a, http.StatusOK, "GET /imagestreams/{name}/tags", "List where a stream's tags point", func(ctx context.Context, in *struct {
		Named
		Paged
	}) (paging.Page[fleet.Tag], error) {
		return a.Fleet.Tags(ctx, in.Name, in.page())
	})
	answer(a, http.StatusOK, "GET "+tagPath, "Read one tag", func(ctx context.Context, in *Tagged) (fleet.Tag, error) {
		return a.Fleet.Tag(ctx, in.Name, in.Tag)
	})
	answer(a, http.StatusOK, "PUT "+tagPath, "Move a tag, and roll out the node sets that follow it", a.moveTag)
	act(a, "DELETE "+tagPath, "Delete a tag that is not in the stream's document", func(ctx context.Context, in *Tagged) error {
		return a.Fleet.DeleteTag(ctx, in.Name, in.Tag)
	})
	answer(a, http.StatusOK, "GET "+tagPath+"/history", "List where a tag has pointed, newest first", func(ctx context.Context, in *struct {
		Tagged
		Paged
	}) (paging.Page[fleet.Move], error) {
		return a.Fleet.TagHistory(ctx, in.Name, in.Tag, in.page())
	})
	answer(a, http.StatusOK, "POST "+tagPath+"/lookup", "Ask the tag's registry now", func(ctx context.Context, in *Tagged) (fleet.Tag, error) {
		return a.Fleet.LookUpTag(ctx, in.Name, in.Tag)
	})
}

func (a *api) moveTag(ctx context.Context, in *struct {
	Tagged
	fields[moveRequest]
}) (movedTag, error) {
	plan, err := a.Fleet.Apply(ctx, fleet.MoveTag(in.Name, in.Tag, in.body.Ref))
	if err != nil {
		return movedTag{}, err
	}
	tag, err := a.Fleet.Tag(ctx, in.Name, in.Tag)
	return movedTag{tag, plan}, err
}
