// Package webhooks tells others what happens, by webhook and by mail. It changes only webhooks and deliveries.
package webhooks

import (
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config *state.Config
}

// New returns the room.
func New(config *state.Config) *Core {
	return &Core{config: config}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
