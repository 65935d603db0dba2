package plans

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/trigger"
)

const mostTagsSuggested = 20

// TagMove asks for a tag to point somewhere.
type TagMove struct {
	Stream, Name, Ref string
	Via               state.Mover
}

// TagDraft is a tag as an edit leaves it.
type TagDraft struct {
	state.Tag
	Moved, Deleted bool
}

func (d *drafter) draftTag(ctx context.Context, tx state.Tx, stream, name string) (*TagDraft, error) {
	key := stream + ":" + name
	if d.Tags[key] == nil {
		tag, err := sources.TagIfAny(ctx, tx, stream, name)
		if err != nil {
			return nil, err
		}
		d.Tags[key] = &TagDraft{Tag: tag}
	}
	return d.Tags[key], nil
}

// imageOf returns what a tag will give its followers, or "".
func (d *drafter) imageOf(ctx context.Context, tx state.Tx, stream, name string) (string, error) {
	if tag := d.Tags[stream+":"+name]; tag != nil {
		return tag.Image, nil
	}
	tag, err := sources.TagIfAny(ctx, tx, stream, name)
	return tag.Image, err
}

func (t *TagDraft) moveTo(ctx context.Context, ref string, via state.Mover, now time.Time) {
	if ref != t.Ref {
		t.Move = state.Move{Number: t.Number + 1, Ref: ref, Via: via, By: access.ActorOf(ctx).Name, At: now}
		t.Moved = true
	}
}

// declare takes over what a document says of the tag. Its ref moves the tag only
// when it is edited, so that applying a stream again undoes no move.
func (t *TagDraft) declare(ctx context.Context, declared document.ImageTag, now time.Time) {
	if declared.Ref != "" && (t.Declared == nil || t.Declared.Ref != declared.Ref) {
		t.moveTo(ctx, declared.Ref, state.ViaDocument, now)
	}
	if declared.Follow != t.Follows() {
		t.Found, t.Error, t.LookedUpAt, t.NextLookup = "", "", time.Time{}, time.Time{}
	}
	t.Declared, t.Failures = &declared, 0
	if declared.Follow != "" {
		t.NextLookup = now
	}
}

func (t *TagDraft) resolveIn(stream *document.ImageStream) {
	t.Image = trigger.Mirrored(t.Ref, trigger.ImageID(t.Ref), stream.LocalRepository)
}

// warnOfNewTag catches a mistyped tag, whose move would reach nothing.
func warnOfNewTag(ctx context.Context, tx state.Tx, stream, name string, report *fault.Report) error {
	tags, err := tx.Tags(ctx, stream, paging.Request{Limit: mostTagsSuggested})
	var names []string
	for _, tag := range tags.Items {
		names = append(names, tag.Name)
	}
	remedy := ""
	if names != nil {
		remedy = "; if that is a slip, " + fault.Suggest(name, names)
	}
	report.Warnf(fault.Position{Field: "tag"}, "this makes a new tag, as %s has no tag %s%s", stream, name, remedy)
	return err
}

// gatherTags works out where tags will point, from the streams that change and the move that is asked for.
func (d *drafter) gatherTags(ctx context.Context, tx state.Tx) error {
	if d.isLaterPart {
		return nil
	}
	for _, version := range d.Versions {
		if version.Key.Kind == document.KindImageStream {
			if err := d.draftStream(ctx, tx, version.Key); err != nil {
				return err
			}
		}
	}
	if d.change.Move == nil {
		return nil
	}
	stream, err := sources.StreamOf(ctx, tx, d.change.Move.Stream)
	if err != nil {
		return err
	}
	tag, err := d.draftTag(ctx, tx, d.change.Move.Stream, d.change.Move.Name)
	if err != nil {
		return err
	}
	tag.moveTo(ctx, d.change.Move.Ref, d.change.Move.Via, d.config.Now())
	if d.change.Move.Via == state.ViaRegistry {
		tag.LookedUp(d.change.Move.Ref, nil, d.config.Now())
	}
	tag.resolveIn(stream)
	return nil
}

func (d *drafter) draftStream(ctx context.Context, tx state.Tx, key document.Key) error {
	doc, spec := d.Documents[key], &document.ImageStream{}
	if doc != nil {
		spec = doc.Spec.(*document.ImageStream)
		d.checkStreamCredentials(doc)
	}
	declared := map[string]bool{}
	for _, entry := range spec.Tags {
		tag, err := d.draftTag(ctx, tx, key.Name, entry.Name)
		if err != nil {
			return err
		}
		declared[entry.Name] = true
		tag.declare(ctx, entry.Value, d.config.Now())
		tag.resolveIn(spec)
	}
	stored, err := paging.All(func(page paging.Request) (paging.Page[state.Tag], error) { return tx.Tags(ctx, key.Name, page) })
	for _, other := range slices.DeleteFunc(stored, func(tag state.Tag) bool { return declared[tag.Name] }) {
		tag := &TagDraft{Tag: other, Deleted: doc == nil || other.Declared != nil}
		tag.resolveIn(spec)
		if tag.Deleted {
			tag.Image = ""
		}
		d.Tags[key.Name+":"+tag.Name] = tag
	}
	return err
}

func (d *drafter) checkStreamCredentials(stream *document.Document) {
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
