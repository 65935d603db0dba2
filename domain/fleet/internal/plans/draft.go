package plans

import (
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

// Draft is an edit that has been compiled: its plan, and all that saving it writes.
type Draft struct {
	Change
	Generation int
	report     fault.Report
	Input      revision.Input
	Readings   map[string]state.Reading // that are new, by playbook
	unfinished bool
	Further    []func(context.Context, state.Tx, *Draft) error
	spares     func(set document.Key) bool
	// known are the stored machines of the affected node sets, and of the names that the documents use.
	known map[ipam.Holder]*state.Machine

	Documents document.Set
	Versions  []state.Version // one for each of plan.Documents
	Sets      []*SetDraft
	Leases    []ipam.Lease
	Tags      tagDrafts
	Blobs     blob.Batch
	Plan      *Plan
}

// SetDraft is an affected node set.
type SetDraft struct {
	Key document.Key
	// Before is the stored head, which is zero for a new set. after is nil for a deleted one.
	Before     state.Head
	After      *revision.Revision
	Head       state.Head
	Encoding   *revisions.Encoding
	References document.References
	Machines   []*state.Machine // those whose rows change
	roster     *pools.Roster
	Judgement  *judgement // nil for a deleted set
}

func (c *Core) Draft(ctx context.Context, edit Edit) (*Draft, error) {
	return permit.View(ctx, c.config.Store, "compile an edit", edit.target, func(tx state.Tx) (d *Draft, err error) {
		d = &Draft{Readings: edit.readings, unfinished: edit.Unfinished, spares: edit.spares, Further: edit.further, Blobs: blob.Batch{}}
		d.Input.Catalogue, d.Plan = edit.listings, &Plan{Documents: []DocumentChange{}, NodeSets: []NodeSetPlan{}}
		if d.Generation, err = tx.Generation(ctx); err != nil {
			return nil, err
		}
		if err := edit.checkVersion(ctx, tx); err != nil {
			return nil, err
		}
		if d.Change, err = c.changeOf(ctx, tx, edit, &d.report); err != nil {
			return nil, err
		}
		for _, step := range []func(context.Context, state.Tx, *Draft) error{
			c.reimport, c.draftVersions, c.draftCommits, c.findAffected, mayPreview, c.gather, c.compile, c.planMachines, c.planTriggers, planPolicies, c.finishPlan,
		} {
			if err := step(ctx, tx, d); err != nil {
				return nil, err
			}
		}
		return d, nil
	})
}

// touched returns the documents that the draft changes, and the node sets that those reach.
func (d *Draft) touched() []document.Key {
	var keys []document.Key
	for _, doc := range d.put {
		keys = append(keys, doc.Key())
	}
	for _, set := range d.Sets {
		keys = append(keys, set.Key)
	}
	return append(keys, d.remove...)
}

// draftVersions finds the documents that really change.
func (c *Core) draftVersions(ctx context.Context, tx state.Tx, d *Draft) error {
	for _, doc := range d.put {
		if err := permit.MayRead(ctx, doc.Key()); err != nil {
			return err
		}
		stored, err := c.library.Current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if err := permit.MayCompare(ctx, doc); err != nil {
			return err
		}
		doc.Unmask(stored.Document, &d.report)
		action := Created
		if stored.Document != nil {
			action = Updated
			if same, err := document.Same(stored.Document, doc); err != nil {
				return err
			} else if same {
				continue
			}
		}
		version, err := c.library.NewVersion(doc, d.Blobs)
		if err != nil {
			return err
		}
		d.addVersion(version, action)
	}
	for _, key := range d.remove {
		if err := refuseIfUsed(ctx, tx, key); err != nil {
			return err
		}
		d.addVersion(state.Version{Key: key, Deleted: true}, Deleted)
	}
	return nil
}

func (d *Draft) addVersion(version state.Version, action DocumentAction) {
	d.Versions = append(d.Versions, version)
	d.Plan.Documents = append(d.Plan.Documents, DocumentChange{Key: version.Key, Action: action})
}

func refuseIfUsed(ctx context.Context, tx state.Tx, key document.Key) error {
	const named = 10
	referrers, err := tx.Referrers(ctx, key)
	var users []string
	for _, referrer := range referrers {
		if referrer.Needed {
			users = append(users, referrer.String())
		}
	}
	if len(users) > named {
		users = append(users[:named], "others")
	}
	if len(users) > 0 {
		return fault.New(fault.Conflict, "%s is in use by %s; remove it there first.", key, strings.Join(users, ", "))
	}
	return err
}

// findAffected finds the node sets that the change can reach: those that refer
// to it by way of any other documents, and then those that see one of them.
func (c *Core) findAffected(ctx context.Context, tx state.Tx, d *Draft) error {
	queue, err := d.origins(ctx, tx)
	if err != nil {
		return err
	}
	visited, affected := map[document.Key]bool{}, map[document.Key]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if visited[key] {
			continue
		}
		visited[key] = true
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
				queue = append(queue, referrer.Key)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(affected), document.Key.Compare) {
		if d.spares != nil && d.spares(key) {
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

// origins returns where the change starts. A node set that is submitted unchanged
// is among them, so that its plan has its warnings and its inventory.
func (d *Draft) origins(ctx context.Context, tx state.Tx) ([]document.Key, error) {
	keys := slices.Clone(d.Recompile)
	changed := map[document.Key]bool{}
	for _, version := range d.Versions {
		keys, changed[version.Key] = append(keys, version.Key), true
	}
	for _, doc := range d.put {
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

func (c *Core) compile(_ context.Context, _ state.Tx, d *Draft) error {
	var revisions []*revision.Revision
	revisions, d.Leases = revision.Compile(d.Input, &d.report)
	compiled := map[document.Key]*revision.Revision{}
	for _, result := range revisions {
		compiled[result.Key()] = result
	}
	for _, set := range d.Sets {
		set.After = compiled[set.Key]
	}
	return d.report.Err()
}

// mayPreview refuses a plan that would show node sets which the actor cannot read.
func mayPreview(ctx context.Context, _ state.Tx, d *Draft) error {
	for _, set := range d.Sets {
		if err := permit.MayRead(ctx, set.Key); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) Proposal() permit.Proposal {
	p := permit.Proposal{Touched: d.touched(), Changed: document.Set{}}
	for _, version := range d.Versions {
		p.Changed[version.Key] = d.Documents[version.Key]
	}
	for _, set := range d.Sets {
		if _, changes := p.Changed[set.Key]; !changes {
			continue
		}
		origins := map[document.Key]bool{set.Key: true}
		for _, machine := range set.Machines {
			if stored := d.known[machine.Holder()]; stored != nil {
				origins[stored.Set()] = true
			}
		}
		p.Sets = append(p.Sets, permit.ProposedSet{Key: set.Key, Before: set.Before, After: set.After, Origins: origins})
	}
	return p
}

// ChangesMachines also counts what reaches machines only later: a pool's settings, and the playbooks that check or remove.
func (d *Draft) ChangesMachines(ctx context.Context, tx state.Tx, set *SetDraft) (bool, error) {
	planned := slices.ContainsFunc(d.Plan.NodeSets, func(plan NodeSetPlan) bool {
		return plan.Name == set.Key.Name && plan.Environment == set.Key.Environment && len(plan.Machines) > 0
	})
	if planned || set.Before.Shared == set.Head.Shared {
		return planned, nil
	}
	before, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
	if err != nil {
		return false, err
	}
	if before.Pool != nil && set.After.Pool != nil && len(PoolChanges(before, set.After)) > 0 {
		return true, nil
	}
	return !slices.EqualFunc(revisions.PlaybooksOf(before, nil), revisions.PlaybooksOf(set.After, nil), func(a, b revision.Playbook) bool { return a.Digest == b.Digest }), nil
}
