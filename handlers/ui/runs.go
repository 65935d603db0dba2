package ui

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/web"
)

// runRoutes are about what runs need and find: commits, facts, and the keys of jump hosts.
func (h *handler) runRoutes(r chi.Router) {
	r.Post("/playbooks/{name}/fetch", h.action(h.fetchPlaybook))
	r.Get("/machines/{name}/facts", h.machineTab(web.FactsTab, h.machineFacts))
	r.Get("/host-keys", h.page(h.addressKeysPage))
	r.Post("/host-keys/{name}/forget", h.action(h.forgetAddressKey))
}

func (h *handler) commitPanel(r *http.Request, subject web.Subject) (templ.Component, error) {
	reading, err := h.Fleet.PlaybookCommit(r.Context(), subject.Key.Name)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	return web.CommitPanel(subject.Key, reading), err
}

func (h *handler) fetchPlaybook(r *http.Request) (done, error) {
	key := document.KindPlaybook.Key("", param(r, "name"))
	reading, err := h.Fleet.FetchPlaybook(r.Context(), key.Name)
	if err != nil || reading.Problem != "" { // which the page shows
		return done{to: web.DocumentURL(r.Context(), key)}, err
	}
	return done{web.DocumentURL(r.Context(), key), fmt.Sprintf("%s is at commit %.10s.", key.Name, reading.ID)}, nil
}

func (h *handler) machineFacts(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	facts, err := h.Fleet.MachineFacts(r.Context(), machine.Environment, machine.Name)
	if err != nil {
		return nil, err
	}
	wanted := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(r.FormValue("fact"))), fleet.FactPrefix)
	matches := slices.DeleteFunc(facts.Flat(), func(fact fleet.Fact) bool {
		return !strings.Contains(strings.ToLower(fact.Name+"="+fact.Value), wanted)
	})
	page, err := cut(r, web.FactRows(matches), func(row web.FactRow) string { return row.Name })
	return web.MachineFacts(machine.Name, facts.GatheredAt, page), err
}

func (h *handler) addressKeysPage(r *http.Request) (templ.Component, error) {
	keys, err := h.Fleet.AddressKeys(r.Context(), environmentOf(r))
	if err != nil {
		return nil, err
	}
	page, err := cut(r, keys, func(key fleet.AddressKey) string { return key.Address })
	return web.AddressKeysPage(page), err
}

func (h *handler) forgetAddressKey(r *http.Request) (done, error) {
	address := param(r, "name")
	return done{web.URL(r.Context(), "host-keys"), "The next key that " + address + " shows is trusted."},
		h.Fleet.ForgetAddressKey(r.Context(), environmentOf(r), address)
}
