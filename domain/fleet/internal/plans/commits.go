package plans

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// draftCommits has the draft's playbooks read, and keeps the readings that are news.
func (c *Core) draftCommits(ctx context.Context, tx state.Tx, d *Draft) error {
	docs := document.Set{}
	for _, doc := range d.put {
		docs[doc.Key()] = doc
	}
	if err := c.requireReadings(ctx, tx, d, docs); err != nil {
		return err
	}
	d.Readings = maps.Clone(d.Readings)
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
			d.Recompile = append(d.Recompile, key)
		}
	}
	return nil
}

// requireReadings returns an unreadError if the edit saves a playbook whose repository it has not read.
func (c *Core) requireReadings(ctx context.Context, tx state.Tx, d *Draft, docs document.Set) error {
	var unread unreadError
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		spec := doc.Spec.(*document.Playbook)
		if spec.Git == nil || d.Readings[doc.Metadata.Name].SourceKey == spec.SourceKey() || d.report.Failed() || permit.MayChange(ctx, doc.Key()) != nil {
			continue
		}
		if isNew, err := c.checkNewAddress(ctx, tx, doc); err != nil {
			return err
		} else if isNew && d.unfinished {
			d.report.Warnf(doc.At("spec", "git", "url"), "this repository is read when you save, which may change the plan")
			continue
		}
		request, err := c.sources.RequestFor(ctx, tx, doc, docs)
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
func (c *Core) checkNewAddress(ctx context.Context, tx state.Tx, doc *document.Document) (isNew bool, err error) {
	git := doc.Spec.(*document.Playbook).Git
	stored, err := c.library.Current(ctx, tx, doc.Key())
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

func (c *Core) gatherCommits(ctx context.Context, tx state.Tx, d *Draft) (err error) {
	d.Input.Commits, err = sources.CommitsOf(ctx, tx, d.Documents, d.Readings)
	return err
}
