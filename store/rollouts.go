package store

import (
	"context"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	recordFields  = `details, frozen, claim_epoch, ` + claimEnd + `, woken_at`
	selectRecords = `SELECT ` + recordFields + ` FROM rollouts`
	ofSet         = ` WHERE environment = $1 AND node_set = $2`
	ofRollout     = ofSet + ` AND version = $3`
	// isActive is spelt as the index active_rollouts is, so that it is used.
	isActive     = `phase IN ('waiting', 'running', 'paused')`
	selectVisits = `SELECT node_set, version, details FROM rollout_machines WHERE environment = $1`
)

func recordColumns(into **state.Record) []any {
	r := new(state.Record)
	*into = r
	return []any{asJSON{&r.Rollout}, asJSON{&r.Frozen}, &r.Claim.Epoch, millis{&r.Claim.Until}, millis{&r.WokenAt}}
}

func rolloutArgs(r *rollout.Rollout, more ...any) []any {
	return append([]any{r.Environment, r.NodeSet, r.Version}, more...)
}

func (t *tx) Rollout(ctx context.Context, set document.Key, version int) (*state.Record, error) {
	absent := fault.New(fault.NotFound, "%.300s has no rollout %d.", set, version)
	return one(ctx, t, recordColumns, absent, selectRecords+ofRollout, set.Environment, set.Name, version)
}

func (t *tx) Rollouts(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*state.Record], error) {
	return listing[*state.Record]{
		into: recordColumns, fields: recordFields, from: `rollouts` + ofSet + isNumbered,
		key: "version", keyOf: func(r *state.Record) string { return strconv.Itoa(r.Version) }, newestFirst: true,
	}.page(ctx, t, page, set.Environment, set.Name)
}

func (t *tx) LastRollout(ctx context.Context, set document.Key, below int, phases ...rollout.Phase) (*state.Record, error) {
	return t.lastRollout(ctx, set, below, false, phases...)
}

func (t *tx) SuccessBefore(ctx context.Context, r *rollout.Rollout) (*state.Record, error) {
	return t.lastRollout(ctx, r.Key(), r.Version, r.Former, rollout.Succeeded)
}

// lastRollout reads only one row, since former rollouts are older than all others.
func (t *tx) lastRollout(ctx context.Context, set document.Key, below int, former bool, phases ...rollout.Phase) (*state.Record, error) {
	args, query := params{set.Environment, set.Name, below}, selectRecords+ofSet+` AND version < $3 AND NOT is_job`
	if len(phases) > 0 {
		query += ` AND phase IN ` + listOf(&args, phases)
	}
	record, err := one(ctx, t, recordColumns, nil, query+` ORDER BY version DESC LIMIT 1`, args...)
	if record == nil || record.Former != former {
		return nil, err
	}
	return record, err
}

func (t *tx) PastRollouts(ctx context.Context, set document.Key) ([]*state.Record, error) {
	records, err := all(ctx, t, recordColumns, selectRecords+ofSet+` AND NOT is_job ORDER BY version`, set.Environment, set.Name)
	return slices.DeleteFunc(records, func(record *state.Record) bool { return record.Former }), err
}

func (t *tx) Turns(ctx context.Context, set document.Key) ([]*state.Record, error) {
	records, err := all(ctx, t, recordColumns, selectRecords+ofSet+isNumbered+` AND `+isActive, set.Environment, set.Name)
	slices.SortFunc(records, func(a, b *state.Record) int { return rollout.CompareTurns(&a.Rollout, &b.Rollout) })
	return records, err
}

func (t *tx) ActiveRollout(ctx context.Context, set document.Key) (*state.Record, error) {
	turns, err := t.Turns(ctx, set)
	if len(turns) == 0 {
		return nil, err
	}
	return turns[0], err
}

func (t *tx) ActiveRollouts(ctx context.Context) ([]*state.Record, error) {
	return all(ctx, t, recordColumns, selectRecords+` WHERE `+isActive)
}

func (t *tx) FailedJobs(ctx context.Context, environment string) ([]*state.Record, error) {
	return all(ctx, t, recordColumns, selectRecords+` WHERE is_job AND phase = 'failed' AND (environment, node_set, version) IN (
		SELECT environment, name, (SELECT MAX(version) FROM rollouts r WHERE r.environment = s.environment AND r.node_set = s.name)
		FROM node_sets s WHERE environment = $1) ORDER BY node_set`, environment)
}

