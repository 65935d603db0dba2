package watch

import (
	"context"
	"errors"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// dueLookups looks up the tags whose turn has come.
func (s *Service) dueLookups(ctx context.Context) (visits []pace.Visit, _ error) {
	due, err := permit.View(ctx, s.config.Store, "find due lookups", permit.Anywhere, func(tx state.Tx) ([]state.Tag, error) { return tx.DueTags(ctx, s.config.Now(), paging.MaxLimit) })
	for _, tag := range due {
		visits = append(visits, pace.Visit{Source: tag.Stream + ":" + tag.Name, Do: func(ctx context.Context) error {
			if err := s.lookUp(ctx, tag); !errors.Is(err, sources.ErrTagChanged) {
				return err
			}
			return nil
		}})
	}
	return visits, err
}

// LookUpTag asks the registry that a tag follows now, and returns the tag as that leaves it.
func (s *Service) LookUpTag(ctx context.Context, stream, name string) (state.Tag, error) {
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
	if err := s.lookUp(permit.AsSystem(ctx), tag); err != nil && !errors.Is(err, sources.ErrTagChanged) {
		return state.Tag{}, err
	}
	return s.sources.Service().Tag(ctx, stream, name)
}

// lookUp moves a tag if its registry has something new, and otherwise notes the answer or the failure on it.
func (s *Service) lookUp(ctx context.Context, tag state.Tag) error {
	found, failure := s.sources.AskRegistry(ctx, tag)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure == nil && found != tag.Found {
		failure = s.edits.ApplyAround(ctx, plans.NewEdit(sources.StreamKey(tag.Stream), func(ctx context.Context, tx state.Tx, _ *fault.Report) (plans.Change, error) {
			_, err := sources.StillAsAsked(ctx, tx, tag)
			move := &plans.TagMove{Stream: tag.Stream, Name: tag.Name, Ref: found, Via: state.ViaRegistry}
			return plans.Change{Recompile: []document.Key{sources.StreamKey(tag.Stream)}, Move: move}, err
		}))
		if !fault.Is(failure, fault.Invalid) { // which is shown on the tag
			return failure
		}
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		current, err := sources.StillAsAsked(ctx, tx, tag)
		if err != nil {
			return err
		}
		current.LookedUp(found, failure, s.config.Now())
		return tx.PutTag(ctx, current)
	})
}
