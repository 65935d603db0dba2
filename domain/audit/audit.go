// Package audit defines the record of who did what. An entry is written in the
// same transaction as what it records.
package audit

import (
	"context"
	"time"

	"rollcall/domain/paging"
)

// Entry is one thing that someone did. It never holds a variable's value.
type Entry struct {
	ID      int       `json:"id"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
}

// Log stores entries.
type Log interface {
	// Record adds an entry, and gives it its ID and time.
	Record(ctx context.Context, entry Entry) error
	// Entries returns the newest first.
	Entries(ctx context.Context, page paging.Request) (paging.Page[Entry], error)
}
