package plans

import (
	"context"
	"maps"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/trigger"
)

// TagMove asks for a tag to point somewhere.
type TagMove struct {
	Stream, Name, Ref string
	Via               state.Mover
}

// tagDrafts are the tags that a draft changes, by STREAM:TAG.
type tagDrafts map[string]*tagDraft

type tagDraft struct {
	state.Tag
	moved, deleted bool
}

func (drafts tagDrafts) get(ctx context.Context, tx state.Tx, stream, name string) (*tagDraft, error) {
	key := stream + ":" + name
	if drafts[key] == nil {
		tag, err := sources.TagIfAny(ctx, tx, stream, name)
		if err != nil {
			return nil, err
		}
		drafts[key] = &tagDraft{Tag: tag}
	}
	return drafts[key], nil
}

// image returns what a tag will give its followers, or "".
func (drafts tagDrafts) image(ctx context.Context, tx state.Tx, stream, name string) (string, error) {
	if tag := drafts[stream+":"+name]; tag != nil {
		return tag.Image, nil
	}
	tag, err := sources.TagIfAny(ctx, tx, stream, name)
	return tag.Image, err
}

func (drafts tagDrafts) Save(ctx context.Context, tx state.Tx) error {
	for _, key := range slices.Sorted(maps.Keys(drafts)) {
		if err := drafts[key].save(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tagDraft) save(ctx context.Context, tx state.Tx) error {
	if t.deleted {
		return tx.DeleteTag(ctx, t.Stream, t.Name)
	}
	if err := tx.PutTag(ctx, t.Tag); err != nil || !t.moved {
		return err
	}
	if err := tx.AddMove(ctx, t.Stream, t.Name, t.Move); err != nil {
		return err
	}
	return access.Record(ctx, tx, "move tag", t.Stream+":"+t.Name, t.Ref)
}

func (t *tagDraft) moveTo(ctx context.Context, ref string, via state.Mover, now time.Time) {
	if ref != t.Ref {
		t.Move, t.moved = state.Move{Number: t.Number + 1, Ref: ref, Via: via, By: access.ActorOf(ctx).Name, At: now}, true
	}
}

// declare takes over what a document says of the tag. Its ref moves the tag only
// when it is edited, so that applying a stream again undoes no move.
func (t *tagDraft) declare(ctx context.Context, declared document.ImageTag, now time.Time) {
	if declared.Ref != "" && (t.Declared == nil || t.Declared.Ref != declared.Ref) {
		t.moveTo(ctx, declared.Ref, state.ViaDocument, now)
	}
	if declared.Follow != t.Follows() {
		t.Found, t.Error, t.LookedUpAt, t.NextLookup = "", "", time.Time{}, time.Time{}
	}
	if t.Declared, t.Failures = &declared, 0; declared.Follow != "" {
		t.NextLookup = now
	}
}

func (t *tagDraft) resolveIn(stream *document.ImageStream) {
	t.Image = trigger.Mirrored(t.Ref, trigger.ImageID(t.Ref), stream.LocalRepository)
}

// gatherTags works out where tags will point, from the streams that change and the move that is asked for.
func (c *Core) gatherTags(ctx context.Context, tx state.Tx, d *Draft) error {
	d.Tags = tagDrafts{}
	for _, version := range d.Versions {
		if version.Key.Kind == document.KindImageStream {
			if err := c.draftStream(ctx, tx, d, version.Key); err != nil {
				return err
			}
		}
	}
	if d.Move == nil {
		return nil
	}
	stream, err := sources.StreamOf(ctx, tx, d.Move.Stream)
	if err != nil {
		return err
	}
	tag, err := d.Tags.get(ctx, tx, d.Move.Stream, d.Move.Name)
	if err != nil {
		return err
	}
	if tag.moveTo(ctx, d.Move.Ref, d.Move.Via, c.config.Now()); d.Move.Via == state.ViaRegistry {
		tag.LookedUp(d.Move.Ref, nil, c.config.Now())
	}
	tag.resolveIn(stream)
	return nil
}

func (c *Core) draftStream(ctx context.Context, tx state.Tx, d *Draft, key document.Key) error {
	doc, spec := d.Documents[key], &document.ImageStream{}
	if doc != nil {
		spec = doc.Spec.(*document.ImageStream)
		d.checkStreamCredentials(doc)
	}
	declared := map[string]bool{}
	for _, entry := range spec.Tags {
		tag, err := d.Tags.get(ctx, tx, key.Name, entry.Name)
		if err != nil {
			return err
		}
		declared[entry.Name] = true
		tag.declare(ctx, entry.Value, c.config.Now())
		tag.resolveIn(spec)
	}
	stored, err := paging.All(func(page paging.Request) (paging.Page[state.Tag], error) { return tx.Tags(ctx, key.Name, page) })
	for _, other := range slices.DeleteFunc(stored, func(tag state.Tag) bool { return declared[tag.Name] }) {
		tag := &tagDraft{Tag: other, deleted: doc == nil || other.Declared != nil}
		if tag.resolveIn(spec); tag.deleted {
			tag.Image = ""
		}
		d.Tags[key.Name+":"+tag.Name] = tag
	}
	return err
}

func (d *Draft) checkStreamCredentials(stream *document.Document) {
	spec := stream.Spec.(*document.ImageStream)
	fields := map[string][]string{spec.Credentials: {"spec", "credentials"}}
	for _, tag := range spec.Tags {
		fields[tag.Value.Credentials] = []string{"spec", "tags", tag.Name, "credentials"}
	}
	delete(fields, "")
	for name, field := range fields {
		if err := sources.SignIn(new(trigger.Lookup), name, d.Documents[document.KindSecret.Key("", name)]); err != nil {
			d.report.Errorf(stream.At(field...), "%v", err)
		}
	}
}
