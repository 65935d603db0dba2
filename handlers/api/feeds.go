package api

import (
	"context"
	"net/http"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// feedRoutes are about hosts from nodesFrom, and Secrets from Vault.
func (a *api) feedRoutes() {
	answer(a, http.StatusOK, "POST /nodesets/{name}/discover", "Read nodesFrom now, or answer 409 if too many hosts would go", func(ctx context.Context, in *struct {
		Named
		fields[fleet.Removals]
	}) (*fleet.Plan, error) {
		return a.Fleet.Discover(ctx, in.nodeSet(), in.body)
	})
	answer(a, http.StatusOK, "GET /nodesets/{name}/discovery", "Say how nodesFrom stands", func(ctx context.Context, in *Named) (fleet.Feed, error) {
		return a.Fleet.Feed(ctx, in.nodeSet())
	})
	answer(a, http.StatusOK, "POST /secrets/{name}/fetch", "Read a Secret from Vault now", func(ctx context.Context, in *Shared) (*fleet.Plan, error) {
		return a.Fleet.FetchSecret(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /secrets/{name}/status", "Say how a Secret from Vault stands", func(ctx context.Context, in *Shared) (fleet.Feed, error) {
		return a.Fleet.Feed(ctx, document.KindSecret.Key("", in.Name))
	})
}
