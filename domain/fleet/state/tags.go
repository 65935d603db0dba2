package state

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/trigger"
)

// Tag is where a tag of an image stream points. It is stored as JSON, so its tags are a format.
type Tag struct {
	Stream string `json:"stream"`
	Name   string `json:"name"`
	// Move is its latest. It is zero until the tag first points anywhere.
	Move
	// Image is what node sets get: Ref, or the same in the stream's mirror.
	Image string `json:"image"`
	// Declared is what the document says of the tag, or nil if it was made through the API.
	Declared *document.ImageTag `json:"declared,omitempty"`

	// The rest is for a tag that follows a registry. Found is what that last answered.
	Found      string    `json:"found,omitempty"`
	LookedUpAt time.Time `json:"lookedUpAt,omitzero"`
	NextLookup time.Time `json:"nextLookup,omitzero"`
	Error      string    `json:"error,omitempty"`
	Failures   int       `json:"failures,omitempty"`
}

// Follows returns the tag in a registry that this one follows, or "".
func (t *Tag) Follows() string {
	if t.Declared == nil {
		return ""
	}
	return t.Declared.Follow
}

// LookedUp notes a registry's answer or its failure, and when to ask again.
func (t *Tag) LookedUp(found string, failure error, now time.Time) {
	if failure == nil {
		t.Found, t.Error, t.Failures = found, "", 0
	} else {
		t.Error, t.Failures = fmt.Sprintf("%.500s", fault.Words(failure)), t.Failures+1
	}
	t.LookedUpAt = now
	t.NextLookup = now.Add(trigger.NextLookup(t.Declared.Every.Or(document.DefaultFollowInterval), t.Failures))
}

// Move is an entry of a tag's history.
type Move struct {
	Number int       `json:"number"`
	Ref    string    `json:"ref"`
	Via    Mover     `json:"via,omitempty"`
	By     string    `json:"by,omitempty"`
	At     time.Time `json:"at,omitzero"`
}

// Mover is what moves a tag.
type Mover string

// The movers.
const (
	ViaDocument Mover = "document"
	ViaRequest  Mover = "request"
	ViaRegistry Mover = "registry"
)

// TagTx stores tags and their history.
type TagTx interface {
	Tag(ctx context.Context, stream, name string) (Tag, error)
	// Tags lists those of a stream by name.
	Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[Tag], error)
	// DueTags returns those whose next lookup has come, the longest overdue first.
	DueTags(ctx context.Context, now time.Time, limit int) ([]Tag, error)
	PutTag(ctx context.Context, tag Tag) error
	// DeleteTag also deletes its history.
	DeleteTag(ctx context.Context, stream, name string) error
	AddMove(ctx context.Context, stream, tag string, move Move) error
	// DeleteMoves deletes those that were made before a moment, but no tag's latest.
	DeleteMoves(ctx context.Context, before time.Time) error
	// Moves returns the newest first.
	Moves(ctx context.Context, stream, tag string, page paging.Request) (paging.Page[Move], error)
}
