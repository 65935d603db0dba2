// Package machines finds machines, and shows their state, variables, facts and provisioning info. It sets holds,
// tokens and host keys, and runs nothing.
package machines

import (
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core
	sources   *sources.Core
	pools     *pools.Core
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core, library *library.Core, sources *sources.Core, pools *pools.Core) *Core {
	return &Core{config: config, revisions: revisions, library: library, sources: sources, pools: pools}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }
