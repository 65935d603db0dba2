// Package engine takes a rollout's next step, under a claim. It alone has playbooks run and VMs built.
package engine

import (
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	pools     *pools.Core
	clouds    *clouds.Core
	play      *play.Core
	decisions *decisions.Core
	rollouts  *rollouts.Core
}

// New returns the room.
func New(
	config *state.Config, revisions *revisions.Core, pools *pools.Core,
	clouds *clouds.Core, play *play.Core, decisions *decisions.Core, rollouts *rollouts.Core,
) *Core {
	return &Core{config: config, revisions: revisions, pools: pools, clouds: clouds, play: play, decisions: decisions, rollouts: rollouts}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
