package plans

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// reimport makes an imported list of hosts replace the last one and no more. Its
// node set keeps what a list cannot say, and the groups that it has lost are removed.
func (c *Core) reimport(ctx context.Context, tx state.Tx, d *Draft) error {
	for i, doc := range d.put {
		if !doc.Imported() {
			continue
		}
		if err := permit.MayRead(ctx, doc.Key()); err != nil {
			return err
		}
		if err := c.replaceImportedGroups(ctx, tx, &d.Change, doc.Key(), &d.report); err != nil {
			return err
		}
		stored, err := c.library.Current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if stored.Document != nil && doc.OnlyNodes() {
			d.put[i] = stored.Document.WithNodesOf(doc, &d.report)
		}
	}
	return nil
}

func (c *Core) replaceImportedGroups(ctx context.Context, tx state.Tx, into *Change, set document.Key, report *fault.Report) error {
	groups, err := c.library.AllOf(ctx, tx, document.KindGroup, set.Environment)
	if err != nil {
		return err
	}
	put := document.Set{}
	for _, doc := range into.put {
		put[doc.Key()] = doc
	}
	isOurs := func(group *document.Document) bool {
		return group.Metadata.Annotations[document.ImportAnnotation] == set.Name
	}
	for _, stored := range groups.Sorted(document.KindGroup) {
		switch replacement := put[stored.Key()]; {
		case replacement == nil && isOurs(stored):
			into.remove = append(into.remove, stored.Key())
		case replacement != nil && isOurs(replacement) && !isOurs(stored):
			report.Warnf(replacement.At(), "this replaces %s, which did not come with this inventory; to keep both, import into another environment", stored.Key())
		}
	}
	return nil
}
