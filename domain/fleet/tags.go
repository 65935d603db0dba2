package fleet

import (
	"context"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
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

func streamKey(name string) document.Key { return document.KindImageStream.Key("", name) }

// tagIfAny returns a tag or, if there is none, one that points nowhere.
func tagIfAny(ctx context.Context, tx Tx, stream, name string) (Tag, error) {
	tag, err := tx.Tag(ctx, stream, name)
	if fault.Is(err, fault.NotFound) {
		return Tag{Stream: stream, Name: name}, nil
	}
	return tag, err
}

// Tags lists the tags of an image stream by name.
func (s *Service) Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[Tag], error) {
	return view(ctx, s, streamKey(stream), func(tx Tx) (paging.Page[Tag], error) {
		if _, err := tx.Version(ctx, streamKey(stream), 0); err != nil {
			return paging.Page[Tag]{}, err
		}
		return tx.Tags(ctx, stream, page)
	})
}

// Tag returns one tag of an image stream.
func (s *Service) Tag(ctx context.Context, stream, name string) (Tag, error) {
	return view(ctx, s, streamKey(stream), func(tx Tx) (Tag, error) { return tx.Tag(ctx, stream, name) })
}

// TagHistory lists where a tag has pointed, newest first.
func (s *Service) TagHistory(ctx context.Context, stream, name string, page paging.Request) (paging.Page[Move], error) {
	return view(ctx, s, streamKey(stream), func(tx Tx) (paging.Page[Move], error) {
		if _, err := tx.Tag(ctx, stream, name); err != nil {
			return paging.Page[Move]{}, err
		}
		return tx.Moves(ctx, stream, name, page)
	})
}

// MoveTag points a tag at a container image or a VM template, and makes the tag
// if need be. The document stays as it is. A tag that follows a registry stays
// here until that has something new.
func MoveTag(stream, name, ref string) Edit {
	return Edit{target: streamKey(stream), change: func(ctx context.Context, tx Tx, report *fault.Report) (change, error) {
		if err := mayChange(ctx, streamKey(stream)); err != nil {
			return change{}, err
		}
		if _, err := tx.Version(ctx, streamKey(stream), 0); err != nil {
			return change{}, err
		}
		if err := document.CheckTagName(name); err != nil {
			report.Errorf(fault.Position{Field: "tag"}, "%.80q cannot be the name of a tag: %v", name, err)
		}
		if err := document.CheckImageRef(ref); err != nil {
			report.Errorf(fault.Position{Field: "ref"}, "%v", err)
		}
		return change{recompile: []document.Key{streamKey(stream)}, move: &tagMove{stream: stream, name: name, ref: ref, via: ViaRequest}}, report.Err()
	}}
}

// DeleteTag deletes a tag that was made through the API, with its history. Node
// sets that follow it keep their images.
func (s *Service) DeleteTag(ctx context.Context, stream, name string) error {
	return s.update(ctx, streamKey(stream), func(tx Tx) error {
		if tag, err := tx.Tag(ctx, stream, name); err != nil {
			return err
		} else if tag.Declared != nil {
			return fault.New(fault.Conflict, "Tag %s is written in %s; remove it there.", name, streamKey(stream))
		}
		if err := tx.DeleteTag(ctx, stream, name); err != nil {
			return err
		}
		if err := tx.NextGeneration(ctx); err != nil {
			return err
		}
		return access.Record(ctx, tx, "delete tag", stream+":"+name, "")
	})
}
