package plans

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// findChange works out what the edit comes to.
func (d *drafter) findChange(ctx context.Context, tx state.Tx) (err error) {
	if d.edit.shortcut != nil {
		stored, err := d.library.Current(ctx, tx, d.edit.target)
		if err != nil {
			return err
		}
		if stored.Document != nil {
			if edited, ok := d.edit.shortcut(stored.Document); ok {
				d.change.put = []*document.Document{edited}
				return nil
			}
		}
	}
	if d.edit.files.read != nil {
		d.change, err = d.readFiles(ctx, tx)
		return err
	}
	d.change, err = d.edit.change(ctx, tx, &d.report)
	return err
}

// draftVersions finds the documents that really change.
func (d *drafter) draftVersions(ctx context.Context, tx state.Tx) error {
	for _, doc := range d.change.put {
		if err := permit.MayRead(ctx, doc.Key()); err != nil {
			return err
		}
		stored, err := d.library.Current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if err := permit.MayCompare(ctx, doc); err != nil {
			return err
		}
		doc.Unmask(stored.Document, &d.report)
		doc.CheckPrivateKey(stored.Document, &d.report)
		action := Created
		if stored.Document != nil {
			action = Updated
			same, err := document.Same(stored.Document, doc)
			if err != nil {
				return err
			}
			if same {
				continue
			}
		}
		version, err := d.library.NewVersion(doc, d.Blobs)
		if err != nil {
			return err
		}
		d.addVersion(version, action)
	}
	for _, key := range d.change.remove {
		if err := d.refuseIfUsed(ctx, tx, key); err != nil {
			return err
		}
		d.addVersion(state.Version{Key: key, Deleted: true}, Deleted)
	}
	return nil
}

func (d *drafter) addVersion(version state.Version, action DocumentAction) {
	d.Versions = append(d.Versions, version)
	d.Plan.Documents = append(d.Plan.Documents, DocumentChange{Key: version.Key, Action: action})
}

// refuseIfUsed goes by the documents as the change leaves them.
func (d *drafter) refuseIfUsed(ctx context.Context, tx state.Tx, key document.Key) error {
	const named = 10
	referrers, err := tx.Referrers(ctx, key)
	submitted := d.change.submitted()
	var users []string
	for _, referrer := range referrers {
		if replacement := submitted[referrer.Key]; referrer.Needed && replacement != nil {
			referrer.Needed = replacement.References()[key]
		}
		if referrer.Needed && !slices.Contains(d.change.remove, referrer.Key) {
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

// reimport makes an imported list of hosts replace the last one and no more. Its
// node set keeps what a list cannot say, and the groups that it has lost are removed.
func (d *drafter) reimport(ctx context.Context, tx state.Tx) error {
	for i, doc := range d.change.put {
		if !doc.Imported() {
			continue
		}
		if err := permit.MayRead(ctx, doc.Key()); err != nil {
			return err
		}
		if err := d.replaceImportedGroups(ctx, tx, doc.Key()); err != nil {
			return err
		}
		stored, err := d.library.Current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if stored.Document != nil {
			d.change.put[i] = d.joinHosts(stored.Document, doc)
		}
	}
	return nil
}

func (d *drafter) replaceImportedGroups(ctx context.Context, tx state.Tx, set document.Key) error {
	groups, err := d.library.AllOf(ctx, tx, document.KindGroup, set.Environment)
	if err != nil {
		return err
	}
	put := d.change.submitted()
	isOurs := func(group *document.Document) bool {
		return group.Metadata.Annotations[document.ImportAnnotation] == set.Name
	}
	for _, stored := range groups.Sorted(document.KindGroup) {
		switch replacement := put[stored.Key()]; {
		case replacement == nil && isOurs(stored) && !d.edit.files.adds:
			d.change.remove = append(d.change.remove, stored.Key())
		case replacement != nil && isOurs(replacement) && !isOurs(stored):
			holding, err := tx.Holding(ctx, stored.Key())
			if err != nil {
				return err
			}
			if sync := d.edit.sync; sync == nil || holding.Repository != sync.Commit.Repository { // else it is released, or was returned
				d.report.Warnf(replacement.At(),
					"this replaces %s, which did not come with this inventory; to keep both, import into another environment", stored.Key())
			}
		}
	}
	return nil
}
