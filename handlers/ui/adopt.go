package ui

import (
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/fleet"
	"rollcall/handlers/download"
	"rollcall/web"
)

func (h *handler) adoptionRoutes(r chi.Router) {
	r.Get("/nodesets/{name}/baseline", h.page(h.baselineDialog))
	r.Post("/nodesets/{name}/baseline", h.action(h.baseline))
	r.Get("/machines.csv", h.file(h.exportMachines))
	r.Get("/export", h.file(h.exportDocuments))
}

func (h *handler) baselineDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	return web.BaselineDialog(setOf(r), status.Machines.OutOfDate-status.Machines.ByState[fleet.Retiring]), err
}

func (h *handler) baseline(r *http.Request) (done, error) {
	recorded, err := h.Fleet.Baseline(r.Context(), setOf(r))
	return done{web.DocumentURL(r.Context(), setOf(r)), "Recorded " + web.Count(recorded, "machine") + " as up to date."}, err
}

func (h *handler) exportMachines(r *http.Request) (download.File, error) {
	machines, err := h.Fleet.MachineRows(r.Context(), machineQueryOf(r))
	return download.File{Name: "machines.csv", MediaType: spreadsheet.MediaType, Content: spreadsheet.Output(machines)}, err
}

func (h *handler) exportDocuments(r *http.Request) (download.File, error) {
	docs, err := h.Fleet.Export(r.Context(), false)
	return download.File{Name: "rollcall.zip", MediaType: "application/zip", Content: dialect.Archive(docs, time.Now())}, err
}
