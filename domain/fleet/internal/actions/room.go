// Package actions is the door for what people ask of a node set: to roll out, roll back, run a job, correct drift,
// scale or replace. It has a decision made, and then a rollout started, with an edit where that takes one.
package actions

import (
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/edits"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	sources   *sources.Core
	plans     *plans.Core
	machines  *machines.Core
	clouds    *clouds.Core
	decisions *decisions.Core
	rollouts  *rollouts.Core
	edits     *edits.Core
	carriers  Carriers
}

// New returns the room.
func New(
	config *state.Config, sources *sources.Core, plans *plans.Core, machines *machines.Core,
	clouds *clouds.Core, decisions *decisions.Core, rollouts *rollouts.Core, edits *edits.Core,
) *Core {
	return &Core{config: config, sources: sources, plans: plans, machines: machines, clouds: clouds, decisions: decisions, rollouts: rollouts, edits: edits}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
