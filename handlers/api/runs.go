package api

import (
	"context"
	"net/http"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// runRoutes are about what runs need and find: commits, facts, and the keys of jump hosts.
func (a *api) runRoutes() {
	answer(a, http.StatusOK, "GET /playbooks/{name}/commit", "Read the commit that a playbook in Git is at", func(ctx context.Context, in *Named) (fleet.Reading, error) {
		return a.Fleet.PlaybookCommit(ctx, in.Name)
	})
	answer(a, http.StatusOK, "POST /playbooks/{name}/fetch", "Look for a new commit now", func(ctx context.Context, in *Named) (fleet.Reading, error) {
		return a.Fleet.FetchPlaybook(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /machines/{name}/facts", "Read the facts that Ansible last gathered", func(ctx context.Context, in *Named) (fleet.Facts, error) {
		return a.Fleet.MachineFacts(ctx, in.Environment, in.Name)
	})
	answer(a, http.StatusOK, "GET /host-keys", "List the pinned keys of jump hosts", func(ctx context.Context, in *InEnvironment) (paging.Page[fleet.AddressKey], error) {
		return whole(a.Fleet.AddressKeys(ctx, in.Environment))
	})
	act(a, "DELETE /host-keys/{name}", "Accept the next host key at a jump host's address", func(ctx context.Context, in *Named) error {
		return a.Fleet.ForgetAddressKey(ctx, in.Environment, in.Name)
	})
}
