package plans

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

// gatherDocuments lays the change over the stored documents that matter to it.
func (d *drafter) gatherDocuments(ctx context.Context, tx state.Tx) error {
	// Subnets must not overlap, and groups take their depth from each other, so all of those matter.
	docs, err := d.library.AllOf(ctx, tx, document.KindNetwork, "")
	if err != nil {
		return err
	}
	wanted, submitted := d.touched(), d.change.submitted()
	if edited := d.edited(); d.isLaterPart {
		isDone := func(key document.Key) bool { return key.Kind == document.KindNodeSet && edited[key] }
		wanted = slices.DeleteFunc(wanted, isDone)
		maps.DeleteFunc(submitted, func(key document.Key, _ *document.Document) bool { return isDone(key) })
		sets, err := d.library.NodeSets(ctx, tx, slices.DeleteFunc(slices.Clone(wanted), func(key document.Key) bool { return key.Kind != document.KindNodeSet }))
		if err != nil {
			return err
		}
		maps.Copy(docs, sets)
	}
	environments := map[string]bool{}
	for _, key := range wanted {
		if key.Environment != "" && !environments[key.Environment] {
			environments[key.Environment] = true
			groups, err := d.library.AllOf(ctx, tx, document.KindGroup, key.Environment)
			if err != nil {
				return err
			}
			maps.Copy(docs, groups)
		}
	}
	maps.Copy(docs, submitted)
	for _, key := range d.change.remove {
		docs[key] = nil
	}
	d.Documents, d.input.Documents = docs, docs
	others, err := d.library.GatherReferenced(ctx, tx, docs, wanted)
	if err != nil {
		return err
	}
	maps.DeleteFunc(docs, func(_ document.Key, doc *document.Document) bool { return doc == nil })
	return d.gatherSeen(ctx, tx, others)
}

func (d *drafter) gatherSeen(ctx context.Context, tx state.Tx, keys []document.Key) error {
	d.input.Seen = map[document.Key]*inventory.Set{}
	for _, key := range keys {
		seen, err := d.revisions.Saved(ctx, tx, key)
		switch {
		case err == nil:
			d.input.Seen[key] = seen.Inventory
		case !fault.Is(err, fault.NotFound): // which compiling reports, with its place
			return err
		}
	}
	return nil
}

// gatherMachines reads the machines of the affected sets, and finds out where the documents' other names are.
func (d *drafter) gatherMachines(ctx context.Context, tx state.Tx) error {
	d.known, d.input.Members = map[ipam.Holder]*state.Machine{}, map[ipam.Holder]string{}
	for _, set := range d.Sets {
		machines, err := d.machinesOf(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			d.known[machine.Holder()] = machine
		}
	}
	unknown := d.unknownNames()
	for environment, names := range byEnvironment(unknown) {
		machines, err := tx.MachinesNamed(ctx, environment, names)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			d.known[machine.Holder()] = machine
		}
	}
	for holder, matters := range unknown {
		stored := placeOf(d.known[holder])
		if matters {
			d.basis.places[holder] = stored
		}
		if now := cmp.Or(d.moved[holder], stored); now.set != "" && !now.retiring {
			d.input.Members[holder] = now.set
		}
	}
	return nil
}

// machinesOf reads no more of a set's machines than planning needs. Only a pool's plan looks at their state.
func (d *drafter) machinesOf(ctx context.Context, tx state.Tx, set *SetDraft) ([]*state.Machine, error) {
	if doc := d.Documents[set.Key]; doc != nil && doc.Spec.(*document.NodeSet).Pool == nil {
		return tx.DesiredOf(ctx, set.Before)
	}
	return tx.MachinesOf(ctx, set.Key)
}

