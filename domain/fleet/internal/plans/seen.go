package plans

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// hideUnseen keeps a preview from showing the variables of a seen node set to someone who may not read that.
func (d *drafter) hideUnseen(ctx context.Context, tx state.Tx) error {
	isRead := func(field string) bool {
		return strings.HasPrefix(field, "hostvars") || strings.HasPrefix(field, "groups.")
	}
	for _, set := range d.Sets {
		if set.After == nil || set.Head.Shared == set.Before.Shared {
			continue
		}
		before, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
		if err != nil {
			return err
		}
		for _, seen := range slices.Concat(before.Sees, set.After.Sees) {
			if permit.MayRead(ctx, document.KindNodeSet.Key(set.Key.Environment, seen.Name)) == nil {
				continue
			}
			machines := d.PlanOf(set.Key).Machines
			for i, machine := range machines {
				if slices.ContainsFunc(machine.Reasons, isRead) {
					kept := slices.DeleteFunc(machine.Changes, func(change revision.Change) bool { return isRead(change.Field) })
					machines[i].Changes = append(kept, revision.Change{Field: "sees." + seen.Name})
					machines[i].Reasons = append(slices.DeleteFunc(machine.Reasons, isRead), "sees."+seen.Name)
				}
			}
		}
	}
	return nil
}
