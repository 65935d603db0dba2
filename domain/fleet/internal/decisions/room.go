// Package decisions works out what an action ships, and each machine's fate. It reads how a node set stands, and
// then decides without I/O, in decide.go. It writes nothing.
package decisions

import (
	"rollcall/domain/blob"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/memo"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core

	// digests are of revisions that the first release shipped. They are small, and so never expire.
	digests memo.Cache[blob.Hash, string]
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
