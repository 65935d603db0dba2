// Package rollouts starts and controls rollouts and jobs, and records their results. It touches no machine: package engine does.
package rollouts

import (
	"golang.org/x/sync/semaphore"

	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/webhooks"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config    *state.Config
	revisions *revisions.Core
	webhooks  *webhooks.Core
	play      *play.Core
	decisions *decisions.Core

	logReads *semaphore.Weighted
}

// New returns the room.
func New(config *state.Config, revisions *revisions.Core, webhooks *webhooks.Core, play *play.Core, decisions *decisions.Core) *Core {
	return &Core{config: config, revisions: revisions, webhooks: webhooks, play: play, decisions: decisions, logReads: semaphore.NewWeighted(logReadsAtOnce)}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
