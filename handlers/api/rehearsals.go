package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

const rehearsalPath = "/nodesets/{name}/rehearsals/{id}"

// OfRehearsal is one rehearsal of a node set.
type OfRehearsal struct {
	Named
	ID string `path:"id"`
}

type rehearsedEdit struct {
	Reading
	Sample string `query:"sample" doc:"How many machines of each node set to take: a count or a percentage."`
	files
}

type startedRehearsals struct {
	Rehearsals []fleet.StartedRehearsal `json:"rehearsals"`
}

func (a *api) rehearsalRoutes() {
	answer(a, http.StatusCreated, "POST /rehearse", "Rehearse documents on the machines that they would change, and save nothing", a.rehearseEdit)
	answer(a, http.StatusCreated, "POST /nodesets/{name}/rehearsals", "Rehearse the saved revision", func(ctx context.Context, in *struct {
		Named
		fields[fleet.RehearsalRequest]
	}) (*rehearsal.Rehearsal, error) {
		return a.Fleet.Rehearse(ctx, in.nodeSet(), in.body)
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/rehearsals", "List rehearsals without their effects, newest first", func(ctx context.Context, in *struct {
		Named
		Paged
	}) (paging.Page[*rehearsal.Rehearsal], error) {
		return a.Fleet.Rehearsals(ctx, in.nodeSet(), in.page())
	})
	answer(a, http.StatusOK, "GET "+rehearsalPath, "Read a rehearsal", func(ctx context.Context, in *OfRehearsal) (*rehearsal.Rehearsal, error) {
		return a.Fleet.Rehearsal(ctx, in.nodeSet(), in.ID)
	})
	answer(a, http.StatusOK, "GET "+rehearsalPath+"/machines/{node}", "Read what it foresees on one machine, in its true text", func(ctx context.Context, in *struct {
		OfRehearsal
		Node string `path:"node"`
	}) (rehearsal.Group, error) {
		return a.Fleet.RehearsalOn(ctx, in.nodeSet(), in.ID, in.Node)
	})
	route(a, http.StatusOK, "GET "+rehearsalPath+"/log", "Read its log so far, as plain text", func(ctx context.Context, in *OfRehearsal) (*huma.StreamResponse, error) {
		return a.log(ctx, &logRequest{Numbered: Numbered{Named: in.Named, Version: rollout.RehearsalVersion(in.ID)}})
	})
	answer(a, http.StatusOK, "POST "+rehearsalPath+"/cancel", "Stop a rehearsal", func(ctx context.Context, in *OfRehearsal) (*rehearsal.Rehearsal, error) {
		return a.Fleet.CancelRehearsal(ctx, in.nodeSet(), in.ID)
	})
	answer(a, http.StatusOK, "GET "+rolloutPath+"/effects", "Read what a rollout really did, and its surprises", func(ctx context.Context, in *Numbered) (rehearsal.Report, error) {
		return a.Fleet.Effects(ctx, in.nodeSet(), in.Version)
	})
	answer(a, http.StatusOK, "GET "+rolloutPath+"/effects/{node}", "Read what it did to one machine, in its true text", func(ctx context.Context, in *struct {
		Numbered
		Node string `path:"node"`
	}) (rehearsal.Group, error) {
		return a.Fleet.EffectsOn(ctx, in.nodeSet(), in.Version, in.Node)
	})
}

func (a *api) rehearseEdit(ctx context.Context, in *rehearsedEdit) (startedRehearsals, error) {
	var sample document.Amount
	if in.Sample != "" {
		if err := sample.UnmarshalText([]byte(in.Sample)); err != nil {
			return startedRehearsals{}, fault.New(fault.Invalid, "The sample %v.", err)
		}
	}
	edit := (&submission{Reading: in.Reading, files: in.files}).edit()
	started, err := a.Fleet.RehearseEdit(ctx, edit, fleet.RehearsalRequest{Sample: sample})
	return startedRehearsals{started}, err
}
