package pools

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// outdatedFingerprint is the desired one of a member that has to go, which no run can bring up to date.
const outdatedFingerprint = "outdated"

// Rows returns the members' machines that differ from the stored ones, and how many machines the pool lacks.
func (r *Roster) Rows(compiled *revision.Revision, stored func(name string) *state.Machine, blobs blob.Batch) (rows []*state.Machine, missing int, err error) {
	outdated := map[string]bool{}
	for _, move := range r.Moves(compiled, nil) {
		if move.Action != rollout.Create {
			outdated[move.Name] = true
		} else if r.Named(move.Name) == nil {
			missing++
		}
	}
	joined := r.Join(compiled, EveryMember)
	_, snapshots, err := revisions.EncodeHosts(joined, joined.Inventory.Hosts, blobs)
	for i, snapshot := range snapshots {
		host := joined.Inventory.Hosts[i]
		if outdated[host.Name] {
			snapshot.Fingerprint = outdatedFingerprint
		}
		machine := stored(host.Name)
		if machine == nil || machine.Desired.Host != snapshot.Host || machine.Desired.Fingerprint != snapshot.Fingerprint {
			rows = append(rows, state.NewMachine(joined, host, snapshot))
		}
	}
	return rows, missing, err
}

// ReflectMembers follows any change to a pool's members: it brings the set's
// machines and its head into line, and returns the members as they now are.
func (c *Core) ReflectMembers(ctx context.Context, tx state.Tx, set document.Key) (*Roster, error) {
	r, err := Read(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	before, err := tx.NodeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	current, err := c.revisions.Read(ctx, tx, before.Revision)
	if err != nil {
		return nil, err
	}
	blobs := blob.Batch{}
	head, err := revisions.Encode(r.Join(current, (*state.Member).Listed), blobs)
	if err != nil {
		return nil, err
	}
	// Even a member that was never listed may have been the last use of a cloud.
	head.Unannounced = true
	return r, r.putRows(ctx, tx, current, head, blobs)
}

// rejudge brings a pool's machines into line when the same members may be judged otherwise. It triggers nothing.
func (c *Core) rejudge(ctx context.Context, tx state.Tx, set document.Key) error {
	r, err := Read(ctx, tx, set)
	if err != nil || len(r.Members) == 0 {
		return err
	}
	head, err := tx.NodeSet(ctx, set)
	if err != nil {
		return err
	}
	current, err := c.revisions.Read(ctx, tx, head.Revision)
	if err != nil {
		return err
	}
	return r.putRows(ctx, tx, current, head, blob.Batch{})
}

// RejudgePools corrects the machines of pools that another release judged by other rules.
func (c *Core) RejudgePools(ctx context.Context) error {
	return c.config.Store.Update(ctx, func(tx state.Tx) error {
		members, err := tx.AllMembers(ctx)
		if err != nil {
			return err
		}
		if err := c.keepOrdinals(ctx, tx, members); err != nil {
			return err
		}
		done := map[document.Key]bool{}
		for _, member := range members {
			if done[member.Set] || !member.Held && !member.HasDisks() {
				continue
			}
			done[member.Set] = true
			if err := c.rejudge(ctx, tx, member.Set); err != nil {
				return err
			}
		}
		return nil
	})
}

// SetHold also moves the mark of being out of date, since a pool that shrinks picks others than the held.
func (c *Core) SetHold(ctx context.Context, tx state.Tx, machine *state.Machine, hold *state.Hold) error {
	if err := tx.SetHold(ctx, machine.Environment, machine.Name, hold); err != nil {
		return err
	}
	return c.rejudge(ctx, tx, machine.Set())
}

// putRows saves a pool's head, and those of its machines that have changed.
func (r *Roster) putRows(ctx context.Context, tx state.Tx, current *revision.Revision, head state.Head, blobs blob.Batch) error {
	machines, err := tx.MachinesOf(ctx, r.set)
	if err != nil {
		return err
	}
	stored := state.Named(machines)
	rows, missing, err := r.Rows(current, func(name string) *state.Machine { return stored[name] }, blobs)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		delete(blobs, machine.Desired.Host) // stored already
	}
	head.Missing = missing
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return err
	}
	if err := tx.PutNodeSet(ctx, head); err != nil {
		return err
	}
	if err := tx.PutMachines(ctx, rows); err != nil {
		return err
	}
	return tx.NextGenerationOf(ctx, state.Itself(r.set))
}
