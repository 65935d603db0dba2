package ui

import (
	"encoding/json"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/stream"
	"rollcall/handlers/download"
	"rollcall/web"
)

func (h *handler) provisioningRoutes(r chi.Router) {
	r.Get("/machines/{name}/provisioning", h.machineTab(web.ProvisioningTab, h.provisioningTab))
	r.Get("/machines/{name}/provisioning/{file}", h.file(h.downloadProvisioning))
	r.Post("/machines/{name}/token", h.once(h.createMachineToken))
	r.Post("/machines/{name}/token/revoke", h.action(h.revokeMachineToken))
	r.Get("/clouds/{name}/images", h.tab(document.KindCloud, web.ImagesTab, h.imageCatalogue))
	r.Post("/clouds/{name}/images/refresh", h.action(h.refreshImages))
	r.Get("/nodesets/{name}/disks", h.tab(document.KindNodeSet, web.DisksTab, h.disksTab))
	r.Post("/nodesets/{name}/disks/{id}/delete", h.action(h.deleteDisks))
}

func (h *handler) provisioningTab(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	ctx := r.Context()
	results, err := h.Fleet.Provision(ctx, machine.Environment, []string{machine.Name})
	if err != nil {
		return nil, err
	}
	view := web.ProvisioningView{Machine: machine, Provisioned: results[0]}
	if view.Profiles, err = h.Fleet.LXDProfiles(ctx, machine.Environment, machine.Name); err != nil {
		return nil, err
	}
	view.BuiltWith, err = h.Fleet.BuiltWith(ctx, machine.Environment, machine.Name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	view.TokenCreated, err = h.Fleet.MachineTokenTime(ctx, machine.Environment, machine.Name)
	return web.Provisioning(view), err
}

// provisioningFiles returns all that the tab offers for download, by name.
func (h *handler) provisioningFiles(r *http.Request) (map[string][]byte, error) {
	ctx, environment, name := r.Context(), environmentOf(r), param(r, "name")
	if param(r, "file") == web.InfoFile {
		results, err := h.Fleet.Provision(ctx, environment, []string{name})
		if err != nil {
			return nil, err
		} else if results[0].Err != nil {
			return nil, results[0].Err
		}
		info, err := json.MarshalIndent(results[0].Info, "", "  ")
		return map[string][]byte{web.InfoFile: info}, err
	}
	files, err := h.Fleet.Seed(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	profiles, err := h.Fleet.LXDProfiles(ctx, environment, name)
	for _, profile := range profiles {
		files[profile.Name+".yaml"] = []byte(profile.YAML)
	}
	return files, err
}

func (h *handler) downloadProvisioning(r *http.Request) (download.File, error) {
	files, err := h.provisioningFiles(r)
	content, found := files[param(r, "file")]
	if err == nil && !found {
		err = fault.New(fault.NotFound, "The machine has no such file; see its provisioning tab.")
	}
	// As text, a browser would add .txt to a seed's files.
	return download.File{Name: param(r, "file"), MediaType: "application/octet-stream", Content: stream.Of(content)}, err
}

func (h *handler) createMachineToken(r *http.Request) (templ.Component, error) {
	token, err := h.Fleet.CreateMachineToken(r.Context(), environmentOf(r), param(r, "name"))
	return web.NewMachineToken(param(r, "name"), token), err
}

func (h *handler) revokeMachineToken(r *http.Request) (done, error) {
	name := param(r, "name")
	return done{web.URL(r.Context(), "machines", name, "provisioning"), "The token of " + name + " is revoked."},
		h.Fleet.RevokeMachineToken(r.Context(), environmentOf(r), name)
}

func (h *handler) imageCatalogue(r *http.Request, cloud web.Subject) (templ.Component, error) {
	catalogue, err := h.Fleet.CloudImages(r.Context(), cloud.Key.Name, pageOf(r))
	return web.ImageCatalogue(cloud.Key, catalogue), err
}

func (h *handler) refreshImages(r *http.Request) (done, error) {
	_, err := h.Fleet.RefreshCloudImages(r.Context(), param(r, "name"))
	return done{web.URL(r.Context(), "clouds", param(r, "name"), "images"), "The sources have been read again."}, err
}

func (h *handler) unitsPanel(r *http.Request, application web.Subject) (templ.Component, error) {
	units, err := h.Fleet.Units(r.Context(), application.Key.Name, pageOf(r))
	return web.Units(units), err
}

func (h *handler) disksTab(r *http.Request, set web.Subject) (templ.Component, error) {
	disks, err := h.Fleet.Disks(r.Context(), set.Key, pageOf(r))
	if set.Deleted && fault.Is(err, fault.NotFound) { // it has left none
		err = nil
	}
	return web.DataDisks(set.Key, disks), err
}

func (h *handler) deleteDisks(r *http.Request) (done, error) {
	return done{web.DocumentURL(r.Context(), setOf(r), "disks"), "The disks are deleted."}, h.Fleet.DeleteDisks(r.Context(), setOf(r), param(r, "id"))
}

// leavesDisks reports whether a deleted document was a pool that has spare disks.
func (h *handler) leavesDisks(r *http.Request, key document.Key) bool {
	if key.Kind != document.KindNodeSet {
		return false
	}
	disks, err := h.Fleet.Disks(r.Context(), key, paging.Request{Limit: 1})
	return err == nil && disks.Total > 0
}
