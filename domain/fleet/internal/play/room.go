// Package play makes one run of Ansible: its inventory, logins, masks and results. It writes only through the engine's Claim,
// apart from the secret values that must stay masked.
package play

import (
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core, library *library.Core) *Core {
	return &Core{config: config, revisions: revisions, library: library}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
