package plans

import (
	"context"
	"maps"
	"net/netip"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
)

// basis is what a draft was compiled from. All node sets draw on the same machine names and
// addresses, so those have no generation: the few that a draft counts on are looked up again.
type basis struct {
	generation int
	subjects   map[state.Subject]bool
	// places are those of the machines outside the draft's node sets.
	places map[ipam.Holder]place
	// leases are those that the draft replaces. That of a free address is zero.
	leases map[netip.Addr]ipam.Lease
}

// place is zero for a name that no machine has.
type place struct {
	set      string
	retiring bool
}

func placeOf(machine *state.Machine) place {
	if machine == nil {
		return place{}
	}
	return place{machine.NodeSet, machine.Retiring()}
}

func newBasis(generation int) *basis {
	return &basis{
		generation: generation, subjects: map[state.Subject]bool{state.Everything: true},
		places: map[ipam.Holder]place{}, leases: map[netip.Addr]ipam.Lease{},
	}
}

// Stands reports whether all that a draft was compiled from is still so.
func (d *Draft) Stands(ctx context.Context, tx state.Tx) (bool, error) {
	b := d.basis
	changed, err := tx.ChangedSince(ctx, b.generation)
	if err != nil || len(changed) == 0 {
		return true, err
	}
	if slices.ContainsFunc(changed, func(subject state.Subject) bool { return b.subjects[subject] }) {
		return false, nil
	}
	places := map[ipam.Holder]place{}
	for environment, names := range byEnvironment(b.places) {
		machines, err := tx.MachinesNamed(ctx, environment, names)
		if err != nil {
			return false, err
		}
		for _, machine := range machines {
			places[machine.Holder()] = placeOf(machine)
		}
	}
	stored, err := tx.LeasesAt(ctx, slices.Collect(maps.Keys(b.leases)))
	return stillAre(b.places, places) && stillAre(b.leases, byAddress(stored)), err
}

// stillAre takes a missing entry for a zero one.
func stillAre[K, V comparable](were, are map[K]V) bool {
	for key, was := range were {
		if are[key] != was {
			return false
		}
	}
	return true
}

func byEnvironment[V any](machines map[ipam.Holder]V) map[string][]string {
	names := map[string][]string{}
	for holder := range machines {
		names[holder.Environment] = append(names[holder.Environment], holder.Machine)
	}
	return names
}

func byAddress(leases []ipam.Lease) map[netip.Addr]ipam.Lease {
	held := make(map[netip.Addr]ipam.Lease, len(leases))
	for _, lease := range leases {
		held[lease.Address] = lease
	}
	return held
}

// takeLeases adds to the draft's, and notes what they replace.
func (d *drafter) takeLeases(leases []ipam.Lease) {
	if len(leases) == 0 {
		return
	}
	stored := byAddress(d.input.Leases)
	for _, lease := range leases {
		if _, noted := d.basis.leases[lease.Address]; !noted {
			d.basis.leases[lease.Address] = stored[lease.Address]
		}
	}
	d.Leases = overlaidLeases(d.Leases, leases)
}

func overlaidLeases(below, above []ipam.Lease) []ipam.Lease {
	leases := slices.Concat(above, below)
	slices.SortStableFunc(leases, func(a, b ipam.Lease) int { return a.Address.Compare(b.Address) })
	return slices.CompactFunc(leases, func(a, b ipam.Lease) bool { return a.Address == b.Address })
}

// findWrites works out the subjects that saving the draft changes.
func (d *drafter) findWrites() {
	changes := map[state.Subject]bool{}
	for _, key := range d.written() {
		d.Writes = append(d.Writes, state.Itself(key))
		d.basis.subjects[state.Itself(key)], changes[state.Itself(key)] = true, true
	}
	use := func(references document.References) {
		for key := range references {
			changes[state.UsersOf(key)] = true
		}
	}
	for _, set := range d.Sets {
		use(set.References)
	}
	sharedChanges := len(d.Tags)+len(d.Readings) > 0
	for _, version := range d.Versions {
		changes[state.AllOf(version.Key.Kind, version.Key.Environment)] = true
		if version.Key.Kind != document.KindNodeSet {
			use(d.Documents[version.Key].References())
			sharedChanges = true
		}
	}
	// A new step in a chain matters to an edit of a node set only if that is at one of its ends.
	for _, end := range d.chains.changedEnds() {
		changes[state.Chains], changes[state.Itself(end)] = true, true
	}
	d.basis.subjects[state.Chains] = sharedChanges || changes[state.Chains]
	d.Changes = slices.Sorted(maps.Keys(changes))
}

// written returns the documents of which the draft changes the text, or the state that is laid over it.
func (d *drafter) written() []document.Key {
	keys := slices.Clone(d.Unheld)
	for _, version := range d.Versions {
		keys = append(keys, version.Key)
	}
	for _, set := range d.Sets {
		keys = append(keys, set.Key)
	}
	for _, set := range d.Proposal.Sets {
		keys = slices.AppendSeq(keys, maps.Keys(set.Origins))
	}
	for playbook := range d.Readings {
		keys = append(keys, document.KindPlaybook.Key("", playbook))
	}
	for _, tag := range d.Tags {
		keys = append(keys, document.KindImageStream.Key("", tag.Stream))
	}
	for _, feed := range d.Feeds {
		keys = append(keys, feed.Key)
	}
	for _, holding := range d.Holdings {
		keys = append(keys, holding.Key)
	}
	if sync := d.edit.sync; sync != nil {
		keys = append(keys, document.KindRepository.Key("", sync.Commit.Repository))
	}
	slices.SortFunc(keys, document.Key.Compare)
	return slices.Compact(keys)
}
