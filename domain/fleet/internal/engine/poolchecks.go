package engine

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// checkMoves refuses a batch that would drain a VM and then be unable to destroy it, or to name its successor.
func (b *poolBatch) checkMoves(ctx context.Context, batch []rollout.Machine) error {
	var leaving []string
	for _, visit := range batch {
		if problem := pools.NameProblem(b.set, b.shipped.Pool, pools.MoveOf(visit)); problem != "" {
			return fault.New(fault.Conflict, "No VM can be built: %s.", problem)
		}
		if member := b.roster.Named(visit.Name); visit.Action != rollout.Create && member.HasDisks() && !member.Held {
			leaving = append(leaving, visit.Name)
		}
	}
	refused, err := b.eachVM(ctx, leaving, clouds.Timeout, func(ctx context.Context, provider pool.Provider, spec pool.Spec) error {
		if checker, can := provider.(pool.DestroyChecker); can {
			return checker.CheckDestroy(ctx, spec)
		}
		return nil
	})
	if err != nil || len(refused) == 0 {
		return err
	}
	name := slices.Min(slices.Collect(maps.Keys(refused)))
	return fault.New(fault.Conflict, "%s is left as it is. %s", name, refused[name].Message)
}
