package plans

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

// gather reads all that compiling the affected node sets depends on.
func (c *Core) gather(ctx context.Context, tx state.Tx, d *Draft) error {
	d.Input.Digest = c.config.Keys.Digest
	for _, step := range []func(context.Context, state.Tx, *Draft) error{
		c.gatherDocuments,
		c.gatherTags,
		c.gatherTriggers,
		c.gatherMachines,
		c.gatherMembers,
		c.gatherLeases,
		c.gatherProvisioning,
		c.gatherCommits,
	} {
		if err := step(ctx, tx, d); err != nil {
			return err
		}
	}
	return nil
}

// gatherDocuments lays the change over the stored documents that matter to it.
func (c *Core) gatherDocuments(ctx context.Context, tx state.Tx, d *Draft) error {
	// Subnets must not overlap, and groups take their depth from each other, so all of those matter.
	docs, err := c.library.AllOf(ctx, tx, document.KindNetwork, "")
	if err != nil {
		return err
	}
	wanted := d.touched()
	environments := map[string]bool{}
	for _, key := range wanted {
		if key.Environment != "" && !environments[key.Environment] {
			environments[key.Environment] = true
			groups, err := c.library.AllOf(ctx, tx, document.KindGroup, key.Environment)
			if err != nil {
				return err
			}
			maps.Copy(docs, groups)
		}
	}
	for _, doc := range d.put {
		docs[doc.Key()] = doc
	}
	for _, key := range d.remove {
		docs[key] = nil
	}
	d.Documents, d.Input.Documents = docs, docs
	others, err := c.library.GatherReferenced(ctx, tx, docs, wanted)
	if err != nil {
		return err
	}
	maps.DeleteFunc(docs, func(_ document.Key, doc *document.Document) bool { return doc == nil })
	return c.gatherSeen(ctx, tx, d, others)
}

func (c *Core) gatherSeen(ctx context.Context, tx state.Tx, d *Draft, keys []document.Key) error {
	d.Input.Seen = map[document.Key]*inventory.Set{}
	for _, key := range keys {
		if seen, err := c.revisions.Saved(ctx, tx, key); err == nil {
			d.Input.Seen[key] = seen.Inventory
		} else if !fault.Is(err, fault.NotFound) { // which compiling reports, with its place
			return err
		}
	}
	return nil
}

// gatherMachines reads the machines of the affected sets, and finds out where the documents' other names are.
func (c *Core) gatherMachines(ctx context.Context, tx state.Tx, d *Draft) error {
	d.known, d.Input.Members = map[ipam.Holder]*state.Machine{}, map[ipam.Holder]string{}
	for _, set := range d.Sets {
		machines, err := d.machinesOf(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			d.known[machine.Holder()] = machine
		}
	}
	for environment, names := range d.unknownNames() {
		machines, err := tx.MachinesNamed(ctx, environment, names)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			if d.known[machine.Holder()] = machine; !machine.Retiring() {
				d.Input.Members[machine.Holder()] = machine.NodeSet
			}
		}
	}
	return nil
}

// machinesOf reads no more of a set's machines than planning needs. Only a pool's plan looks at their state.
func (d *Draft) machinesOf(ctx context.Context, tx state.Tx, set *SetDraft) ([]*state.Machine, error) {
	if doc := d.Documents[set.Key]; doc != nil && doc.Spec.(*document.NodeSet).Pool == nil {
		return tx.DesiredOf(ctx, set.Before)
	}
	return tx.MachinesOf(ctx, set.Key)
}

// unknownNames returns, by environment, the machines that the documents name and that are not known yet.
func (d *Draft) unknownNames() map[string][]string {
	unknown := map[ipam.Holder]bool{}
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
				unknown[ipam.Holder{Environment: key.Environment, Machine: name}] = true
			}
		}
	}
	names := map[string][]string{}
	for holder := range unknown {
		if d.known[holder] == nil {
			names[holder.Environment] = append(names[holder.Environment], holder.Machine)
		}
	}
	return names
}

// gatherLeases reads the leases in the affected sets' networks, and those of the known machines.
func (c *Core) gatherLeases(ctx context.Context, tx state.Tx, d *Draft) error {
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
	slices.SortFunc(leases, func(a, b ipam.Lease) int { return a.Address.Compare(b.Address) })
	d.Input.Leases = slices.Compact(leases)
	return nil
}

// gatherProvisioning reads the revisions whose unit numbers and templates are to
// be kept, and asks for the image sources of pools that need a template.
func (c *Core) gatherProvisioning(ctx context.Context, tx state.Tx, d *Draft) error {
	d.Input.Earlier = map[document.Key]*revision.Revision{}
	for _, set := range d.Sets {
		doc := d.Documents[set.Key]
		if doc == nil || set.Before.Revision == "" || !provisioning.Remembers(doc) {
			continue
		}
		earlier, err := c.revisions.Read(ctx, tx, set.Before.Revision)
		if err != nil {
			return err
		}
		d.Input.Earlier[set.Key] = earlier
	}
	// Anyone may preview, but only someone who could save a cloud makes the server read what it names.
	if d.report.Failed() || access.RequireSomewhere(ctx, access.Operator) != nil {
		return nil
	}
	var unread unreadError
	for _, query := range d.Input.ImageQueries() {
		if _, isRead := d.Input.Catalogue[query]; !isRead {
			unread.queries = append(unread.queries, query)
		}
	}
	if len(unread.queries) > 0 {
		return unread
	}
	return nil
}
