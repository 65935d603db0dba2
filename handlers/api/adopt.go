package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document/schema"
	"rollcall/domain/fleet"
	"rollcall/handlers/upload"
)

// files is embedded in an input whose body is documents, or several files of them.
type files struct{ upload upload.Upload }

func (f *files) read(r *http.Request) error {
	var body text
	err := body.read(r)
	if err == nil {
		f.upload, err = upload.Decode(r.Header.Get("Content-Type"), body.file)
	}
	return err
}

func (*files) describe(schemas huma.Registry) *huma.RequestBody {
	body := new(text).describe(schemas)
	body.Content[upload.MediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
		upload.FileField:          {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		upload.VaultPasswordField: {Type: huma.TypeString, Description: "Opens wholly encrypted group_vars and host_vars. It is not stored."},
	}}}
	return body
}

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
	}) (*download, error) {
		docs, err := a.Fleet.Export(ctx, in.Reveal)
		if err != nil {
			return nil, err
		}
		archive, err := dialect.Archive(docs, time.Now())
		return newDownload("application/zip", "rollcall.zip", archive), err
	})
	route(a, http.StatusOK, "GET /machines.csv", "Download every machine that a search finds, as CSV", func(ctx context.Context, in *MachineQuery) (*download, error) {
		machines, err := a.Fleet.MachineRows(ctx, in.query())
		var sheet bytes.Buffer
		if err == nil {
			err = spreadsheet.Write(&sheet, machines)
		}
		return newDownload(spreadsheet.MediaType, "machines.csv", sheet.Bytes()), err
	})
	// An editor has no token, and the schema says nothing of the fleet.
	a.huma.Adapter().Handle(&huma.Operation{Method: http.MethodGet, Path: "/schema.json"}, func(call huma.Context) {
		call.SetHeader("Content-Type", mediaJSON)
		_ = json.NewEncoder(call.BodyWriter()).Encode(schema.Documents()) // fails only if the client has gone
	})
}

// MachineQuery is the parameters of a search.
type MachineQuery struct {
	InEnvironment
	Query string `query:"q" doc:"Words in names and addresses, and filters: set:web state:failed is:outdated label:rack=4 group:db var:http_port=80."`
	Sort  string `query:"sort" doc:"name, set, state or address, with - in front to reverse it."`
}

func (in MachineQuery) query() fleet.MachineQuery {
	return fleet.MachineQuery{Environment: in.Environment, Text: in.Query, Sort: in.Sort}
}
