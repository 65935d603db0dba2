package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
)

// gather reads all that compiling the affected node sets depends on.
func (s *Service) gather(ctx context.Context, tx Tx, d *draft) error {
	d.input.Digest = s.config.Keys.Digest
	for _, step := range []func(context.Context, Tx, *draft) error{
		s.gatherDocuments,
		s.gatherTags,
		s.gatherTriggers,
		s.gatherMachines,
		s.gatherMembers,
		s.gatherLeases,
		s.gatherProvisioning,
		s.gatherCommits,
	} {
		if err := step(ctx, tx, d); err != nil {
			return err
		}
	}
	return nil
}

// gatherDocuments lays the change over the stored documents that matter to it.
func (s *Service) gatherDocuments(ctx context.Context, tx Tx, d *draft) error {
	// Subnets must not overlap, and groups take their depth from each other, so all of those matter.
	docs, err := s.allOf(ctx, tx, document.KindNetwork, "")
	if err != nil {
		return err
	}
	wanted := d.touched()
	environments := map[string]bool{}
	for _, key := range wanted {
		if key.Environment != "" && !environments[key.Environment] {
			environments[key.Environment] = true
			groups, err := s.allOf(ctx, tx, document.KindGroup, key.Environment)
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
	d.input.Documents = docs
	others, err := s.gatherReferenced(ctx, tx, docs, wanted)
	if err != nil {
		return err
	}
	maps.DeleteFunc(docs, func(_ document.Key, doc *document.Document) bool { return doc == nil })
	return s.gatherSeen(ctx, tx, d, others)
}

// gatherReferenced adds the wanted documents to docs with all that they name, and
// nil for those that are missing. It returns the node sets that are named but not wanted.
func (s *Service) gatherReferenced(ctx context.Context, tx Tx, docs document.Set, wanted []document.Key) ([]document.Key, error) {
	queued := map[document.Key]bool{}
	for _, key := range wanted {
		queued[key] = true
	}
	var others []document.Key
	for ; len(wanted) > 0; wanted = wanted[1:] {
		key := wanted[0]
		if _, loaded := docs[key]; !loaded {
			stored, err := s.current(ctx, tx, key)
			if err != nil {
				return nil, err
			}
			docs[key] = stored.Document
		}
		for named := range referencesOf(docs[key]) {
			switch {
			case queued[named]:
			case named.Kind == document.KindNodeSet:
				others = append(others, named)
			default:
				wanted = append(wanted, named)
			}
			queued[named] = true
		}
	}
	return others, nil
}

func (s *Service) gatherSeen(ctx context.Context, tx Tx, d *draft, keys []document.Key) error {
	d.input.Seen = map[document.Key]*inventory.Set{}
	for _, key := range keys {
		if seen, err := s.currentRevision(ctx, tx, key); err == nil {
			d.input.Seen[key] = seen.Inventory
		} else if !fault.Is(err, fault.NotFound) { // which compiling reports, with its place
			return err
		}
	}
	return nil
}

// gatherMachines reads the machines of the affected sets, and finds out where the documents' other names are.
func (s *Service) gatherMachines(ctx context.Context, tx Tx, d *draft) error {
	d.known, d.input.Members = map[ipam.Holder]*Machine{}, map[ipam.Holder]string{}
	for _, set := range d.sets {
		machines, err := d.machinesOf(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			d.known[machine.holder()] = machine
		}
	}
	for environment, names := range d.unknownNames() {
		machines, err := tx.MachinesNamed(ctx, environment, names)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			if d.known[machine.holder()] = machine; !machine.Retiring() {
				d.input.Members[machine.holder()] = machine.NodeSet
			}
		}
	}
	return nil
}

// machinesOf reads no more of a set's machines than planning needs. Only a pool's plan looks at their state.
func (d *draft) machinesOf(ctx context.Context, tx Tx, set *setDraft) ([]*Machine, error) {
	if doc := d.input.Documents[set.key]; doc != nil && doc.Spec.(*document.NodeSet).Pool == nil {
		return tx.DesiredOf(ctx, set.before)
	}
	return tx.MachinesOf(ctx, set.key)
}

// unknownNames returns, by environment, the machines that the documents name and that are not known yet.
func (d *draft) unknownNames() map[string][]string {
	unknown := map[ipam.Holder]bool{}
	for key, doc := range d.input.Documents {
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
func (s *Service) gatherLeases(ctx context.Context, tx Tx, d *draft) error {
	networks := d.input.Documents.Sorted(document.KindNetwork)
	if len(d.sets) == 0 || len(networks) == 0 {
		return nil
	}
	leases, err := tx.LeasesOf(ctx, slices.Collect(maps.Keys(d.known)))
	if err != nil {
		return err
	}
	named := document.References{}
	for _, doc := range d.input.Documents {
		maps.Copy(named, referencesOf(doc))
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
	d.input.Leases = slices.Compact(leases)
	return nil
}
