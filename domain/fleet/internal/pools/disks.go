package pools

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// NoteDisks says on each unfinished machine of a rollout what becomes of its data disks.
func (r *Roster) NoteDisks(decided *rollout.Rollout, shipped *machineclass.Pool, deletes bool) {
	decided.DeletesDisks = false
	for i := range decided.Machines {
		visit := &decided.Machines[i]
		if visit.Motive == "" || visit.State.Finished() {
			continue
		}
		visit.DataDisks, visit.LostDisks = "", nil
		member := r.Named(visit.Name)
		if visit.Action == rollout.Replace && (member == nil || member.ID != visit.VM) {
			continue // an earlier attempt has destroyed it
		}
		visit.DataDisks = r.FateOfDisks(MoveOf(*visit), shipped, deletes)
		if deletes && visit.Action != rollout.Create && member.HasDisks() {
			decided.DeletesDisks, visit.LostDisks = true, new(member.DataDisks())
		}
	}
}

// FateOfDisks says what a move does with its machine's data disks, or "" if there is nothing to say.
func (r *Roster) FateOfDisks(move pool.Move, wanted *machineclass.Pool, deletes bool) string {
	member, waits := r.Named(move.Name), move.Action == rollout.Replace && wanted.MovesDisks()
	switch {
	case move.Action == rollout.Create, !member.HasDisks() && !waits:
		return ""
	case !member.HasDisks():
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

// ShowMembers has the machines of pools described with their own units, and the disks that they keep.
func ShowMembers(ctx context.Context, tx state.Tx, machines map[string]revision.Machine) error {
	sets := map[document.Key]bool{}
	for _, machine := range machines {
		if machine.Pool != nil {
			sets[machine.Key()] = true
		}
	}
	for set := range sets {
		members, err := tx.MembersOf(ctx, set)
		if err != nil {
			return err
		}
		for _, member := range members {
			if machine, asked := machines[member.Name]; asked && machine.Pool != nil {
				own := *machine.Revision
				own.Provisioning = own.Provisioning.Numbered(member.Ordinal)
				if own.Pool.MovesDisks() {
					own.Provisioning = own.Provisioning.Keeping(member.Disks.Disks)
				}
				machines[member.Name] = revision.Machine{Revision: &own, Host: machine.Host}
			}
		}
	}
	return nil
}
