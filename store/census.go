package store

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// recountLater has the census of a node set taken again before the transaction commits.
func (t *tx) recountLater(environment, set string) {
	if t.uncounted == nil {
		t.uncounted = map[document.Key]bool{}
	}
	t.uncounted[document.KindNodeSet.Key(environment, set)] = true
}

// changeMachines is each, for a statement that can change what a census counts.
// Its first two arguments are the environment and the name.
func changeMachines[T any](ctx context.Context, t *tx, environment, query string, items []T, args func(T) []any) error {
	names := make([]any, len(items))
	for i, item := range items {
		names[i] = args(item)[1]
	}
	sets, err := allIn(ctx, t, itself[string], `SELECT node_set FROM machines WHERE environment = $1 AND name IN`, names, environment)
	if err != nil {
		return err
	}
	for _, set := range sets {
		t.recountLater(environment, set)
	}
	return each(ctx, t, query, items, args)
}

func (t *tx) changeMachine(ctx context.Context, query, environment, name string, args ...any) error {
	return changeMachines(ctx, t, environment, query, []string{name}, func(string) []any { return append([]any{environment, name}, args...) })
}

func (t *tx) recount(ctx context.Context) error {
	for set := range t.uncounted {
		if err := t.exec(ctx, `DELETE FROM censuses`+ofSet, set.Environment, set.Name); err != nil {
			return err
		}
		if err := t.exec(ctx, `
			INSERT INTO censuses (environment, node_set, state, total, out_of_date, drifted, held, unreachable)
			SELECT environment, node_set, `+machineState+`, COUNT(*), COUNT(*) FILTER (WHERE NOT `+machineUpToDate+`),
				COUNT(*) FILTER (WHERE drifted), COUNT(hold), COUNT(*) FILTER (WHERE NOT reachable)
			FROM machines`+ofSet+` GROUP BY 1, 2, 3`, set.Environment, set.Name); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) Statuses(ctx context.Context, environment, only string) ([]fleet.Status, error) {
	type row struct {
		name  string
		state fleet.MachineState
		fleet.Census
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
			(SELECT details FROM rollouts r WHERE r.environment = s.environment AND r.node_set = s.name AND (NOT is_job OR `+isActive+`) ORDER BY version DESC LIMIT 1)
		FROM node_sets s LEFT JOIN censuses c ON c.environment = s.environment AND c.node_set = s.name`+where+` ORDER BY name`, args...)
	var statuses []fleet.Status
	for _, r := range rows {
		if len(statuses) == 0 || statuses[len(statuses)-1].Name != r.name {
			if r.latest != nil {
				if err := t.CountMachines(ctx, r.latest); err != nil {
					return nil, err
				}
			}
			statuses = append(statuses, fleet.Status{Name: r.name, Latest: r.latest, Machines: fleet.Census{ByState: map[fleet.MachineState]int{}, OutOfDate: r.missing}})
		}
		if census := &statuses[len(statuses)-1].Machines; r.Total > 0 {
			census.ByState[r.state] = r.Total
			census.Total += r.Total
			census.OutOfDate += r.OutOfDate
			census.Drifted += r.Drifted
			census.Held += r.Held
			census.Unreachable += r.Unreachable
		}
	}
	return statuses, err
}
