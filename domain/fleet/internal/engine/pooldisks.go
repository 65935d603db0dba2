package engine

import (
	"context"

	"github.com/google/uuid"

	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// assignDisks gives new members their data disks.
func (b *poolBatch) assignDisks(ctx context.Context, tx state.Tx, members []*state.Member) error {
	var moves []pool.Move
	for _, visit := range b.record.Machines {
		if visit.Action == rollout.Replace && visit.State != rollout.StateDone {
			moves = append(moves, pools.MoveOf(visit))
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
func (b *poolBatch) freeDisks(ctx context.Context, tx state.Tx, member *state.Member) error {
	if !member.HasDisks() {
		return nil
	}
	err := b.amend(ctx, tx, []string{member.Name}, func(stored *state.Member) { stored.Disks = pool.DiskSet{} })
	if err != nil || b.record.DeletesDisks {
		return err
	}
	spare := member.Disks
	spare.State = pool.Spare
	return tx.PutSpareDisks(ctx, b.set, spare, b.config.Now())
}
