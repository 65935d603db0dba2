package fleet

import (
	"rollcall/domain/fleet/internal/watch"
	"rollcall/domain/fleet/state"
)

// The types of nodesFrom, and of Secrets from Vault.
//
//nolint:revive // each is described where it is declared
type (
	Discoverer = state.Discoverer
	Discovery  = state.Discovery
	Feed       = state.Feed
	Loss       = state.Loss
	Removals   = watch.Removals
	Vaults     = state.Vaults
)
