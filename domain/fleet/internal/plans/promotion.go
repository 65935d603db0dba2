package plans

import (
	"context"
	"sync"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Promoting is versions that a node set is to take from its upstream.
type Promoting struct {
	Set      document.Key
	Versions inputs.Versions
}

// PromotedInput is one input that a promotion moves.
type PromotedInput struct {
	document.Key
	Before inputs.Version `json:"before"`
	After  inputs.Version `json:"after"`
}

// promoted is what a node set with a promotion keeps to.
type promoted struct {
	upstream document.Key
	shared   inputs.Names
	// documents are the versions that it has or is being given, and tags those that its triggers may take.
	documents, tags inputs.Versions
	// proven is read only for an input that is new to the node set.
	proven func() (inputs.Versions, error)
}

// gatherPromotions finds what each node set with a promotion keeps to.
func (d *drafter) gatherPromotions(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		if _, hasUpstream := d.chains.upstream[set.Key]; hasUpstream && d.Documents[set.Key] != nil {
			if err := d.gatherPromotion(ctx, tx, set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *drafter) gatherPromotion(ctx context.Context, tx state.Tx, set *SetDraft) (err error) {
	kept := &set.promoted
	kept.upstream = d.chains.upstream[set.Key]
	kept.proven = sync.OnceValues(func() (inputs.Versions, error) { return inputs.Proven(ctx, tx, kept.upstream) })
	if kept.shared, err = d.chains.shared(ctx, tx, set.Key); err != nil {
		return err
	}
	triggers, err := tx.TriggerState(ctx, set.Key)
	if err != nil {
		return err
	}
	if triggers.Promotion == nil {
		kept.documents, err = startingPoint(ctx, tx, set.Key, triggers)
	} else {
		kept.documents, err = inputs.Read(ctx, tx, triggers.Inputs)
	}
	if err != nil {
		return err
	}
	triggers.Automation = d.Documents[set.Key].Spec.(*document.NodeSet).Automation
	if kept.tags, err = inputs.PromotedTags(ctx, tx, &triggers, kept.shared); err != nil {
		return err
	}
	if p := d.change.Promoting; p != nil && p.Set == set.Key {
		d.promote(set, p.Versions)
	}
	return kept.startTags()
}

// startingPoint returns the versions with which a node set's promotion begins. They are those that it last
// rolled out, so that no machine changes, and an edit that was pending now waits for the upstream.
func startingPoint(ctx context.Context, tx state.Tx, set document.Key, triggers state.TriggerState) (inputs.Versions, error) {
	statuses, err := tx.Statuses(ctx, set.Environment, set.Name)
	if err != nil || len(statuses) == 0 {
		return inputs.Versions{}, err
	}
	last, err := tx.LastRollout(ctx, set, paging.Newest)
	for last != nil && !last.Begun() && !last.Phase.Active() && !last.Good() {
		last, err = tx.LastRollout(ctx, set, last.Version)
	}
	switch {
	case err != nil:
		return nil, err
	case statuses[0].Machines.OutOfDate == 0:
		return inputs.Read(ctx, tx, triggers.Inputs)
	case last != nil && last.Frozen.Inputs != "":
		return inputs.Read(ctx, tx, last.Frozen.Inputs)
	case last != nil:
		return inputs.Read(ctx, tx, triggers.Inputs)
	case triggers.Baseline != nil:
		return inputs.Read(ctx, tx, triggers.Baseline.Inputs)
	}
	return inputs.Versions{}, nil
}

func (d *drafter) promote(set *SetDraft, versions inputs.Versions) {
	for _, key := range versions.Keys() {
		has := set.promoted.documents
		if key.Kind == document.KindImageStream {
			has = set.promoted.tags
		}
		d.Plan.Promoted = append(d.Plan.Promoted, PromotedInput{Key: key, Before: has[key], After: versions[key]})
		has[key] = versions[key]
	}
}

// startTags gives a trigger that has never had an image the one that the upstream has proved, if any.
func (kept *promoted) startTags() error {
	for key, tag := range kept.tags {
		if tag.Exists() {
			continue
		}
		proven, err := kept.proven()
		if err != nil {
			return err
		}
		kept.tags[key] = proven[key]
	}
	return nil
}

// versionFor returns the version at which a node set takes a document that is saved at another, or the same.
func (d *drafter) versionFor(ctx context.Context, tx state.Tx, set *SetDraft, key document.Key, saved inputs.Version) (inputs.Version, error) {
	kept, at := &set.promoted, d.Documents[set.Key].At("spec", "promotion")
	if !kept.shared[key] {
		return saved, nil
	}
	if version, has := kept.documents[key]; has {
		if _, was := d.chains.stored[set.Key]; !was && !version.Same(saved) {
			d.report.Warnf(at, "%s stays at %s, which %s last rolled out; %s now waits to be promoted", key, version, set.Key.Name, saved)
		}
		return version, nil
	}
	proven, err := kept.proven()
	if err != nil || proven[key].Exists() {
		return proven[key], err
	}
	if len(proven) > 0 && saved.Exists() {
		d.report.Warnf(at, "%s has proved no version of %s, so %s starts with one that is unproved", kept.upstream, key, set.Key.Name)
	}
	stored, err := d.storedVersion(ctx, tx, key)
	if err != nil || stored.Exists() && !stored.Same(saved) {
		return stored, err
	}
	return saved, nil
}
