// Package clouds connects to clouds, surveys their VMs and keeps their data disks. It builds no VM: package engine does.
package clouds

import (
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core
	pools     *pools.Core

	sessions sessions
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core, library *library.Core, pools *pools.Core) *Core {
	return &Core{config: config, revisions: revisions, library: library, pools: pools}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
