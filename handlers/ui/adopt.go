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
	r.Get("/machines.csv", h.exportMachines)
	r.Get("/export", h.exportDocuments)
}

func (h *handler) baselineDialog(r *http.Request) (templ.Component, error) {
	status, err := h.Fleet.Status(r.Context(), setOf(r))
	return web.BaselineDialog(setOf(r), status.Machines.OutOfDate-status.Machines.ByState[fleet.Retiring]), err
}

func (h *handler) baseline(r *http.Request) (done, error) {
	recorded, err := h.Fleet.Baseline(r.Context(), setOf(r))
	return done{web.DocumentURL(r.Context(), setOf(r)), "Recorded " + web.Count(recorded, "machine") + " as up to date."}, err
}

func (h *handler) exportMachines(w http.ResponseWriter, r *http.Request) {
	machines, err := h.Fleet.MachineRows(r.Context(), machineQueryOf(r))
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	download.File{Name: "machines.csv", MediaType: spreadsheet.MediaType, Content: spreadsheet.Output(machines)}.ServeHTTP(w, r)
}

func (h *handler) exportDocuments(w http.ResponseWriter, r *http.Request) {
	docs, err := h.Fleet.Export(r.Context(), false)
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	download.File{Name: "rollcall.zip", MediaType: "application/zip", Content: dialect.Archive(docs, time.Now())}.ServeHTTP(w, r)
}
