// Package sources reads what is outside and laid over the documents: Git, registries, image sources, dynamic inventories and Vault.
// It asks outside any transaction, and saves no edit: package watch does, in the one loop that sources share.
package sources

import (
	"golang.org/x/sync/singleflight"

	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/memo"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config  *state.Config
	library *library.Core

	// imageReads lets requests that want one image source at the same time share a read of it.
	imageReads singleflight.Group
	// planned has the hosts that each nodesFrom last gave to an edit.
	planned memo.Cache[askedFeed, Answer]
}

// New returns the room.
func New(config *state.Config, library *library.Core) *Core {
	return &Core{config: config, library: library}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
