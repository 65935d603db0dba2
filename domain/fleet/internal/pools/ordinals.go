package pools

import (
	"cmp"
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Number gives new members their ordinals: that of the VM which each replaces, else the
// one that a preview shows for its name, else the lowest that is free. visits are their rollout's.
func (r *Roster) Number(added []*state.Member, shipped *revision.Revision, visits []rollout.Machine) {
	// A number is taken while anything has it or waits for it, and held by a member that stays.
	taken, held, handedOn, leaving := map[int]bool{0: true}, map[int]bool{}, map[string]int{}, map[string]bool{}
	for _, visit := range visits {
		if (visit.Action == rollout.Replace || visit.Action == rollout.Remove) && !visit.State.Finished() {
			taken[visit.Ordinal], handedOn[visit.Successor], leaving[visit.Name] = true, visit.Ordinal, true
		}
	}
	for _, member := range r.Members {
		ordinal := cmp.Or(member.Ordinal, ordinalByName(shipped, member))
		taken[ordinal] = true
		if member.Phase == pool.Vacant {
			handedOn[member.Name] = ordinal
		} else if !leaving[member.Name] {
			held[ordinal] = true
		}
	}
	lowest := 1
	for _, member := range added {
		if inherited := handedOn[member.Name]; !held[inherited] { // an interrupted rollout may have handed it on already
			member.Ordinal = inherited
		}
		if previewed := ordinalByName(shipped, member); member.Ordinal == 0 && !taken[previewed] && previewed <= shipped.Pool.Replicas {
			member.Ordinal = previewed
		}
		for ; member.Ordinal == 0; lowest++ {
			if !taken[lowest] {
				member.Ordinal = lowest
			}
		}
		taken[member.Ordinal], held[member.Ordinal] = true, true
	}
}

// ordinalByName is 0 in a revision that an early release stored without provisioning.
func ordinalByName(compiled *revision.Revision, member *state.Member) int {
	if compiled.Provisioning == nil || compiled.Provisioning.Pool == nil {
		return 0
	}
	return compiled.Provisioning.Pool.Ordinal(&inventory.Host{Name: member.Name, Zone: member.Zone})
}

// keepOrdinals records the ordinals that an earlier release worked out from names, before a change of zones can move them.
func (c *Core) keepOrdinals(ctx context.Context, tx state.Tx, members []*state.Member) error {
	unnumbered := map[document.Key][]*state.Member{}
	for _, member := range members {
		if member.Ordinal == 0 {
			unnumbered[member.Set] = append(unnumbered[member.Set], member)
		}
	}
	for set, members := range unnumbered {
		saved, err := c.revisions.Saved(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, member := range members {
			member.Ordinal = ordinalByName(saved, member)
		}
		if err := tx.PutMembers(ctx, members); err != nil {
			return err
		}
	}
	return nil
}
