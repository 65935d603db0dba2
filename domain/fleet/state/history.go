package state

import (
	"context"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// VersionQuery asks for versions of the shared documents and those of one environment.
type VersionQuery struct {
	Environment string
	// Name and Author are found in any part of the whole, in any letter case.
	Name, Author string
	// From and Until bound when the version was saved, unless they are zero.
	From, Until time.Time
	// Current leaves out earlier versions, and deleted documents.
	Current bool
}

// HistoryTx searches what has happened.
type HistoryTx interface {
	// FindVersions returns the newest first, and only what the reader may see.
	FindVersions(ctx context.Context, query VersionQuery, reader access.Actor, page paging.Request) (paging.Page[Version], error)
	// FindLines returns the newest first.
	FindLines(ctx context.Context, r *rollout.Rollout, search LogSearch, page paging.Request) (paging.Page[rollout.Line], error)
}
