package machines

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
)

// BuiltWith returns what a machine's VM was built with, beside what is saved. A machine that has no VM is a NotFound fault.
func (s *Service) BuiltWith(ctx context.Context, environment, name string) ([]machineclass.Fact, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) ([]machineclass.Fact, error) {
		r, err := pools.Read(ctx, tx, machine.Set())
		if err != nil {
			return nil, err
		}
		member := r.Named(name)
		if member == nil || member.Phase == pool.Vacant {
			return nil, fault.New(fault.NotFound, "%s has no VM that Rollcall has built.", name)
		}
		saved, err := s.revisions.Saved(ctx, tx, machine.Set())
		if err != nil {
			return nil, err
		}
		return saved.Pool.Facts(&member.Built, member.Disks.Disks), nil
	})
}

// historyOf leaves out the visits to earlier VMs of a machine's name.
func historyOf(ctx context.Context, tx state.Tx, machine *state.Machine) ([]state.Visit, error) {
	visits, err := tx.Visits(ctx, machine.Environment, machine.Name, paging.DefaultLimit)
	if err != nil {
		return nil, err
	}
	r, err := pools.Read(ctx, tx, machine.Set())
	if err != nil {
		return nil, err
	}
	member := r.Named(machine.Name)
	if member == nil {
		if i := slices.IndexFunc(visits, func(visit state.Visit) bool { return visit.Zone != "" }); i >= 0 {
			visits = visits[:i]
		}
		return visits, nil
	}
	if member.Replaces != "" && member.Replaces != member.Name { // a replacement is listed under the old name
		ofOld, err := tx.Visits(ctx, machine.Environment, member.Replaces, paging.DefaultLimit)
		if err != nil {
			return nil, err
		}
		visits = append(visits, slices.DeleteFunc(ofOld, func(visit state.Visit) bool { return visit.Successor != member.Name })...)
	}
	visits = slices.DeleteFunc(visits, func(visit state.Visit) bool {
		endedEarlier := !visit.FinishedAt.IsZero() && visit.FinishedAt.Before(member.CreatedAt) && visit.Version != member.BuiltIn
		return visit.NodeSet != machine.NodeSet || visit.Version < member.BuiltIn || endedEarlier
	})
	slices.SortStableFunc(visits, func(a, b state.Visit) int { return cmp.Compare(b.Version, a.Version) })
	return visits, nil
}
