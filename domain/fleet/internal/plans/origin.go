package plans

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// reimportOrigins settles the origin of each imported node set, and the Secret with the files beside its inventory.
func (d *drafter) reimportOrigins(ctx context.Context, tx state.Tx) error {
	d.input.FromAnsible, d.input.OpenVault = map[document.Key]bool{}, d.config.OpenVault
	for _, doc := range slices.Clone(d.change.put) {
		if doc.Imported() {
			if err := d.reimportOrigin(ctx, tx, doc); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *drafter) reimportOrigin(ctx context.Context, tx state.Tx, doc *document.Document) error {
	set, origin := doc.Key(), doc.Spec.(*document.NodeSet).Origin
	key := document.FilesSecretOf(set)
	files := d.change.submitted()[key]
	stored, err := d.library.Current(ctx, tx, key)
	if err != nil {
		return err
	}
	exact, err := staysExact(ctx, tx, doc)
	if err != nil {
		return err
	}
	leaveFiles := func(origin *document.Origin) {
		d.change.put[slices.Index(d.change.put, doc)] = doc.WithOrigin(origin)
		d.change.put = slices.DeleteFunc(d.change.put, func(other *document.Document) bool { return other.HoldsFilesOf(set) })
	}
	switch {
	case !exact:
		d.input.FromAnsible[set] = origin != nil
		leaveFiles(nil) // so that the same files are the same documents as before
	case !files.HoldsFilesOf(set):
		if origin != nil && origin.FilesSecret == "" && stored.Document.HoldsFilesOf(set) && permit.MayCompare(ctx, stored.Document) == nil {
			d.change.remove = append(d.change.remove, key)
		}
	case stored.Document != nil && !stored.Document.HoldsFilesOf(set):
		d.report.Errorf(files.At(), "the files beside this inventory belong in %s, which holds something else; rename that, or the node set", key)
	case permit.MayCompare(ctx, files) != nil:
		d.report.Warnf(files.At(), "the files beside this inventory are left as they were, since you may not change %s; "+
			"commit them to the playbook's repository, or have an admin import them", key)
		kept := *origin
		if stored.Document == nil {
			kept.FilesSecret = ""
		}
		leaveFiles(&kept)
	}
	return nil
}

func staysExact(ctx context.Context, tx state.Tx, doc *document.Document) (bool, error) {
	if exact := doc.Spec.(*document.NodeSet).Exact; exact != nil {
		return *exact, nil
	}
	head, err := tx.NodeSet(ctx, doc.Key())
	if fault.Is(err, fault.NotFound) || err == nil && head.Revision == "" {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	shared, err := revisions.ReadShared(ctx, tx, head.Shared)
	return err == nil && shared.Exact, err
}
