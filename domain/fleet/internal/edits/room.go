// Package edits saves a compiled edit, all or nothing, with the rollouts that it triggers. It alone writes documents.
package edits

import (
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core
	plans     *plans.Core
	decisions *decisions.Core
	rollouts  *rollouts.Core

	// targets spares this process's edits of one document from compiling only to find that another was faster.
	targets pace.Turns[document.Key]
	saving  chan struct{}
}

// savesAtOnce bounds the memory of compiling.
const savesAtOnce = 4

// New returns the room.
func New(
	config *state.Config, revisions *revisions.Core, library *library.Core, plans *plans.Core, decisions *decisions.Core, rollouts *rollouts.Core,
) *Core {
	return &Core{config: config, revisions: revisions, library: library, plans: plans, decisions: decisions, rollouts: rollouts, saving: make(chan struct{}, savesAtOnce)}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }
