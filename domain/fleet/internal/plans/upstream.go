package plans

import (
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// chains is which node set is promoted from which, as an edit leaves that.
type chains struct {
	// upstream and stored are by the node set that is promoted to, after the edit and before it.
	upstream, stored map[document.Key]document.Key
	unsaved          document.Set
	used             map[document.Key]inputs.Names
}

func (d *drafter) readChains(ctx context.Context, tx state.Tx) error {
	promotions, err := tx.Promotions(ctx)
	c := chains{stored: map[document.Key]document.Key{}, unsaved: d.change.submitted(), used: map[document.Key]inputs.Names{}}
	for set, promotion := range promotions {
		c.stored[set] = promotion.Upstream(set.Environment)
	}
	c.upstream = maps.Clone(c.stored)
	for _, key := range d.change.remove {
		c.unsaved[key] = nil
		delete(c.upstream, key)
	}
	for _, doc := range d.change.put {
		delete(c.upstream, doc.Key())
		if spec, isSet := doc.Spec.(*document.NodeSet); isSet && spec.Promotion != nil {
			c.upstream[doc.Key()] = spec.Promotion.Upstream(doc.Key().Environment)
		}
	}
	d.chains = c
	return err
}

// changedEnds returns the node sets at both ends of each step that the edit adds or removes.
func (c *chains) changedEnds() (ends []document.Key) {
	for _, steps := range []map[document.Key]document.Key{c.stored, c.upstream} {
		for set, upstream := range steps {
			if c.stored[set] != c.upstream[set] {
				ends = append(ends, set, upstream)
			}
		}
	}
	return ends
}

// shared returns the inputs that a node set takes only by promotion.
func (c *chains) shared(ctx context.Context, tx state.Tx, set document.Key) (_ inputs.Names, err error) {
	upstream, promoted := c.upstream[set]
	if promoted && c.used[upstream] == nil {
		c.used[upstream], err = inputs.UsedBy(ctx, tx, upstream, c.unsaved)
	}
	return c.used[upstream], err
}

// holdable returns a change's origin if a promotion could hold that back, and otherwise a zero key.
func (c *chains) holdable(origin document.Key) document.Key {
	if len(c.upstream) > 0 && (inputs.IsDocument(origin) || origin.Kind == document.KindImageStream) {
		return origin
	}
	return document.Key{}
}

// holdsBack reports whether a change to a document does not reach a node set, and so takes no rights to it.
func (c *chains) holdsBack(ctx context.Context, tx state.Tx, set, changed document.Key) (bool, error) {
	shared, err := c.shared(ctx, tx, set)
	if err != nil || len(shared) == 0 || changed.Kind != document.KindImageStream {
		return shared[changed], err
	}
	triggers, err := tx.TriggerState(ctx, set)
	followsFreely := func(following document.ImageTrigger) bool {
		stream, _ := following.Source()
		return stream == changed.Name && !shared[inputs.TagKey(following.From)]
	}
	return !slices.ContainsFunc(triggers.Triggers.Images, followsFreely), err
}

// released returns the node sets whose upstream stops using one of their inputs, which they then take as it is saved.
func (d *drafter) released(ctx context.Context, tx state.Tx) (sets []document.Key, _ error) {
	for set, upstream := range d.chains.upstream {
		if !slices.ContainsFunc(d.Versions, func(version state.Version) bool { return version.Key == upstream || inputs.LeadsOn(version.Key) }) {
			continue
		}
		before, err := inputs.UsedBy(ctx, tx, upstream, nil)
		if err != nil {
			return nil, err
		}
		after, err := d.chains.shared(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		own, err := inputs.UsedBy(ctx, tx, set, nil)
		if err != nil {
			return nil, err
		}
		for key := range before {
			if own[key] && !after[key] {
				sets = append(sets, set)
			}
		}
	}
	return sets, nil
}

// checkChains refuses an upstream that is missing, or that leads back to its node set.
func (d *drafter) checkChains(ctx context.Context, tx state.Tx) error {
	for _, set := range slices.SortedFunc(maps.Keys(d.chains.upstream), document.Key.Compare) {
		upstream, doc := d.chains.upstream[set], d.chains.unsaved[set]
		if slices.Contains(d.change.remove, upstream) {
			return fault.New(fault.Conflict, "%s is promoted from %s; remove its promotion first.", set, upstream)
		}
		if doc == nil || upstream == d.chains.stored[set] {
			continue
		}
		if err := permit.MayRead(ctx, upstream); err != nil {
			return err
		}
		_, err := tx.NodeSet(ctx, upstream)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		at := doc.At("spec", "promotion", "from")
		if cycle := d.chains.cycle(set); cycle != nil {
			d.report.Errorf(at, "this makes a cycle, in which nothing could ever change: %s; remove one step", strings.Join(cycle, " from "))
		} else if err != nil && d.chains.unsaved[upstream] == nil {
			d.report.Errorf(at, "there is no node set %s in environment %s; add it, or correct the name", upstream.Name, upstream.Environment)
		}
	}
	return nil
}

// cycle returns the way from a node set back to itself, or nil.
func (c *chains) cycle(set document.Key) []string {
	way := []string{set.Environment + "/" + set.Name}
	for step, found := c.upstream[set]; found && len(way) <= len(c.upstream); step, found = c.upstream[step] {
		way = append(way, step.Environment+"/"+step.Name)
		if step == set {
			return way
		}
	}
	return nil
}