// unknownNames returns the machines that the documents name and that are not known yet, and whether more
// than a warning depends on where each is.
func (d *drafter) unknownNames() map[ipam.Holder]bool {
	unknown := map[ipam.Holder]bool{}
	changed := map[document.Key]bool{}
	for _, version := range d.Versions {
		changed[version.Key] = true
	}
	for key, doc := range d.Documents {
		switch spec := doc.Spec.(type) {
		case *document.NodeSet:
			for i := range spec.Nodes {
				unknown[ipam.Holder{Environment: key.Environment, Machine: spec.Nodes[i].Name}] = true
				if parent := cmp.Or(spec.Nodes[i].Value.Parent, spec.Template.Parent); parent != "" {
					unknown[ipam.Holder{Environment: key.Environment, Machine: parent}] = true
				}
			}
		case *document.Group:
			for _, name := range spec.Hosts {
				holder := ipam.Holder{Environment: key.Environment, Machine: name}
				unknown[holder] = unknown[holder] || changed[key]
			}
		}
	}
	maps.DeleteFunc(unknown, func(holder ipam.Holder, _ bool) bool { return d.known[holder] != nil })
	return unknown
}

// gatherLeases reads the leases in the affected sets' networks, and those of the known machines.
func (d *drafter) gatherLeases(ctx context.Context, tx state.Tx) error {
	networks := d.Documents.Sorted(document.KindNetwork)
	if len(d.Sets) == 0 || len(networks) == 0 {
		return nil
	}
	leases, err := tx.LeasesOf(ctx, slices.Collect(maps.Keys(d.known)))
	if err != nil {
		return err
	}
	named := document.References{}
	for _, doc := range d.Documents {
		maps.Copy(named, doc.References())
	}
	for _, doc := range networks {
		if _, isNamed := named[doc.Key()]; !isNamed {
			continue
		}
		for _, subnet := range doc.Spec.(*document.Network).Subnets {
			inSubnet, err := tx.LeasesIn(ctx, subnet.CIDR)
			if err != nil {
				return err
			}
			leases = append(leases, inSubnet...)
		}
	}
	d.input.Leases = overlaidLeases(leases, d.Leases) // those of earlier parts
	return nil
}

// gatherProvisioning reads the revisions whose unit numbers and templates are to
// be kept, and asks for the image sources of pools that need a template.
func (d *drafter) gatherProvisioning(ctx context.Context, tx state.Tx) error {
	d.input.Earlier, d.input.Inexact = map[document.Key]*revision.Revision{}, map[document.Key]bool{}
	for _, set := range d.Sets {
		doc := d.Documents[set.Key]
		if doc == nil || set.Before.Revision == "" {
			continue
		}
		shared, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
		if err != nil {
			return err
		}
		d.input.Inexact[set.Key] = !shared.Exact
		if !provisioning.Remembers(doc) {
			continue
		}
		earlier, err := d.revisions.Read(ctx, tx, set.Before.Revision)
		if err != nil {
			return err
		}
		d.input.Earlier[set.Key] = earlier
	}
	// Anyone may preview, but only someone who could save a cloud makes the server read what it names.
	if d.report.Failed() || access.RequireSomewhere(ctx, access.Operator) != nil {
		return nil
	}
	var unread unreadError
	for _, query := range d.input.ImageQueries() {
		if _, isRead := d.input.Catalogue[query]; !isRead {
			unread.queries = append(unread.queries, query)
		}
	}
	if len(unread.queries) > 0 {
		return unread
	}
	return nil
}

// gatherOrder reads rollout.after along every chain that leaves the compiled node sets, for finding cycles.
func (d *drafter) gatherOrder(ctx context.Context, tx state.Tx) error {
	d.input.After = map[document.Key][]string{}
	var queue []document.Key
	follow := func(environment string, after []string) {
		for _, name := range after {
			queue = append(queue, document.KindNodeSet.Key(environment, name))
		}
	}
	for _, doc := range d.Documents.Sorted(document.KindNodeSet) {
		follow(doc.Key().Environment, doc.Spec.(*document.NodeSet).Rollout.After)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if _, read := d.input.After[key]; read || d.Documents[key] != nil {
			continue
		}
		stored, err := d.revisions.Saved(ctx, tx, key)
		switch {
		case err == nil:
			d.input.After[key] = stored.Policy.After
			follow(key.Environment, stored.Policy.After)
		case !fault.Is(err, fault.NotFound): // which compiling reports, with its place
			return err
		}
	}
	return nil
}
