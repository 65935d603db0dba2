// Package pools keeps a pool's members and its machines in step, and puts them as the planner takes them. It never talks to a cloud.
package pools

import (
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core) *Core {
	return &Core{config: config, revisions: revisions}
}
