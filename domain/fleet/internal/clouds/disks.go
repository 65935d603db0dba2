package clouds

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
)

// A member's record holds its data disks. When its VM is gone they become spare,
// in the same write, and a new member takes them in the write that adds it.

// Disks lists a pool's data disks: the spare ones, which outlast the pool, and then its members'.
func (s *Service) Disks(ctx context.Context, set document.Key, page paging.Request) (paging.Page[pool.DiskSet], error) {
	return permit.View(ctx, s.config.Store, "list data disks", set, func(tx state.Tx) (none paging.Page[pool.DiskSet], err error) {
		sets, err := tx.SpareDisks(ctx, set)
		if err != nil {
			return none, err
		}
		if _, err := tx.NodeSet(ctx, set); err != nil && len(sets) == 0 {
			return none, err
		}
		members, err := tx.MembersOf(ctx, set)
		if err != nil {
			return none, err
		}
		slices.SortFunc(members, func(a, b *state.Member) int { return pool.CompareNames(a.Name, b.Name) })
		for _, member := range members {
			if member.HasDisks() {
				sets = append(sets, member.Disks.AttachedTo(&member.Built))
			}
		}
		return paging.SliceBy(sets, page, func(disks pool.DiskSet) string { return disks.ID })
	})
}

// DeleteDisks deletes a spare set of data disks, with all that is on them.
func (s *Service) DeleteDisks(ctx context.Context, set document.Key, id string) (err error) {
	defer permit.Doing(&err, "delete data disks", set)
	var disks pool.DiskSet
	err = permit.Update(ctx, s.config.Store, "mark data disks for deletion", set, func(tx state.Tx) error {
		spares, err := tx.SpareDisks(ctx, set)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(spares, func(spare pool.DiskSet) bool { return spare.ID == id })
		if i < 0 {
			return fault.New(fault.NotFound, "%s has no spare disks with the id %.80q; those of a machine go only with that machine.", set, id)
		}
		active, err := tx.ActiveRollout(ctx, set)
		if err != nil {
			return err
		}
		if active != nil {
			return fault.New(fault.Conflict, "Rollout %d may be moving these disks to a replacement; wait for it to end.", active.Version)
		}
		disks = spares[i]
		disks.State = pool.Deleting
		if err := tx.PutSpareDisks(ctx, set, disks, s.config.Now()); err != nil {
			return err
		}
		return access.Record(ctx, tx, "delete data disks", set.String(), "last used by "+disks.Machine)
	})
	if err != nil {
		return err
	}
	if err := s.core().InCloud(ctx, disks.Cloud, func(provider pool.Provider) error { return provider.DeleteDisks(ctx, disks) }); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error { return tx.DeleteSpareDisks(ctx, id) })
}
