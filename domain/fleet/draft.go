package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

// draft is an edit that has been compiled: its plan, and all that saving it writes.
type draft struct {
	change
	generation int
	report     fault.Report
	input      revision.Input
	readings   map[string]Reading // that are new, by playbook
	unfinished bool
	spares     func(set document.Key) bool
	// known are the stored machines of the affected node sets, and of the names that the documents use.
	known map[ipam.Holder]*Machine

	versions []Version // one for each of plan.Documents
	sets     []*setDraft
	leases   []ipam.Lease
	tags     tagDrafts
	blobs    blob.Batch
	plan     *Plan
}

// setDraft is an affected node set.
type setDraft struct {
	key document.Key
	// before is the stored head, which is zero for a new set. after is nil for a deleted one.
	before     Head
	after      *revision.Revision
	head       Head
	encoding   *encoding
	references document.References
	machines   []*Machine // those whose rows change
	roster     *roster
	judgement  *judgement // nil for a deleted set
}

func (s *Service) draft(ctx context.Context, edit Edit) (*draft, error) {
	return view(ctx, s, edit.target, func(tx Tx) (d *draft, err error) {
		d = &draft{readings: edit.readings, unfinished: edit.Unfinished, spares: edit.spares, blobs: blob.Batch{}}
		d.input.Catalogue, d.plan = edit.listings, &Plan{Documents: []DocumentChange{}, NodeSets: []NodeSetPlan{}}
		if d.generation, err = tx.Generation(ctx); err != nil {
			return nil, err
		}
		if err := edit.checkVersion(ctx, tx); err != nil {
			return nil, err
		}
		if d.change, err = s.changeOf(ctx, tx, edit, &d.report); err != nil {
			return nil, err
		}
		for _, step := range []func(context.Context, Tx, *draft) error{
			s.reimport, s.draftVersions, s.draftCommits, s.findAffected, mayPreview, s.gather, s.compile, s.planMachines, s.planTriggers, planPolicies, s.finishPlan,
		} {
			if err := step(ctx, tx, d); err != nil {
				return nil, err
			}
		}
		return d, nil
	})
}

// touched returns the documents that the draft changes, and the node sets that those reach.
func (d *draft) touched() []document.Key {
	var keys []document.Key
	for _, doc := range d.put {
		keys = append(keys, doc.Key())
	}
	for _, set := range d.sets {
		keys = append(keys, set.key)
	}
	return append(keys, d.remove...)
}

// draftVersions finds the documents that really change.
func (s *Service) draftVersions(ctx context.Context, tx Tx, d *draft) error {
	for _, doc := range d.put {
		if err := mayRead(ctx, doc.Key()); err != nil {
			return err
		}
		stored, err := s.current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if err := mayCompare(ctx, doc); err != nil {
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
		version, err := s.newVersion(doc, d.blobs)
		if err != nil {
			return err
		}
		d.addVersion(version, action)
	}
	for _, key := range d.remove {
		if err := refuseIfUsed(ctx, tx, key); err != nil {
			return err
		}
		d.addVersion(Version{Key: key, Deleted: true}, Deleted)
	}
	return nil
}

func (d *draft) addVersion(version Version, action DocumentAction) {
	d.versions = append(d.versions, version)
	d.plan.Documents = append(d.plan.Documents, DocumentChange{Key: version.Key, Action: action})
}

func refuseIfUsed(ctx context.Context, tx Tx, key document.Key) error {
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
func (s *Service) findAffected(ctx context.Context, tx Tx, d *draft) error {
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
		d.sets = append(d.sets, &setDraft{key: key, before: before})
	}
	return nil
}

// origins returns where the change starts. A node set that is submitted unchanged
// is among them, so that its plan has its warnings and its inventory.
func (d *draft) origins(ctx context.Context, tx Tx) ([]document.Key, error) {
	keys := slices.Clone(d.recompile)
	changed := map[document.Key]bool{}
	for _, version := range d.versions {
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

func (s *Service) compile(_ context.Context, _ Tx, d *draft) error {
	var revisions []*revision.Revision
	revisions, d.leases = revision.Compile(d.input, &d.report)
	compiled := map[document.Key]*revision.Revision{}
	for _, result := range revisions {
		compiled[result.Key()] = result
	}
	for _, set := range d.sets {
		set.after = compiled[set.key]
	}
	return d.report.Err()
}

// referencesOf returns what a document names. The document may be nil.
func referencesOf(doc *document.Document) document.References {
	if doc != nil {
		if spec, refers := doc.Spec.(interface {
			References(self document.Key) document.References
		}); refers {
			return spec.References(doc.Key())
		}
	}
	return document.References{}
}
