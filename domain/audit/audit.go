// Package audit defines the record of who did what. An entry is written in the
// same transaction as what it records.
package audit

import (
	"context"
	"time"

	"rollcall/domain/paging"
)

// The actors that are no user. No user can have these names.
const (
	SystemName = "Rollcall"
	Anonymous  = "(not signed in)"
)

// Entry is one thing that someone did. It never holds a variable's value.
type Entry struct {
	ID      int       `json:"id"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
	// Via names the token or schedule that acted for the actor, if any.
	Via string `json:"via,omitempty"`
}

// Log stores entries.
type Log interface {
	// Record adds an entry, and gives it its ID and time.
	Record(ctx context.Context, entry Entry) error
}

// Reader finds entries.
type Reader interface {
	// Entries returns those that match, newest first.
	Entries(ctx context.Context, filter Filter, page paging.Request) (paging.Page[Entry], error)
}

// Filter selects entries. What is left out matches all.
type Filter struct {
	// Words must each occur in the actor, via, action, subject or detail, in any case.
	Words string
	Actor string
	// Since is included, and Until is not.
	Since, Until time.Time
}
