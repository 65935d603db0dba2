// Package plans compiles an edit, and works out the difference from what is saved. It writes nothing.
package plans

import (
	"rollcall/domain/fleet/internal/library"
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

	previews chan struct{}
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core, library *library.Core, sources *sources.Core) *Core {
	return &Core{config: config, revisions: revisions, library: library, sources: sources, previews: make(chan struct{}, previewsAtOnce)}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }

// previewsAtOnce keeps people who are typing from starving everything else.
const previewsAtOnce = 4
