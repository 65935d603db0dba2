// Package library reads stored documents, their versions and what names them. It alone opens a Secret. Saving is for package edits.
package library

import (
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/memo"
	"rollcall/domain/fleet/state"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	config *state.Config

	nodeSets memo.Cache[storedText, *document.Document]
}

// New returns the room.
func New(config *state.Config) *Core {
	return &Core{config: config, nodeSets: memo.Cache[storedText, *document.Document]{MostHosts: memo.EditedHosts}}
}

// Service is the door. Its methods check rights, and own their transactions.
type Service Core

// Service returns the door.
func (c *Core) Service() *Service { return (*Service)(c) }

func (s *Service) core() *Core { return (*Core)(s) }
