package fleet

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/machineclass"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// A member's record holds its data disks. When its VM is gone they become spare,
// in the same write, and a new member takes them in the write that adds it.

// Disks lists a pool's data disks: the spare ones, which outlast the pool, and then its members'.
func (s *Service) Disks(ctx context.Context, set document.Key, page paging.Request) (paging.Page[pool.DiskSet], error) {
	return view(ctx, s, set, func(tx Tx) (none paging.Page[pool.DiskSet], err error) {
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
		slices.SortFunc(members, func(a, b *Member) int { return pool.CompareNames(a.Name, b.Name) })
		for _, member := range members {
			if member.hasDisks() {
				sets = append(sets, member.Disks.AttachedTo(&member.Built))
			}
		}
		return paging.SliceBy(sets, page, func(disks pool.DiskSet) string { return disks.ID })
	})
}

// DeleteDisks deletes a spare set of data disks, with all that is on them.
func (s *Service) DeleteDisks(ctx context.Context, set document.Key, id string) error {
	var disks pool.DiskSet
	err := s.update(ctx, set, func(tx Tx) error {
		spares, err := tx.SpareDisks(ctx, set)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(spares, func(spare pool.DiskSet) bool { return spare.ID == id })
		if i < 0 {
			return fault.New(fault.NotFound, "%s has no spare disks with the id %.80q; those of a machine go only with that machine.", set, id)
		}
		if active, err := tx.ActiveRollout(ctx, set); err != nil {
			return err
		} else if active != nil {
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
	if err := s.inCloud(ctx, disks.Cloud, func(provider pool.Provider) error { return provider.DeleteDisks(ctx, disks) }); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx Tx) error { return tx.DeleteSpareDisks(ctx, id) })
}

func (m *Member) hasDisks() bool { return m != nil && m.Disks.ID != "" }

// assignDisks gives new members their data disks.
func (b *poolBatch) assignDisks(ctx context.Context, tx Tx, members []*Member) error {
	var moves []pool.Move
	for _, visit := range b.record.Machines {
		if visit.Action == rollout.Replace && visit.State != rollout.StateDone {
			moves = append(moves, moveOf(visit))
		}
	}
	for _, member := range members {
		if len(member.Built.DataDisks) == 0 {
			continue
		}
		spares, err := tx.SpareDisks(ctx, b.set)
		if err != nil {
			return err
		}
		if !b.shipped.Pool.MovesDisks() {
			spares = nil
		}
		member.Disks = pool.AssignDisks(spares, pool.Move{Name: member.Replaces, Successor: member.Name}, moves, &member.Built, uuid.NewString())
		if err := tx.DeleteSpareDisks(ctx, member.Disks.ID); err != nil {
			return err
		}
	}
	return nil
}

func destroyWithDisks(ctx context.Context, provider pool.Provider, spec pool.Spec) error {
	if err := provider.Destroy(ctx, spec); err != nil || !spec.DiscardDisks || spec.Disks.ID == "" {
		return err
	}
	return provider.DeleteDisks(ctx, spec.Disks)
}

// freeDisks takes its disks from a member whose VM is gone.
func (b *poolBatch) freeDisks(ctx context.Context, tx Tx, member *Member) error {
	if !member.hasDisks() {
		return nil
	}
	if err := b.amend(ctx, tx, []string{member.Name}, func(stored *Member) { stored.Disks = pool.DiskSet{} }); err != nil || b.record.DeletesDisks {
		return err
	}
	spare := member.Disks
	spare.State = pool.Spare
	return tx.PutSpareDisks(ctx, b.set, spare, b.config.Now())
}

// noteDisks says on each unfinished machine of a rollout what becomes of its data disks.
func (r *roster) noteDisks(decided *rollout.Rollout, shipped *machineclass.Pool, deletes bool) {
	decided.DeletesDisks = false
	for i := range decided.Machines {
		visit := &decided.Machines[i]
		if visit.Motive == "" || visit.State.Finished() {
			continue
		}
		visit.DataDisks, visit.LostDisks = "", nil
		member := r.named(visit.Name)
		if visit.Action == rollout.Replace && (member == nil || member.ID != visit.VM) {
			continue // an earlier attempt has destroyed it
		}
		visit.DataDisks = r.fateOfDisks(moveOf(*visit), shipped, deletes)
		if deletes && visit.Action != rollout.Create && member.hasDisks() {
			decided.DeletesDisks, visit.LostDisks = true, member.dataDisks()
		}
	}
}

func (m *Member) dataDisks() []rollout.Disk {
	disks := make([]rollout.Disk, len(m.Disks.Disks))
	for i, disk := range m.Disks.Disks {
		disks[i] = rollout.Disk{Name: disk.Name, SizeMiB: int64(disk.SizeMiB)}
	}
	return disks
}

// fateOfDisks says what a move does with its machine's data disks, or "" if there is nothing to say.
func (r *roster) fateOfDisks(move pool.Move, wanted *machineclass.Pool, deletes bool) string {
	member, waits := r.named(move.Name), move.Action == rollout.Replace && wanted.MovesDisks()
	switch {
	case move.Action == rollout.Create, !member.hasDisks() && !waits:
		return ""
	case !member.hasDisks():
		return "it is down until its replacement is up, as in every pool that keeps data disks"
	case deletes:
		return "its data disks are deleted, with all that is on them"
	case !waits && move.Action == rollout.Replace && len(wanted.In(move.Zone).Class.DataDisks) > 0:
		return "its data disks are kept as spares, and its replacement gets empty ones"
	case !waits:
		return "its data disks are kept as spares"
	case member.Disks.Reaches(&wanted.In(move.Zone).Class):
		return "its data disks are kept and move to its replacement, and it is down while they move"
	}
	return "its data disks cannot follow it to zone " + move.Zone + " and are kept as spares, and it is down until its replacement is up"
}

// warnOfDisks repeats among a plan's warnings what becomes of data disks, once for each fate.
func warnOfDisks(d *draft, set document.Key, machines []MachinePlan) {
	names := map[string][]string{}
	for _, machine := range machines {
		if machine.DataDisks != "" {
			names[machine.DataDisks] = append(names[machine.DataDisks], machine.Name)
		}
	}
	for _, machine := range machines {
		if alike := names[machine.DataDisks]; len(alike) > 0 && alike[0] == machine.Name {
			who := machine.Name
			if len(alike) > 1 {
				who = "each of " + who + " and " + english.Plural(len(alike)-1, "other machine", "")
			}
			d.report.Warnf(d.input.Documents[set].At("spec", "pool", "dataDisks"), "for %s, %s", who, machine.DataDisks)
		}
	}
}
