package store

import (
	"context"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// changeMachines is together, for a statement that can change what a census counts.
func changeMachines[T any](ctx context.Context, t *tx, environment, query string, items []T, nameOf func(T) string, args func(T) []any) error {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = nameOf(item)
	}
	return t.recounting(ctx, environment, names, func() error { return together(ctx, t, query, items, nameOf, args) })
}

// changeAlike runs an UPDATE or a DELETE, which has no WHERE yet, on some machines. Its own arguments are $2 and on.
func (t *tx) changeAlike(ctx context.Context, query, environment string, names []string, args ...any) error {
	return t.recounting(ctx, environment, names, func() error {
		return inLists(t, names, append([]any{environment}, args...), func(in string, args []any) error {
			return t.exec(ctx, query+` WHERE environment = $1 AND name `+in, args...)
		})
	})
}

func (t *tx) recounting(ctx context.Context, environment string, names []string, change func() error) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if err := t.count(ctx, environment, names, "-"); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return t.count(ctx, environment, names, "+")
}

// count adds machines to the censuses of their node sets, or takes them out.
// The LIMIT keeps SQLite from walking the whole environment in the order of the groups.
func (t *tx) count(ctx context.Context, environment string, names []string, sign string) error {
	return inLists(t, names, []any{environment}, func(in string, args []any) error {
		return t.exec(ctx, strings.ReplaceAll(`
			INSERT INTO censuses AS c (environment, node_set, state, total, out_of_date, drifted, held, unreachable)
			SELECT environment, node_set, `+machineState+`, ±COUNT(*), ±COUNT(*) FILTER (WHERE NOT `+machineUpToDate+`),
				±COUNT(*) FILTER (WHERE drifted), ±COUNT(hold), ±COUNT(*) FILTER (WHERE NOT reachable)
			FROM (SELECT environment, node_set, retired_from, result, applied_fingerprint, fingerprint, drifted, hold, reachable
				FROM machines WHERE environment = $1 AND name `+in+` LIMIT `+strconv.Itoa(longestArray)+`) m WHERE TRUE GROUP BY 1, 2, 3
			ON CONFLICT (environment, node_set, state) DO UPDATE SET total = c.total + excluded.total, out_of_date = c.out_of_date + excluded.out_of_date,
				drifted = c.drifted + excluded.drifted, held = c.held + excluded.held, unreachable = c.unreachable + excluded.unreachable`, "±", sign), args...)
	})
}

// growing has PostgreSQL look at the table whenever an environment's machines have doubled.
// Until it has, it takes a new environment for a small one, and reads all of it for every name.
func (t *tx) growing(ctx context.Context, environment string, add func() error) error {
	const fewest, total = 1000, `SELECT COALESCE(SUM(total), 0) FROM censuses WHERE environment = $1`
	if t.pipeline == nil {
		return add()
	}
	before, err := one(ctx, t, itself[uint], nil, total, environment)
	if err != nil {
		return err
	}
	if err := add(); err != nil {
		return err
	}
	after, err := one(ctx, t, itself[uint], nil, total, environment)
	if err != nil || bits.Len(after/fewest) <= bits.Len(before/fewest) {
		return err
	}
	return t.exec(ctx, `ANALYZE (SKIP_LOCKED) machines (environment, name, node_set, name_key), machine_facets`)
}

func (t *tx) Statuses(ctx context.Context, environment, only string) ([]state.Status, error) {
	type row struct {
		name  string
		state state.MachineState
		state.Census
		missing int
		latest  *rollout.Rollout
	}
	args, where := params{environment}, ` WHERE s.environment = $1`
	if only != "" {
		where += ` AND s.name = ` + args.add(only)
	}
	rows, err := all(ctx, t, func(r *row) []any {
		return []any{&r.name, &r.missing, &r.state, &r.Total, &r.OutOfDate, &r.Drifted, &r.Held, &r.Unreachable, asJSON{&r.latest}}
	}, `
		SELECT name, missing, COALESCE(state, ''), COALESCE(total, 0), COALESCE(out_of_date, 0), COALESCE(drifted, 0), COALESCE(held, 0), COALESCE(unreachable, 0),
			COALESCE((SELECT details FROM rollouts r WHERE r.environment = s.environment AND r.node_set = s.name AND `+isActive+isNumbered+` ORDER BY phase = 'waiting', version LIMIT 1),
				(SELECT details FROM rollouts r WHERE r.environment = s.environment AND r.node_set = s.name AND NOT is_job ORDER BY version DESC LIMIT 1))
		FROM node_sets s LEFT JOIN censuses c ON c.environment = s.environment AND c.node_set = s.name`+where+` ORDER BY name`, args...)
	var statuses []state.Status
	for _, r := range rows {
		if len(statuses) == 0 || statuses[len(statuses)-1].Name != r.name {
			if r.latest != nil && r.latest.Former {
				r.latest = nil
			} else if r.latest != nil {
				if err := t.CountMachines(ctx, r.latest); err != nil {
					return nil, err
				}
			}
			census := state.Census{ByState: map[state.MachineState]int{}, OutOfDate: r.missing, Missing: r.missing}
			statuses = append(statuses, state.Status{Name: r.name, Latest: r.latest, Machines: census})
		}
		if r.Total > 0 {
			statuses[len(statuses)-1].Machines.Add(censusOf(r.state, r.Census))
		}
	}
	return statuses, err
}

// censusOf completes the stored counts of the machines in one state.
func censusOf(of state.MachineState, census state.Census) state.Census {
	census.ByState, census.UpToDate = map[state.MachineState]int{of: census.Total}, census.Total-census.OutOfDate
	if of != state.Failed && of != state.Unreachable {
		census.Waiting = census.OutOfDate
	}
	if of == state.Retiring {
		census.Drifted = 0
	}
	return census
}