func (t *tx) PutRollout(ctx context.Context, r *state.Record) (err error) {
	if r.Version == 0 {
		if r.Version, err = number(ctx, t, `SELECT COALESCE(MAX(version), 0) + 1 FROM rollouts`+ofSet+isNumbered, r.Environment, r.NodeSet); err != nil {
			return err
		}
	}
	details := r.Rollout
	// The counts of a rollout that has ended are kept with it, so that lists need not take them again.
	if details.Machines, details.Counts = nil, nil; r.Phase != "" && !r.Phase.Active() {
		if err := t.CountMachines(ctx, &details); err != nil {
			return err
		}
	}
	return t.exec(ctx, `
		INSERT INTO rollouts (environment, node_set, version, phase, is_job, details, frozen, claim_epoch, claim_until, woken_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (environment, node_set, version) DO UPDATE SET phase = excluded.phase, details = excluded.details, frozen = excluded.frozen,
			claim_epoch = excluded.claim_epoch, claim_until = excluded.claim_until, woken_at = excluded.woken_at`,
		rolloutArgs(&details, r.Phase, r.Job != nil, asJSON{details}, asJSON{r.Frozen}, r.Claim.Epoch, millis{&r.Claim.Until}, millis{&r.WokenAt})...)
}

func (t *tx) LoadMachines(ctx context.Context, r *rollout.Rollout) error {
	machines, err := all(ctx, t, fromJSON[rollout.Machine],
		`SELECT details FROM rollout_machines`+ofRollout+` ORDER BY position`, rolloutArgs(r)...)
	r.SetMachines(machines)
	return err
}

func (t *tx) RolloutMachinesNamed(ctx context.Context, r *rollout.Rollout, names []string) ([]rollout.Machine, error) {
	return allIn(ctx, t, fromJSON[rollout.Machine], `SELECT details FROM rollout_machines`+ofRollout+` AND name IN`, names, rolloutArgs(r)...)
}

func (t *tx) CountMachines(ctx context.Context, r *rollout.Rollout) error {
	if r.Counts != nil {
		return nil
	}
	type row struct {
		state rollout.State
		count int
	}
	rows, err := all(ctx, t, func(r *row) []any { return []any{&r.state, &r.count} },
		`SELECT state, COUNT(*) FROM rollout_machines`+ofRollout+` GROUP BY state`, rolloutArgs(r)...)
	r.Counts = map[rollout.State]int{}
	for _, row := range rows {
		r.Counts[row.state] = row.count
	}
	return err
}

func (t *tx) PutRolloutMachines(ctx context.Context, r *rollout.Rollout, machines []rollout.Machine) error {
	position, err := t.positionBefore(ctx, r, machines)
	if err != nil {
		return err
	}
	return together(ctx, t, `
		INSERT INTO rollout_machines (environment, node_set, version, name, position, created_at, state, details)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (environment, node_set, version, name) DO UPDATE SET state = excluded.state, details = excluded.details`, machines,
		func(m rollout.Machine) string { return m.Name },
		func(m rollout.Machine) []any {
			position++
			return rolloutArgs(r, m.Name, position, millis{&r.CreatedAt}, m.State, asJSON{m})
		})
}

// positionBefore returns the last position, if one of the machines may need the next. Finding that reads all
// of the rollout's rows, and a batch's machines have their positions already.
func (t *tx) positionBefore(ctx context.Context, r *rollout.Rollout, machines []rollout.Machine) (int, error) {
	const few = 1000
	if len(machines) <= few {
		names := make([]string, len(machines))
		for i, machine := range machines {
			names[i] = machine.Name
		}
		if known, err := t.RolloutMachinesNamed(ctx, r, names); err != nil || len(known) == len(machines) {
			return 0, err
		}
	}
	return number(ctx, t, `SELECT COALESCE(MAX(position), 0) FROM rollout_machines`+ofRollout, rolloutArgs(r)...)
}

func (t *tx) DeleteRolloutMachines(ctx context.Context, r *rollout.Rollout) error {
	return t.exec(ctx, `DELETE FROM rollout_machines`+ofRollout, rolloutArgs(r)...)
}

func visitColumns(v *state.Visit) []any { return []any{&v.NodeSet, &v.Version, asJSON{&v.Machine}} }

func (t *tx) RunningMachines(ctx context.Context, environment string) ([]state.Visit, error) {
	return all(ctx, t, visitColumns, selectVisits+` AND state = 'running'`, environment)
}

func (t *tx) Visits(ctx context.Context, environment, name string, limit int) ([]state.Visit, error) {
	return all(ctx, t, visitColumns, selectVisits+isNumbered+` AND name = $2 ORDER BY created_at DESC, version DESC LIMIT $3`, environment, name, limit)
}
