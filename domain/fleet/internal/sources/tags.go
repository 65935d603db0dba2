package sources

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// StreamOf returns the current version of an image stream.
func StreamOf(ctx context.Context, tx state.Tx, name string) (*document.ImageStream, error) {
	version, err := tx.Version(ctx, StreamKey(name), 0)
	if err != nil {
		return nil, err
	}
	stored, err := library.ParseMasked(ctx, tx, version)
	if err != nil {
		return nil, err
	}
	return stored.Document.Spec.(*document.ImageStream), nil
}

// StreamKey returns the key of an image stream's document.
func StreamKey(name string) document.Key { return document.KindImageStream.Key("", name) }

// TagIfAny returns a tag or, if there is none, one that points nowhere.
func TagIfAny(ctx context.Context, tx state.Tx, stream, name string) (state.Tag, error) {
	tag, err := tx.Tag(ctx, stream, name)
	if fault.Is(err, fault.NotFound) {
		return state.Tag{Stream: stream, Name: name}, nil
	}
	return tag, err
}

// Tags lists the tags of an image stream by name.
func (s *Service) Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[state.Tag], error) {
	return permit.View(ctx, s.config.Store, "list tags", StreamKey(stream), func(tx state.Tx) (paging.Page[state.Tag], error) {
		if _, err := tx.Version(ctx, StreamKey(stream), 0); err != nil {
			return paging.Page[state.Tag]{}, err
		}
		return tx.Tags(ctx, stream, page)
	})
}

// Tag returns one tag of an image stream.
func (s *Service) Tag(ctx context.Context, stream, name string) (state.Tag, error) {
	return permit.View(ctx, s.config.Store, "read a tag", StreamKey(stream), func(tx state.Tx) (state.Tag, error) {
		return tx.Tag(ctx, stream, name)
	})
}

// TagHistory lists where a tag has pointed, newest first.
func (s *Service) TagHistory(ctx context.Context, stream, name string, page paging.Request) (paging.Page[state.Move], error) {
	return permit.View(ctx, s.config.Store, "list a tag's moves", StreamKey(stream), func(tx state.Tx) (paging.Page[state.Move], error) {
		if _, err := tx.Tag(ctx, stream, name); err != nil {
			return paging.Page[state.Move]{}, err
		}
		return tx.Moves(ctx, stream, name, page)
	})
}

// DeleteTag deletes a tag that was made through the API, with its history. Node
// sets that follow it keep their images.
func (s *Service) DeleteTag(ctx context.Context, stream, name string) error {
	return permit.Update(ctx, s.config.Store, "delete a tag", StreamKey(stream), func(tx state.Tx) error {
		tag, err := tx.Tag(ctx, stream, name)
		if err != nil {
			return err
		}
		if tag.Declared != nil {
			return fault.New(fault.Conflict, "Tag %s is written in %s; remove it there.", name, StreamKey(stream))
		}
		if err := tx.DeleteTag(ctx, stream, name); err != nil {
			return err
		}
		if err := tx.NextGenerationOf(ctx, state.Itself(StreamKey(stream))); err != nil {
			return err
		}
		return access.Record(ctx, tx, "delete tag", stream+":"+name, "")
	})
}
