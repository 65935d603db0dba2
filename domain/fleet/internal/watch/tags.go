package watch

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/trigger"
)

// LookUpTag asks the registry that a tag follows now, and returns the tag as that leaves it.
func (s *Service) LookUpTag(ctx context.Context, stream, name string) (_ state.Tag, err error) {
	defer permit.Doing(&err, "look up a tag", sources.StreamKey(stream))
	if err := permit.MayChange(ctx, sources.StreamKey(stream)); err != nil {
		return state.Tag{}, err
	}
	tag, err := s.sources.Service().Tag(ctx, stream, name)
	if err != nil {
		return state.Tag{}, err
	}
	if tag.Follows() == "" {
		return state.Tag{}, fault.New(fault.Conflict, "Tag %s:%s follows no registry; give it follow in its document.", stream, name)
	}
	// This only hastens what Rollcall would do by itself.
	if err := s.refresh(permit.AsSystem(ctx), &followedTag{config: s.config, sources: s.sources, tag: tag}); err != nil {
		return state.Tag{}, err
	}
	return s.sources.Service().Tag(ctx, stream, name)
}

func (s *Service) dueTags(ctx context.Context, tx state.Tx) (due []source, _ error) {
	tags, err := tx.DueTags(ctx, s.config.Now(), paging.MaxLimit)
	for _, tag := range tags {
		due = append(due, &followedTag{config: s.config, sources: s.sources, tag: tag})
	}
	return due, err
}

// followedTag is the source that moves a tag when its registry has something new.
type followedTag struct {
	config  *state.Config
	sources *sources.Core
	tag     state.Tag

	lookup trigger.Lookup
	found  string
}

func (f *followedTag) name() string { return f.tag.Stream + ":" + f.tag.Name }

func (*followedTag) timeout() time.Duration { return 20 * time.Second }

func (f *followedTag) prepare(ctx context.Context, tx state.Tx) (err error) {
	f.lookup, err = f.sources.LookupFor(ctx, tx, f.tag)
	return err
}

func (f *followedTag) fetch(ctx context.Context) (_ *plans.Edit, err error) {
	f.found, err = f.config.Registry.Resolve(ctx, f.lookup)
	if err != nil || f.found == f.tag.Found {
		return nil, err
	}
	stream := sources.StreamKey(f.tag.Stream)
	return new(plans.NewEdit(stream, func(ctx context.Context, tx state.Tx, _ *fault.Report) (plans.Change, error) {
		_, err := f.current(ctx, tx)
		move := &plans.TagMove{Stream: f.tag.Stream, Name: f.tag.Name, Ref: f.found, Via: state.ViaRegistry}
		return plans.Change{Recompile: []document.Key{stream}, Move: move}, err
	})), nil
}

func (f *followedTag) record(ctx context.Context, failure error) error {
	return f.config.Store.Update(ctx, func(tx state.Tx) error {
		tag, err := f.current(ctx, tx)
		if err != nil {
			return err
		}
		tag.LookedUp(f.found, failure, f.config.Now())
		return tx.PutTag(ctx, tag)
	})
}

// current returns the tag as it is now, unless an edit or another lookup has made the answer worthless.
func (f *followedTag) current(ctx context.Context, tx state.Tx) (state.Tag, error) {
	tag, err := sources.TagIfAny(ctx, tx, f.tag.Stream, f.tag.Name)
	if err == nil && (tag.Follows() != f.tag.Follows() || tag.Found != f.tag.Found || !tag.NextLookup.Equal(f.tag.NextLookup)) {
		return tag, errOvertaken
	}
	return tag, err
}
