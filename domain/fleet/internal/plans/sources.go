package plans

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/provisioning"
)

// unreadError asks for repositories or image sources to be read before a draft is tried again.
type unreadError struct {
	requests  []sources.ReadRequest
	queries   []provisioning.ImageQuery
	questions []sources.Question
}

func (unreadError) Error() string { return "sources have yet to be read" }

// WithReadings plans or applies an edit. It reads the sources that the edit needs
// between attempts, so that a slow one holds up no transaction and nobody else.
func (c *Core) WithReadings(ctx context.Context, edit Edit, attempt func(context.Context, Edit) (*Plan, error)) (*Plan, error) {
	for {
		plan, err := attempt(ctx, edit)
		unread, mustRead := errors.AsType[unreadError](err)
		if !mustRead {
			return plan, err
		}
		listings := c.sources.ReadImageSources(ctx, unread.queries, sources.ListingAge)
		readings, err := c.sources.ReadPlaybooks(ctx, unread.requests)
		if err != nil {
			return nil, err
		}
		edit.readings = overlaid(edit.readings, readings)
		edit.listings = overlaid(edit.listings, listings)
		edit.answers = overlaid(edit.answers, c.askFeeds(ctx, unread.questions, len(edit.reviewed) > 0))
	}
}

func overlaid[M ~map[K]V, K comparable, V any](below, above M) M {
	both := M{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

// draftCommits has the draft's playbooks read, and keeps the readings that are news.
func (d *drafter) draftCommits(ctx context.Context, tx state.Tx) error {
	docs := d.change.submitted()
	if err := d.requireReadings(ctx, tx, docs); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(d.Readings)) {
		key, fresh := document.KindPlaybook.Key("", name), d.Readings[name]
		last, err := tx.Reading(ctx, name)
		if err != nil {
			return err
		}
		switch sameSource := fresh.SourceKey == last.SourceKey; {
		case sameSource && (fresh.At.Before(last.At) || reflect.DeepEqual(fresh.Commit, last.Commit)):
			delete(d.Readings, name)
		case !sameSource && docs[key] == nil && last.SourceKey != "": // the playbook was edited meanwhile
			delete(d.Readings, name)
		case !sameSource && docs[key] != nil && fresh.Unreachable:
			d.report.Errorf(docs[key].At("spec", "git", "url"), "%s", fresh.Problem)
		default:
			d.change.Recompile = append(d.change.Recompile, key)
		}
	}
	return nil
}

// requireReadings returns an unreadError if the edit saves a playbook whose repository it has not read.
func (d *drafter) requireReadings(ctx context.Context, tx state.Tx, docs document.Set) error {
	var unread unreadError
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		spec := doc.Spec.(*document.Playbook)
		needsReading := spec.Git != nil && d.Readings[doc.Metadata.Name].SourceKey != spec.SourceKey()
		if !needsReading || d.report.Failed() || permit.MayChange(ctx, doc.Key()) != nil {
			continue
		}
		isNew, err := d.checkNewAddress(ctx, tx, doc)
		if err != nil {
			return err
		}
		if isNew && d.edit.Unfinished {
			d.report.Warnf(doc.At("spec", "git", "url"), "this repository is read when you save, which may change the plan")
			continue
		}
		request, err := d.sources.RequestFor(ctx, tx, doc, docs)
		if err != nil {
			return err
		}
		unread.requests = append(unread.requests, request)
	}
	if len(unread.requests) > 0 {
		return unread
	}
	return nil
}

// checkNewAddress reports whether a playbook changes its repository's address or
// credentials. Not even a plan may send a Secret anywhere new without the right to use it.
func (d *drafter) checkNewAddress(ctx context.Context, tx state.Tx, doc *document.Document) (isNew bool, err error) {
	git := doc.Spec.(*document.Playbook).Git
	stored, err := d.library.Current(ctx, tx, doc.Key())
	if sources.IsInGit(stored.Document) {
		if before := stored.Document.Spec.(*document.Playbook).Git; before.URL == git.URL && before.Secret == git.Secret {
			return false, nil
		}
	}
	if err == nil && git.Secret != "" {
		err = access.RequireSecret(ctx, git.Secret)
	}
	return true, err
}

func (d *drafter) gatherCommits(ctx context.Context, tx state.Tx) (err error) {
	d.input.Commits, err = sources.CommitsOf(ctx, tx, d.Documents, d.Readings)
	for name, commit := range d.input.Commits {
		d.input.Commits[name] = d.sources.Scanned(ctx, d.Documents[document.KindPlaybook.Key("", name)].Spec.(*document.Playbook), commit)
	}
	return err
}
