// Package watch does what runs by the clock: it visits sources and saves their news, repairs pools, and prunes the past.
package watch

import (
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/edits"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/repositories"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/internal/webhooks"
	"rollcall/domain/fleet/state"
)

// Service is the door. No other room calls this one, so it has no Core.
type Service struct {
	config    *state.Config
	revisions *revisions.Core
	library   *library.Core
	sources   *sources.Core
	webhooks  *webhooks.Core
	pools     *pools.Core
	clouds    *clouds.Core
	play      *play.Core
	decisions *decisions.Core
	rollouts  *rollouts.Core
	edits     *edits.Core

	repositories *repositories.Core
}

// New returns the room.
func New(
	config *state.Config, revisions *revisions.Core, library *library.Core, sources *sources.Core, webhooks *webhooks.Core,
	pools *pools.Core, clouds *clouds.Core, play *play.Core, decisions *decisions.Core, rollouts *rollouts.Core, edits *edits.Core,
	repositories *repositories.Core,
) *Service {
	return &Service{
		config: config, revisions: revisions, library: library, sources: sources, webhooks: webhooks,
		pools: pools, clouds: clouds, play: play, decisions: decisions, rollouts: rollouts, edits: edits,
		repositories: repositories,
	}
}
