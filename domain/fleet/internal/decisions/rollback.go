package decisions

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// RollbackTarget returns the rollout that Rollback goes back to by default, or nil.
func (s *Service) RollbackTarget(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	return permit.View(ctx, s.config.Store, "read rollback target", set, func(tx state.Tx) (*rollout.Rollout, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		past, err := s.core().readPast(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		strayed, err := s.core().strayed(ctx, tx, set, past)
		return past.WayBack(strayed), err
	})
}

func (c *Core) rollbackTarget(ctx context.Context, tx state.Tx, st *standing, o Order) (*state.Record, error) {
	if o.ToVersion == 0 {
		strayed, err := c.strayed(ctx, tx, st.set, st.past)
		if err != nil {
			return nil, err
		}
		target := st.WayBack(strayed || o.Failed != nil)
		if target == nil {
			return nil, fault.New(fault.Conflict,
				"%s has no earlier rollout that reached all its machines, so there is nothing to roll back to; correct its documents and roll out.", st.set)
		}
		return st.record(target.Version), nil
	}
	target, err := tx.Rollout(ctx, st.set, o.ToVersion)
	switch {
	case err != nil:
		return nil, err
	case target.Former:
		return nil, fault.New(fault.Invalid, "Rollout %d belongs to an earlier %s, which was deleted; choose a rollout of this one.", o.ToVersion, st.set)
	case target.Job != nil:
		return nil, fault.New(fault.Invalid, "Version %d of %s is a job, which shipped nothing; choose a rollout.", o.ToVersion, st.set)
	case len(target.Frozen.Live) > 0:
		return nil, fault.New(fault.Invalid,
			"Rollout %d of %s gave each machine its own revision; choose one that shipped the same to all.", o.ToVersion, st.set)
	case target.Version == st.latest():
		return nil, fault.New(fault.Invalid, "Rollout %d is the latest of %s; choose an earlier one.", o.ToVersion, st.set)
	}
	return target, nil
}

// strayed reports whether a rollout that did not reach the whole set has left a machine past the end of the good line.
func (c *Core) strayed(ctx context.Context, tx state.Tx, set document.Key, p past) (bool, error) {
	end := p.End()
	if end == nil || len(p.Beyond) == 0 {
		return false, nil
	}
	if slices.ContainsFunc(p.Beyond, func(r *rollout.Rollout) bool { return r.Rollback != nil && r.Phase != rollout.Succeeded }) {
		return true, nil // it was on its way to the end, and has not got there
	}
	touched, err := touchedBy(ctx, tx, p.Beyond)
	if err != nil {
		return false, err
	}
	if first := p.Beyond[0]; first.Rollback != nil {
		if left, err := c.leftBehind(ctx, tx, p.record(first.Version)); left || err != nil {
			return left, err
		}
		if touched, err = touchedBy(ctx, tx, p.Beyond[1:]); err != nil {
			return false, err
		}
	}
	good, err := c.revisions.Read(ctx, tx, p.record(end.Last.Version).Frozen.Revision)
	if err != nil || len(touched) == 0 {
		return false, err
	}
	if good.Pool != nil { // a scaling or a repair may have taken away the VMs that had strayed
		r, err := pools.Read(ctx, tx, set)
		if err != nil || len(r.Moves(good, nil)) > 0 {
			return true, err
		}
		good = r.Join(good, pools.EveryMember)
	}
	machines, err := tx.MachinesNamed(ctx, set.Environment, slices.Collect(maps.Keys(touched)))
	hosts := revisions.HostsByName(good.Inventory)
	return slices.ContainsFunc(machines, func(machine *state.Machine) bool {
		host := hosts[machine.Name]
		return machine.NodeSet == set.Name && (host == nil || machine.Applied.Fingerprint != good.Fingerprint(host))
	}), err
}

// leftBehind reports whether a rollback that succeeded has missed a machine which another could take back now. The record must have its machines.
func (c *Core) leftBehind(ctx context.Context, tx state.Tx, rollback *state.Record) (bool, error) {
	var missed []string
	for _, visit := range rollback.Machines {
		if visit.State != rollout.StateDone {
			missed = append(missed, visit.Name)
		}
	}
	shipped, err := c.revisions.Read(ctx, tx, rollback.Frozen.Revision)
	if err != nil {
		return false, err
	}
	if shipped.Pool != nil {
		r, err := pools.Read(ctx, tx, rollback.Key())
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(r.Moves(shipped, nil), func(move pool.Move) bool { return slices.Contains(missed, move.Name) && !r.Named(move.Name).IsHeld() }) {
			return true, nil
		}
		shipped = r.Join(shipped, pools.EveryMember)
	}
	machines, err := tx.MachinesNamed(ctx, rollback.Environment, missed)
	hosts := revisions.HostsByName(shipped.Inventory)
	return slices.ContainsFunc(machines, func(machine *state.Machine) bool {
		host := hosts[machine.Name]
		return host != nil && machine.NodeSet == rollback.NodeSet && machine.Hold == nil && machine.Applied.Fingerprint != shipped.Fingerprint(host)
	}), err
}

func touchedBy(ctx context.Context, tx state.Tx, rollouts []*rollout.Rollout) (map[string]bool, error) {
	touched := map[string]bool{}
	for _, r := range rollouts {
		if err := tx.LoadMachines(ctx, r); err != nil {
			return nil, err
		}
		for _, visit := range r.Machines {
			if visit.Touched() {
				touched[visit.Subject()] = true
			}
		}
	}
	return touched, nil
}
