package plans

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/gob"
	"errors"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
)

// An edit that reaches many machines is compiled a few node sets at a time. Of a part that
// is done, only its plan and its packed rows stay in memory, until all are saved together.

// Stager stores blobs ahead of the write that points to them.
type Stager func(context.Context, blob.Batch) error

// InParts returns an edit that may be compiled in parts, whose blobs go to stage or, if that is nil, nowhere.
// The revisions in its draft may then lack their hosts, but for those of the node sets that it edits.
func InParts(edit Edit, stage Stager) Edit {
	edit.inParts, edit.stage = true, stage
	return edit
}

// edited returns the node sets that the edit is to, as opposed to those that it only reaches.
func (d *drafter) edited() map[document.Key]bool {
	edited := map[document.Key]bool{d.edit.target: true}
	for _, doc := range d.change.put {
		edited[doc.Key()] = true
	}
	for _, key := range d.change.remove {
		edited[key] = true
	}
	return edited
}

// divide returns the parts, each in key order. The edited node sets are in the first, since machines and addresses
// may move among them. A set goes with those that it sees, and pools go together, since they count each other's surge.
func (d *drafter) divide(ctx context.Context, tx state.Tx) (parts [][]*SetDraft, _ error) {
	edited := d.edited()
	if !d.edit.inParts || len(d.Sets) < 2 || !slices.ContainsFunc(d.Sets, func(set *SetDraft) bool { return !edited[set.Key] }) {
		return [][]*SetDraft{d.Sets}, nil
	}
	first, pools := document.Key{Name: "first"}, document.Key{Name: "pools"}
	together, submitted := leaders{}, d.change.submitted()
	for _, set := range d.Sets {
		together[set.Key] = set.Key
	}
	sizes := map[document.Key]int{}
	for _, set := range d.Sets {
		shape, err := shapeOf(ctx, tx, set, submitted[set.Key])
		if err != nil {
			return nil, err
		}
		sizes[set.Key] = shape.machines
		if edited[set.Key] {
			together.join(set.Key, first)
		}
		if shape.isPool {
			together.join(set.Key, pools)
		}
		for _, name := range shape.sees {
			if seen := document.KindNodeSet.Key(set.Key.Environment, name); together[seen] != (document.Key{}) {
				together.join(set.Key, seen)
			}
		}
	}
	order, groups, groupSizes := []document.Key{together.of(first)}, map[document.Key][]*SetDraft{}, map[document.Key]int{}
	for _, set := range d.Sets {
		leader := together.of(set.Key)
		if groups[leader] == nil && leader != order[0] {
			order = append(order, leader)
		}
		groups[leader] = append(groups[leader], set)
		groupSizes[leader] += sizes[set.Key]
	}
	size := 0
	for _, leader := range order {
		if len(parts) == 0 || size > 0 && size+groupSizes[leader] > d.config.MachinesAtOnce {
			parts, size = append(parts, nil), 0
		}
		parts[len(parts)-1], size = append(parts[len(parts)-1], groups[leader]...), size+groupSizes[leader]
	}
	for _, part := range parts {
		slices.SortFunc(part, func(a, b *SetDraft) int { return a.Key.Compare(b.Key) })
	}
	return parts, nil
}

// shape is what decides a node set's part.
type shape struct {
	machines int
	isPool   bool
	sees     []string
}

// shapeOf parses no document. It takes the submitted one, which may be nil.
func shapeOf(ctx context.Context, tx state.Tx, set *SetDraft, submitted *document.Document) (shape, error) {
	if submitted != nil {
		spec := submitted.Spec.(*document.NodeSet)
		return shape{machines: len(spec.Nodes), isPool: spec.Pool != nil, sees: spec.Sees}, nil
	}
	saved, errSaved := revisions.ReadShared(ctx, tx, set.Before.Shared)
	statuses, err := tx.Statuses(ctx, set.Key.Environment, set.Key.Name)
	if err := errors.Join(errSaved, err); err != nil || len(statuses) == 0 {
		return shape{}, err
	}
	stored := shape{machines: statuses[0].Machines.Total, isPool: saved.Pool != nil}
	for _, seen := range saved.Sees {
		stored.sees = append(stored.sees, seen.Name)
	}
	return stored, nil
}

// leaders groups keys. Each points towards the one that stands for its group.
type leaders map[document.Key]document.Key

func (l leaders) of(key document.Key) document.Key {
	if next, follows := l[key]; follows && next != key {
		l[key] = l.of(next)
		return l[key]
	}
	return key
}

func (l leaders) join(a, b document.Key) { l[l.of(a)] = l.of(b) }

// setAside gives up the memory of the part that has been compiled.
func (d *drafter) setAside(ctx context.Context, tx state.Tx) error {
	edited := d.edited()
	for _, set := range d.Sets {
		if edited[set.Key] {
			d.noteMoves(set)
		} else if err := d.shrink(ctx, set); err != nil {
			return err
		}
	}
	blobs := d.Blobs
	if d.Blobs = (blob.Batch{}); d.edit.stage == nil {
		return nil
	}
	if !d.isLaterPart {
		if err := permit.MaySave(ctx, tx, d.Proposal); err != nil {
			return err
		}
	}
	return d.edit.stage(ctx, blobs)
}

// noteMoves tells later parts where an edited set's machines will be.
func (d *drafter) noteMoves(set *SetDraft) {
	if d.moved == nil {
		d.moved = map[ipam.Holder]place{}
	}
	for _, machine := range set.Machines {
		d.moved[machine.Holder()] = placeOf(machine)
	}
}

func (d *drafter) shrink(ctx context.Context, set *SetDraft) (err error) {
	if set.After == nil {
		return nil
	}
	if d.hasOutlook(set) {
		set.digest = set.Digest()
	}
	if set.After, err = revisions.ReadShared(ctx, d.Blobs, set.Head.Shared); err != nil {
		return err
	}
	if i, planned := d.findPlan(set.Key); planned {
		shareChanges(d.Plan.NodeSets[i].Machines)
	}
	var packed bytes.Buffer
	packing, _ := flate.NewWriter(&packed, flate.BestSpeed) // fails only for another level
	if err := errors.Join(gob.NewEncoder(packing).Encode(set.Machines), packing.Close()); err != nil {
		return err
	}
	set.packed, set.Machines, set.Encoding, set.roster = bytes.Clone(packed.Bytes()), nil, nil, nil
	return nil
}

// shareChanges has neighbours that change alike hold one copy of that.
func shareChanges(plans []MachinePlan) {
	for i := 1; i < len(plans); i++ {
		if before := plans[i-1]; slices.Equal(plans[i].Changes, before.Changes) && slices.Equal(plans[i].Reasons, before.Reasons) {
			plans[i].Changes, plans[i].Reasons = before.Changes, before.Reasons
		}
	}
}

// Rows returns the machines whose rows change, also if they have been packed.
func (s *SetDraft) Rows() (machines []*state.Machine, err error) {
	if s.packed == nil {
		return s.Machines, nil
	}
	err = gob.NewDecoder(flate.NewReader(bytes.NewReader(s.packed))).Decode(&machines)
	return machines, err
}

// Digest is that of After with its hosts, also if a node set that has an outlook has been set aside.
func (s *SetDraft) Digest() string {
	switch {
	case s.digest != "":
		return s.digest
	case s.After.Pool != nil:
		return s.After.Digest()
	}
	return s.After.DigestWith(func(host *inventory.Host) string { return s.Encoding.SnapshotOf(host.Name).Fingerprint })
}
