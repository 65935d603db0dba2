package store

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

const (
	machineState    = `CASE WHEN retired_from = '' THEN result ELSE 'retiring' END`
	machineUpToDate = `(retired_from = '' AND applied_fingerprint = fingerprint)`
	// A retiring machine keeps its mark unseen, in case it is added again.
	machineDrifted = `(retired_from = '' AND drifted)`
	machineFields  = `environment, name, node_set, ` + machineState + `, ` + machineUpToDate + `, profile, message, host_key, reachable,
		` + machineDrifted + `, hold, fingerprint, host_hash, applied_fingerprint, applied_shared_hash, applied_host_hash`
	// A member shares what its set does now, so an edit to that rewrites no row whose fingerprint stays.
	machineShared = `COALESCE(NULLIF(retired_from, ''),
		(SELECT shared_hash FROM node_sets s WHERE s.environment = machines.environment AND s.name = machines.node_set))`
	selectMachines = `SELECT ` + machineFields + `, ` + machineShared + ` FROM machines`
	// selectManyMachines is for environment $1, and spares PostgreSQL a search of the node sets for each row.
	selectManyMachines = `SELECT ` + machineFields + `, COALESCE(NULLIF(retired_from, ''), shared_hash) FROM machines
		LEFT JOIN (SELECT name AS set_name, shared_hash FROM node_sets WHERE environment = $1) s ON set_name = node_set`
	isMachine = ` WHERE environment = $1 AND name = $2`
)

func machineColumns(into **state.Machine) []any {
	m := new(state.Machine)
	*into = m
	return []any{
		&m.Environment, &m.Name, &m.NodeSet, &m.State, &m.UpToDate, asJSON{&m.Profile}, &m.Message, &m.HostKey, &m.Reachable, &m.Drifted, asJSON{&m.Hold},
		&m.Desired.Fingerprint, &m.Desired.Host, &m.Applied.Fingerprint, &m.Applied.Shared, &m.Applied.Host, &m.Desired.Shared,
	}
}

func (t *tx) Machine(ctx context.Context, environment, name string) (*state.Machine, error) {
	absent := fault.New(fault.NotFound, "There is no machine %.260q in environment %.260s.", name, environment)
	return one(ctx, t, machineColumns, absent, selectMachines+isMachine, environment, name)
}

func (t *tx) MachinesOf(ctx context.Context, set document.Key) ([]*state.Machine, error) {
	return all(ctx, t, machineColumns, selectManyMachines+` WHERE environment = $1 AND node_set = $2 ORDER BY name`, set.Environment, set.Name)
}

func (t *tx) DesiredOf(ctx context.Context, head state.Head) ([]*state.Machine, error) {
	return all(ctx, t, func(into **state.Machine) []any {
		m := &state.Machine{Environment: head.Key.Environment, NodeSet: head.Key.Name, Desired: state.Snapshot{Shared: head.Shared}}
		*into = m
		return []any{&m.Name, &m.Desired.Fingerprint, &m.Desired.Host}
	}, `SELECT name, fingerprint, host_hash FROM machines`+ofSet+` AND retired_from = ''`, head.Key.Environment, head.Key.Name)
}

func (t *tx) MachinesNamed(ctx context.Context, environment string, names []string) ([]*state.Machine, error) {
	return allIn(ctx, t, machineColumns, selectManyMachines+` WHERE environment = $1 AND name IN`, names, environment)
}

func (t *tx) PutMachines(ctx context.Context, machines []*state.Machine) error {
	if len(machines) == 0 {
		return nil
	}
	return t.growing(ctx, machines[0].Environment, func() error { return t.putMachines(ctx, machines) })
}

func (t *tx) putMachines(ctx context.Context, machines []*state.Machine) error {
	names, entries := make([]string, len(machines)), make(map[string]entry, len(machines))
	for i, m := range machines {
		names[i], entries[m.Name] = m.Name, entryOf(m)
	}
	if err := t.reindex(ctx, machines[0].Environment, names, entries); err != nil {
		return err
	}
	return changeMachines(ctx, t, machines[0].Environment, `
		INSERT INTO machines (environment, name, node_set, fingerprint, host_hash, retired_from, address, profile, keywords, facets, name_key, set_key, address_key)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (environment, name) DO UPDATE SET
			node_set = excluded.node_set, fingerprint = excluded.fingerprint, host_hash = excluded.host_hash, retired_from = excluded.retired_from,
			address = excluded.address, profile = excluded.profile, keywords = excluded.keywords, facets = excluded.facets,
			name_key = excluded.name_key, set_key = excluded.set_key, address_key = excluded.address_key`, machines,
		func(m *state.Machine) string { return m.Name },
		func(m *state.Machine) []any {
			var retiredFrom blob.Hash
			if m.Retiring() {
				retiredFrom = m.Desired.Shared
			}
			e := entries[m.Name]
			return []any{
				m.Environment, m.Name, m.NodeSet, m.Desired.Fingerprint, m.Desired.Host, retiredFrom, m.Address, asJSON{m.Profile},
				e.keywords, e.facets, e.nameKey, sortKey(m.NodeSet), sortKey(m.Address),
			}
		})
}

func (t *tx) SetFingerprints(ctx context.Context, environment string, names []string, fingerprint string) error {
	return t.changeAlike(ctx, `UPDATE machines SET applied_fingerprint = $2`, environment, names, fingerprint)
}

func (t *tx) PutOutcomes(ctx context.Context, environment string, outcomes []state.Outcome) error {
	return changeMachines(ctx, t, environment, `
		UPDATE machines SET result = $3, message = $4, drifted = drifted AND $3 <> 'ready',
			applied_fingerprint = COALESCE($5, applied_fingerprint),
			applied_shared_hash = COALESCE($6, applied_shared_hash),
			applied_host_hash = COALESCE($7, applied_host_hash)`+isMachine, outcomes,
		func(o state.Outcome) string { return o.Name },
		func(o state.Outcome) []any {
			if o.Applied == nil {
				return []any{environment, o.Name, o.State, o.Message, nil, nil, nil}
			}
			return []any{environment, o.Name, o.State, o.Message, o.Applied.Fingerprint, o.Applied.Shared, o.Applied.Host}
		})
}

func (t *tx) SetHostKey(ctx context.Context, environment, name, key string) error {
	return t.exec(ctx, `UPDATE machines SET host_key = $3`+isMachine, environment, name, key)
}

func (t *tx) SetReachable(ctx context.Context, environment string, names []string, reachable bool) error {
	return t.changeAlike(ctx, `UPDATE machines SET reachable = $2`, environment, names, reachable)
}

func (t *tx) SetDrifted(ctx context.Context, environment string, names []string, drifted bool) error {
	return t.changeAlike(ctx, `UPDATE machines SET drifted = $2`, environment, names, drifted)
}

func (t *tx) SetHold(ctx context.Context, environment, name string, hold *state.Hold) error {
	return t.changeAlike(ctx, `UPDATE machines SET hold = $2`, environment, []string{name}, asJSON{hold})
}

func (t *tx) DeleteMachine(ctx context.Context, environment, name string) error {
	return t.DeleteMachines(ctx, environment, []string{name})
}

func (t *tx) DeleteMachines(ctx context.Context, environment string, names []string) error {
	if err := inLists(t, names, []any{environment}, func(in string, args []any) error {
		return t.exec(ctx, `DELETE FROM leases WHERE environment = $1 AND machine `+in, args...)
	}); err != nil {
		return err
	}
	if err := t.reindex(ctx, environment, names, nil); err != nil {
		return err
	}
	return t.changeAlike(ctx, `DELETE FROM machines`, environment, names)
}
