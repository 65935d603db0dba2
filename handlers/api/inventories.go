package api

import (
	"context"
	"net/http"

	"rollcall/domain/dialect"
	"rollcall/domain/fleet"
)

// InventoryOptions is the parameters of an inventory's download.
type InventoryOptions struct {
	Format   string `query:"format" doc:"yaml, json, ini, script or secret. By default yaml."`
	Revision int    `query:"revision" minimum:"0" doc:"Gives what that rollout of the node set shipped."`
	Reveal   bool   `query:"reveal" doc:"Gives secret values. It is for admins, and is audited."`
}

func (a *api) inventoryRoutes() {
	route(a, http.StatusOK, "GET /inventory", "Download an environment's inventory", func(ctx context.Context, in *struct {
		InEnvironment
		InventoryOptions
	}) (*file, error) {
		return a.inventory(ctx, Named{InEnvironment: in.InEnvironment}, in.InventoryOptions)
	})
	route(a, http.StatusOK, "GET /nodesets/{name}/inventory", "Download a node set's inventory", func(ctx context.Context, in *struct {
		Named
		InventoryOptions
	}) (*file, error) {
		return a.inventory(ctx, in.Named, in.InventoryOptions)
	})
}

func (a *api) inventory(ctx context.Context, of Named, options InventoryOptions) (*file, error) {
	format, err := dialect.FormatNamed(options.Format)
	if err != nil {
		return nil, err
	}
	inv, err := a.Fleet.Inventory(ctx, fleet.InventoryQuery{Environment: of.Environment, NodeSet: of.Name, Version: options.Revision, Reveal: options.Reveal})
	if err != nil {
		return nil, err
	}
	content, err := format.Output(inv)
	return newFile(format.MediaType, format.FileName, content), err
}
