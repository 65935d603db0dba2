// Package repositories turns a commit of a Repository into an edit, with its owner's rights. It also connects a new one,
// and says how each stands. Package watch visits them.
package repositories

import (
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/edits"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config  *state.Config
	library *library.Core
	sources *sources.Core
	plans   *plans.Core
	edits   *edits.Core
}

// New returns the room.
func New(config *state.Config, library *library.Core, sources *sources.Core, plans *plans.Core, edits *edits.Core) *Core {
	return &Core{config: config, library: library, sources: sources, plans: plans, edits: edits}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }

// Key returns that of a Repository.
func Key(name string) document.Key { return document.KindRepository.Key("", name) }
