package inputs

import (
	"cmp"
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Names are inputs without their versions.
type Names map[document.Key]bool

// TagKey returns the key under which a STREAM:TAG is an input.
func TagKey(tag string) document.Key { return document.KindImageStream.Key("", tag) }

// IsDocument reports whether a document is of a kind that is promoted.
func IsDocument(key document.Key) bool {
	return key.Kind == document.KindPlaybook || key.Kind == document.KindVarSet
}

// LeadsOn reports whether a document can bring further inputs to the node set that names it.
func LeadsOn(key document.Key) bool {
	return key.Kind == document.KindPlaybook || key.Kind == document.KindJobTemplate
}

// UsedBy returns a node set's inputs. Unsaved documents come before the stored ones, and nil is one that is being deleted.
func UsedBy(ctx context.Context, tx state.Tx, set document.Key, unsaved document.Set) (Names, error) {
	used, queued := Names{}, Names{}
	for queue := []document.Key{set}; len(queue) > 0; queue = queue[1:] {
		references, err := referencesOf(ctx, tx, queue[0], unsaved)
		if err != nil {
			return nil, err
		}
		for key := range references {
			if IsDocument(key) {
				used[key] = true
			}
			if LeadsOn(key) && !queued[key] {
				queued[key], queue = true, append(queue, key)
			}
		}
	}
	triggers, err := tx.TriggerState(ctx, set)
	if doc := unsaved[set]; doc != nil {
		triggers.Automation = doc.Spec.(*document.NodeSet).Automation
	}
	for _, following := range triggers.Triggers.Images {
		used[TagKey(following.From)] = true
	}
	return used, err
}

func referencesOf(ctx context.Context, tx state.Tx, key document.Key, unsaved document.Set) (document.References, error) {
	if doc, isUnsaved := unsaved[key]; isUnsaved {
		return doc.References(), nil
	}
	return tx.References(ctx, key)
}

// Upstream returns the inputs that a node set takes only by promotion, which are those that its upstream uses.
func Upstream(ctx context.Context, tx state.Tx, set document.Key) (Names, error) {
	triggers, err := tx.TriggerState(ctx, set)
	if err != nil || triggers.Promotion == nil {
		return nil, err
	}
	return UsedBy(ctx, tx, triggers.Promotion.Upstream(set.Environment), nil)
}

// PromotedTags returns what a node set's triggers may take of the tags that it shares: what was promoted, or else what they last took.
func PromotedTags(ctx context.Context, tx state.Tx, triggers *state.TriggerState, shared Names) (Versions, error) {
	if len(shared) == 0 {
		return nil, nil
	}
	promoted, err := Read(ctx, tx, triggers.Promoted)
	if err != nil {
		return nil, err
	}
	compiled, err := Read(ctx, tx, triggers.Inputs)
	tags := Versions{}
	for _, following := range triggers.Triggers.Images {
		key := TagKey(following.From)
		if !shared[key] {
			continue
		}
		tags[key] = promoted[key]
		for _, target := range following.To {
			if last := triggers.Images[target]; last.From == following.From && !tags[key].Exists() {
				tags[key] = Version{Image: last.Last, Since: compiled[key].Since}
			}
		}
	}
	return tags, err
}

// Proven returns the versions at the end of a node set's good line.
func Proven(ctx context.Context, tx state.Tx, set document.Key) (Versions, error) {
	records, err := tx.PastRollouts(ctx, set)
	if err != nil {
		return nil, err
	}
	rollouts, frozen := make([]*rollout.Rollout, len(records)), map[int]state.Frozen{}
	for i, record := range records {
		record.Digest = cmp.Or(record.Digest, record.Revision) // the first release stored no digests, and no inputs either
		rollouts[i], frozen[record.Version] = &record.Rollout, record.Frozen
	}
	history := rollout.Replay(rollouts)
	if history.End() == nil {
		return nil, nil
	}
	return Read(ctx, tx, frozen[history.End().Last.Version].Inputs)
}
