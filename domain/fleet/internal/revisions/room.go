// Package revisions stores and reads compiled revisions, and pins what a rollout ships. It touches only blobs and heads.
package revisions

import (
	"rollcall/domain/blob"
	"rollcall/domain/fleet/internal/memo"
	"rollcall/domain/revision"
)

// Core is what other rooms call. It checks no rights.
type Core struct {
	decoded memo.Cache[blob.Hash, *revision.Revision]
	// encodings are by revision, for those that this server has saved.
	encodings memo.Cache[blob.Hash, *Encoding]
}

// New returns the room.
func New() *Core {
	return &Core{encodings: memo.Cache[blob.Hash, *Encoding]{MostHosts: memo.EditedHosts}}
}

// Expire drops what has not been used for a while, and returns how much.
func (c *Core) Expire() int { return c.decoded.Expire() + c.encodings.Expire() }
