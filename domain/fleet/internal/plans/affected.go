package plans

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

// findAffected finds the node sets that the change can reach: those that refer
// to it by way of any other documents, and then those that see one of them.
func (d *drafter) findAffected(ctx context.Context, tx state.Tx) error {
	queue, err := d.leads(ctx, tx)
	if err != nil {
		return err
	}
	visited, affected := map[lead]bool{}, map[document.Key]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		key, origin := queue[0].key, queue[0].origin
		heldBack, err := d.chains.holdsBack(ctx, tx, key, origin)
		if err != nil {
			return err
		}
		if heldBack || visited[queue[0]] {
			continue
		}
		visited[queue[0]] = true
		referrers, err := tx.Referrers(ctx, key)
		if err != nil {
			return err
		}
		if key.Kind == document.KindNodeSet {
			affected[key] = true
		}
		for _, referrer := range referrers {
			if key.Kind == document.KindNodeSet {
				affected[referrer.Key] = true
			} else {
				queue = append(queue, lead{referrer.Key, origin})
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(affected), document.Key.Compare) {
		// A node set takes its own source's answer, or nobody does.
		if _, isAnswered := d.edit.answers[key]; !isAnswered && d.edit.spares != nil && d.edit.spares(key) {
			continue
		}
		before, err := tx.NodeSet(ctx, key)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		d.Sets = append(d.Sets, &SetDraft{Key: key, Before: before})
	}
	return nil
}

// lead is a document that a change has come to. Its origin is set if a promotion could hold that back.
type lead struct{ key, origin document.Key }

func (d *drafter) leads(ctx context.Context, tx state.Tx) (leads []lead, _ error) {
	if err := d.readChains(ctx, tx); err != nil {
		return nil, err
	}
	released, err := d.released(ctx, tx)
	if err != nil {
		return nil, err
	}
	origins, err := d.origins(ctx, tx)
	for _, key := range append(origins, released...) {
		leads = append(leads, lead{key, d.chains.holdable(key)})
	}
	return leads, err
}

// origins returns where the change starts. A node set that is submitted unchanged
// is among them, so that its plan has its warnings and its inventory.
func (d *drafter) origins(ctx context.Context, tx state.Tx) ([]document.Key, error) {
	keys := slices.Clone(d.change.Recompile)
	changed := map[document.Key]bool{}
	for _, version := range d.Versions {
		keys = append(keys, version.Key)
		changed[version.Key] = true
	}
	for _, doc := range d.change.put {
		key := doc.Key()
		if key.Kind == document.KindNodeSet {
			keys = append(keys, key)
		}
		// A group reaches its new members, who do not refer to it yet.
		if group, isGroup := doc.Spec.(*document.Group); isGroup && changed[key] {
			for _, child := range group.Children {
				keys = append(keys, document.KindGroup.Key(key.Environment, child))
			}
			members, err := tx.MachinesNamed(ctx, key.Environment, group.Hosts)
			if err != nil {
				return nil, err
			}
			for _, member := range members {
				if !member.Retiring() {
					keys = append(keys, member.Set())
				}
			}
		}
	}
	return keys, nil
}

// touched returns the documents that the draft changes, and the node sets that those reach.
func (d *drafter) touched() []document.Key {
	var keys []document.Key
	for _, doc := range d.change.put {
		keys = append(keys, doc.Key())
	}
	for _, set := range d.Sets {
		keys = append(keys, set.Key)
	}
	return append(keys, d.change.remove...)
}
