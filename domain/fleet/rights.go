package fleet

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
)

// anywhere is the scope of what every viewer may read, and of lists that are then cut down to what each may.
var anywhere document.Key

// mayRead and mayChange are the permission checks. A scope is a document, inEnvironment or anywhere.
func mayRead(ctx context.Context, scope document.Key) error { return may(ctx, access.Viewer, scope) }

func mayChange(ctx context.Context, scope document.Key) error {
	return may(ctx, access.Operator, scope)
}

func may(ctx context.Context, role access.Role, scope document.Key) error {
	switch {
	case scope.Name != "":
		return access.RequireOn(ctx, role, scope)
	case scope.Environment != "":
		return access.RequireIn(ctx, role, scope.Environment)
	}
	return access.RequireSomewhere(ctx, role)
}

// mayReveal lets the admin of a scope see the secrets that its machines get, but not every Secret.
func mayReveal(ctx context.Context, scope document.Key) error {
	if scope.Environment == "" {
		return access.Require(ctx, access.Admin)
	}
	return may(ctx, access.Admin, scope)
}

func hidden(ctx context.Context, key document.Key) bool {
	return !access.ActorOf(ctx).Can(access.Viewer, key)
}

// mayPreview refuses a plan that would show node sets which the actor cannot read.
func mayPreview(ctx context.Context, _ Tx, d *draft) error {
	for _, set := range d.sets {
		if err := mayRead(ctx, set.key); err != nil {
			return err
		}
	}
	return nil
}

// mayCompare keeps a plan, which says whether a Secret would change, from being used to guess its values.
func mayCompare(ctx context.Context, doc *document.Document) error {
	if doc.Kind != document.KindSecret {
		return nil
	}
	if masked, err := document.Same(doc, doc.Masked()); masked || err != nil {
		return err
	}
	return access.RequireSecret(ctx, doc.Metadata.Name)
}

// authorize checks the rights that saving a draft takes: over its documents, over
// every node set that they reach, and to the Secrets that they put to use.
func (d *draft) authorize(ctx context.Context, tx Tx) error {
	for _, key := range d.touched() {
		if err := mayChange(ctx, key); err != nil {
			return err
		}
	}
	changed := map[document.Key]bool{}
	for _, version := range d.versions {
		if changed[version.Key] = true; version.Key.Kind == document.KindSecret {
			if err := access.RequireSecret(ctx, version.Key.Name); err != nil {
				return err
			}
		}
	}
	for _, doc := range slices.DeleteFunc(slices.Clone(d.put), func(doc *document.Document) bool { return !changed[doc.Key()] }) {
		references := referencesOf(doc)
		// Whoever attached a Secret to a node set meant it for that set's operators. An edit
		// to any other document, such as the URL of a Cloud, could send its Secrets elsewhere.
		if doc.Kind == document.KindNodeSet {
			before, err := tx.References(ctx, doc.Key())
			if err != nil {
				return err
			}
			maps.DeleteFunc(references, func(key document.Key, _ bool) bool { _, had := before[key]; return had })
		}
		for _, key := range slices.SortedFunc(maps.Keys(references), document.Key.Compare) {
			if err := mayUse(ctx, tx, key); err != nil {
				return err
			}
		}
	}
	for _, set := range d.sets {
		if !changed[set.key] {
			continue
		}
		if err := maySee(ctx, tx, set); err != nil {
			return err
		}
		if err := d.mayWaiveApproval(ctx, tx, set); err != nil {
			return err
		}
	}
	return nil
}

// mayWaiveApproval keeps an operator from going round the approvers: by dropping
// the rule, by deleting its node set, or by moving machines to a set without one.
func (d *draft) mayWaiveApproval(ctx context.Context, tx Tx, set *setDraft) error {
	if set.after != nil && set.after.Policy.NeedsApproval() {
		return nil
	}
	origins := map[document.Key]bool{set.key: true}
	for _, machine := range set.machines {
		if stored := d.known[ipam.Holder{Environment: machine.Environment, Machine: machine.Name}]; stored != nil {
			origins[stored.Set()] = true
		}
	}
	for _, origin := range slices.SortedFunc(maps.Keys(origins), document.Key.Compare) {
		refusal := access.RequireOn(ctx, access.Approver, origin)
		if refusal == nil {
			continue
		}
		head, err := tx.NodeSet(ctx, origin)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		if saved, err := readShared(ctx, tx, head.Shared); err != nil {
			return err
		} else if saved.Policy.NeedsApproval() {
			return fault.New(fault.Forbidden, "Rollouts to the machines of %s need approval, and this change would end that. %v", origin, refusal)
		}
	}
	return nil
}

// maySee checks the right to the node sets that one newly sees. Its runs sign in
// to their hosts, for delegate_to and for facts, so that takes an operator of them.
func maySee(ctx context.Context, tx Tx, set *setDraft) error {
	if set.after == nil || len(set.after.Sees) == 0 {
		return nil
	}
	before, err := readShared(ctx, tx, set.before.Shared)
	if err != nil {
		return err
	}
	for _, seen := range set.after.Sees {
		if !slices.ContainsFunc(before.Sees, func(had revision.Seen) bool { return had.Name == seen.Name }) {
			if err := mayChange(ctx, document.KindNodeSet.Key(set.key.Environment, seen.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayUse checks the right to name a document, and so the Secrets that come with it.
func mayUse(ctx context.Context, tx Tx, key document.Key) error {
	switch key.Kind {
	case document.KindSecret:
		return access.RequireSecret(ctx, key.Name)
	case document.KindNodeSet: // see also maySee
		return mayRead(ctx, key)
	}
	references, err := tx.References(ctx, key)
	for _, named := range slices.SortedFunc(maps.Keys(references), document.Key.Compare) {
		if named.Kind == document.KindSecret && err == nil {
			err = access.RequireSecret(ctx, named.Name)
		}
	}
	return err
}

// visibleSets narrows a search's node sets, of which none means all, to those that the actor may read.
func visibleSets(ctx context.Context, environment string, wanted []string) []string {
	visible, all := access.ActorOf(ctx).NodeSets(environment)
	if all {
		return wanted
	}
	visible = slices.DeleteFunc(visible, func(name string) bool { return len(wanted) > 0 && !slices.Contains(wanted, name) })
	return append(visible, "") // which no set is called, so that the list is never empty
}

// visibleVersions is Tx.CurrentVersions, less what the actor may not read.
func visibleVersions(ctx context.Context, tx Tx, kind document.Kind, environment string, page paging.Request) (paging.Page[Version], error) {
	scope := kind.Key(environment, "")
	if !hidden(ctx, scope) {
		return tx.CurrentVersions(ctx, kind, scope.Environment, page)
	}
	after, err := page.After()
	names, _ := access.ActorOf(ctx).NodeSets(scope.Environment)
	var versions []Version
	total := 0
	for _, name := range slices.Sorted(slices.Values(names)) {
		switch version, err := tx.Version(ctx, kind.Key(environment, name), 0); {
		case err == nil:
			if total++; name > after {
				versions = append(versions, version)
			}
		case !fault.Is(err, fault.NotFound):
			return paging.Page[Version]{}, err
		}
	}
	return paging.Cut(page, versions, total, func(version Version) string { return version.Key.Name }), err
}

// hideHolders leaves only the address of a lease in an environment that the actor cannot read whole.
func hideHolders(ctx context.Context, leases []ipam.Lease) {
	actor := access.ActorOf(ctx)
	for i, lease := range leases {
		if _, all := actor.NodeSets(lease.Environment); !all {
			leases[i].Holder = ipam.Holder{}
		}
	}
}
