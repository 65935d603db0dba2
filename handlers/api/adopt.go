package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document/schema"
)

type baseline struct {
	Recorded int `json:"recorded" doc:"How many machines were not up to date before."`
}

func (a *api) adoptionRoutes() {
	answer(a, http.StatusOK, "POST /nodesets/{name}/baseline", "Record every node as up to date, without running anything", func(ctx context.Context, in *Named) (baseline, error) {
		recorded, err := a.Fleet.Baseline(ctx, in.nodeSet())
		return baseline{recorded}, err
	})
	route(a, http.StatusOK, "GET /export", "Download every document, as a zip file that apply takes back", func(ctx context.Context, in *struct {
		Reveal bool `query:"reveal" doc:"Gives secret values. It is for admins, and is audited."`
	}) (*file, error) {
		docs, err := a.Fleet.Export(ctx, in.Reveal)
		return newFile("application/zip", "rollcall.zip", dialect.Archive(docs, time.Now())), err
	})
	route(a, http.StatusOK, "GET /machines.csv", "Download every machine that a search finds, as CSV", func(ctx context.Context, in *MachineQuery) (*file, error) {
		machines, err := a.Fleet.MachineRows(ctx, in.query())
		return newFile(spreadsheet.MediaType, "machines.csv", spreadsheet.Output(machines)), err
	})
	// An editor has no token, and the schema says nothing of the fleet.
	a.huma.Adapter().Handle(&huma.Operation{Method: http.MethodGet, Path: "/schema.json"}, func(call huma.Context) {
		call.SetHeader("Content-Type", mediaJSON)
		_ = json.NewEncoder(call.BodyWriter()).Encode(schema.Documents()) // fails only if the client has gone
	})
}
