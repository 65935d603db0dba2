package plans

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// draftHoldings works out what a repository holds after a commit. It leaves released documents alone, and prunes.
func (d *drafter) draftHoldings(ctx context.Context, tx state.Tx) error {
	sync := d.edit.sync
	if sync == nil {
		return nil
	}
	stored, err := tx.Holdings(ctx, sync.Commit.Repository)
	if err != nil {
		return err
	}
	inCommit, released := sync.keys(), map[document.Key]bool{}
	for _, holding := range stored {
		released[holding.Key] = holding.Released
		if !inCommit[holding.Key] && (sync.Only == "" || holding.Environment == sync.Only) {
			d.draftDeparture(holding)
		}
	}
	submitted := d.change.submitted()
	for _, holding := range sync.Holdings {
		before, err := tx.Holding(ctx, holding.Key)
		if err != nil {
			return err
		}
		holding.Released = released[holding.Key]
		if holding.Released {
			d.report.Warnf(fault.Position{File: holding.File}, "%s is released, so it stays as it is; an admin can return it to the repository", holding.Key)
		}
		isAnothers := before.Binds() && before.Repository != holding.Repository
		if holding != before && !isAnothers && submitted[holding.Key] != nil {
			d.Holdings = append(d.Holdings, holding)
		}
	}
	d.change.put = slices.DeleteFunc(d.change.put, func(doc *document.Document) bool { return released[doc.Key()] })
	d.change.remove = slices.DeleteFunc(d.change.remove, func(key document.Key) bool { return released[key] })
	return nil
}

// draftDeparture deals with a document that the repository no longer has.
func (d *drafter) draftDeparture(holding state.Holding) {
	spec := d.edit.sync.Spec
	isBeyondReach := holding.Environment != "" && !slices.Contains(spec.Environments(), holding.Environment)
	switch {
	case holding.Released || isBeyondReach:
		d.Unheld = append(d.Unheld, holding.Key)
	case slices.Contains(d.change.remove, holding.Key): // with its inventory
	case spec.Prune:
		d.change.remove = append(d.change.remove, holding.Key)
	default:
		d.report.Warnf(fault.Position{}, "%s has left the repository, and stays; set prune to delete it, or have an admin release it", holding.Key)
		holding.File = ""
		d.Holdings = append(d.Holdings, holding)
	}
}

// checkHoldings keeps a repository's documents from everyone else. A person may still see the plan.
func (d *drafter) checkHoldings(ctx context.Context, tx state.Tx) error {
	submitted := d.change.submitted()
	var written []document.Key
	for _, version := range d.Versions {
		written = append(written, version.Key)
	}
	if len(written) == 0 && submitted[d.edit.target] != nil {
		written = append(written, d.edit.target)
	}
	for _, key := range written {
		holding, err := tx.Holding(ctx, key)
		if err != nil {
			return err
		}
		switch sync := d.edit.sync; {
		case !holding.Binds() || access.ActorOf(ctx).Name == permit.SystemName:
		case sync == nil:
			err = d.refuseByHand(ctx, tx, holding, submitted[key])
		case holding.Repository != sync.Commit.Repository:
			d.report.Errorf(d.placeOf(key), "%s belongs to Repository %s; change it there, or have an admin release it", key, holding.Repository)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseByHand takes a nil document for a deletion.
func (d *drafter) refuseByHand(ctx context.Context, tx state.Tx, holding state.Holding, doc *document.Document) error {
	if d.Refusal != nil {
		return nil
	}
	subject := holding.String() + " comes"
	if holding.OnlyHosts && doc != nil {
		stored, err := d.library.Current(ctx, tx, holding.Key)
		if err != nil || stored.Document != nil && document.SameHosts(stored.Document, doc) {
			return err
		}
		subject = "The hosts of " + holding.String() + " come"
	}
	d.Refusal = fault.New(fault.Conflict, "%s from %s of Repository %s. Make the change there, or have an admin release it.",
		subject, cmp.Or(holding.File, "an earlier commit"), holding.Repository)
	d.report.Warnf(d.placeOf(holding.Key), "this cannot be saved. %v", d.Refusal)
	return nil
}

// attribute notes the commit on the versions that come from it.
func (d *drafter) attribute(_ context.Context, _ state.Tx) error {
	sync := d.edit.sync
	if sync == nil {
		return nil
	}
	d.Writers = sync.Writers
	inCommit := sync.keys()
	for i, version := range d.Versions {
		if inCommit[version.Key] || version.Deleted {
			d.Versions[i].Commit = &sync.Commit
		}
	}
	return nil
}

// explainRepositories says what follows from a change to a Repository, which by itself touches no machine.
func (d *drafter) explainRepositories(ctx context.Context, tx state.Tx) error {
	for _, change := range d.Plan.Documents {
		if change.Kind != document.KindRepository || change.Action == Created {
			continue
		}
		at := d.placeOf(change.Key)
		if change.Action == Deleted {
			d.report.Warnf(at, "the documents of %s stay, and can then be edited by hand; its playbooks follow their branch by themselves", change.Key)
			continue
		}
		before, err := tx.Repository(ctx, change.Name)
		if err != nil {
			return err
		}
		d.report.Warnf(at, "the branch is read again seconds after this is saved, which may change or prune its documents")
		if permit.TakesOver(ctx, before) && before.Owner.User != access.ActorOf(ctx).Name {
			d.report.Warnf(at, "saving this makes you the repository's owner in place of %s, so its commits get your rights", before.Owner.User)
		}
	}
	return nil
}
