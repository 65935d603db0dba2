package plans

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// Reader returns the documents of someone's files. saved returns a stored document, or nil.
type Reader func(saved func(document.Key) *document.Document, report *fault.Report) []*document.Document

// importing is an edit that comes as files.
type importing struct {
	read Reader
	// adds keeps the hosts that a list lacks, and deletes removes what was read.
	adds, deletes bool
}

// Import saves what read gives. A list of hosts replaces those of its node set, unless it adds to them.
func Import(read Reader, adds bool) Edit { return Edit{files: importing{read: read, adds: adds}} }

// DeleteAll removes what read gives, as far as it is saved. No host goes that a list of hosts does not name.
func DeleteAll(read Reader) Edit { return Edit{files: importing{read: read, deletes: true}} }

func (d *drafter) readFiles(ctx context.Context, tx state.Tx) (change Change, err error) {
	saved := func(key document.Key) *document.Document {
		stored, failure := d.library.Current(ctx, tx, key)
		err = cmp.Or(err, failure)
		return stored.Document
	}
	docs := d.edit.files.read(saved, &d.report)
	if err != nil || !d.edit.files.deletes || len(docs) == 0 {
		change, refusal := putAll(document.Key{}, docs, &d.report)
		return change, cmp.Or(err, refusal)
	}
	for _, doc := range docs {
		if refusal := permit.MayRead(ctx, doc.Key()); refusal != nil {
			return change, refusal
		}
	}
	change = d.deletionOf(docs, saved)
	return change, cmp.Or(err, d.report.Err())
}

func (d *drafter) deletionOf(docs []*document.Document, saved func(document.Key) *document.Document) (change Change) {
	stays := map[document.Key]bool{} // node sets
	for _, doc := range docs {
		stored := saved(doc.Key())
		if stored == nil || !doc.Imported() {
			continue
		}
		if others := stored.NodesNotIn(doc); len(others) > 0 || stored.Spec.(*document.NodeSet).Pool != nil {
			d.report.Warnf(doc.At(), "%s stays, since it has hosts that this input does not list; to remove them too, delete it by its name", doc.Key())
			stays[doc.Key()], change.put = true, append(change.put, stored.WithOnlyNodes(others))
		}
	}
	for _, doc := range docs {
		stored, with := saved(doc.Key()), doc.ImportedWith()
		switch {
		case stays[doc.Key()] || stays[with]:
		case stored == nil:
			d.report.Warnf(doc.At(), "%s does not exist, so there is nothing to delete; check the environment if you expected it", doc.Key())
		case with != (document.Key{}) && stored.ImportedWith() != with:
			d.report.Warnf(doc.At(), "%s stays, since it did not come with this inventory", doc.Key())
		default:
			change.remove = append(change.remove, doc.Key())
		}
	}
	return change
}

// joinHosts returns the node set that a list of hosts makes of a stored one.
func (d *drafter) joinHosts(stored, list *document.Document) *document.Document {
	others, base := len(stored.NodesNotIn(list)), list
	if list.OnlyNodes() {
		base = stored
	}
	hosts := english.Plural(others, "host", "")
	switch {
	case d.edit.files.adds:
		if others > 0 {
			d.report.Warnf(list.At(), "%s also keeps %s that this input does not list", list.Key(), hosts)
		}
		return base.WithNodesOf(list.AfterNodesOf(stored), &d.report)
	case d.edit.files.read != nil && others > 0 && others == len(stored.Spec.(*document.NodeSet).Nodes):
		d.report.Warnf(list.At(), "this replaces all of %s, which has %s; to keep both, add to it (--add), or give another name (--name)", list.Key(), hosts)
	}
	if base == list {
		return list
	}
	return base.WithNodesOf(list, &d.report)
}

// listsHosts reports whether the edit has a list of hosts, which says less plainly than a document what each gets.
func (d *drafter) listsHosts() bool {
	return d.edit.files.read != nil && !d.edit.files.deletes && slices.ContainsFunc(d.change.put, (*document.Document).Imported)
}
