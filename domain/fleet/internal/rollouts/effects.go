package rollouts

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

// Effects returns what a rollout or a job has really done so far, or what a dry run found.
func (s *Service) Effects(ctx context.Context, set document.Key, version int) (rehearsal.Report, error) {
	return permit.View(ctx, s.config.Store, "read effects", set, func(tx state.Tx) (rehearsal.Report, error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return rehearsal.Report{}, err
		}
		return reportOf(ctx, tx, record)
	})
}

func reportOf(ctx context.Context, tx state.Tx, record *state.Record) (rehearsal.Report, error) {
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return rehearsal.Report{}, err
	}
	ledger, err := tx.Effects(ctx, &record.Rollout, nil)
	if err != nil {
		return rehearsal.Report{}, err
	}
	report := ledger.Report(&record.Rollout)
	if !seesDiffs(ctx, record.Key()) {
		report.Withhold()
	}
	return report, nil
}

// EffectsOn returns the effects of a rollout on one machine, in their true text.
func (s *Service) EffectsOn(ctx context.Context, set document.Key, version int, machine string) (rehearsal.Group, error) {
	return permit.View(ctx, s.config.Store, "read a machine's effects", set, func(tx state.Tx) (rehearsal.Group, error) {
		ledger, err := tx.Effects(ctx, &rollout.Rollout{Environment: set.Environment, NodeSet: set.Name, Version: version}, []string{machine})
		if err != nil {
			return rehearsal.Group{}, err
		}
		if len(ledger.Looks) == 0 {
			return rehearsal.Group{}, fault.New(fault.NotFound, "Nothing was recorded of %.80q in that run of %.300s.", machine, set)
		}
		alone := ledger.Alone(ledger.Looks[0])
		if !seesDiffs(ctx, set) {
			alone.Withhold()
		}
		return alone, nil
	})
}

// ChangesOn returns what a rollout or a job really changed on a machine: nothing if it was a dry run, or is of a node set that the reader may not see.
func (s *Service) ChangesOn(ctx context.Context, set document.Key, version int, machine string) ([]rehearsal.Effect, error) {
	isReal, err := permit.View(ctx, s.config.Store, "read a rollout's kind", set, func(tx state.Tx) (bool, error) {
		record, err := tx.Rollout(ctx, set, version)
		return err == nil && (record.Job == nil || !record.Job.Check), err
	})
	var alone rehearsal.Group
	if isReal {
		alone, err = s.EffectsOn(ctx, set, version, machine)
	}
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Forbidden) {
		return nil, nil
	}
	return alone.Effects, err
}

// RehearsalOn is EffectsOn for a rehearsal.
func (s *Service) RehearsalOn(ctx context.Context, set document.Key, id, machine string) (rehearsal.Group, error) {
	return s.EffectsOn(ctx, set, rollout.RehearsalVersion(id), machine)
}

// RolloutsChanging is RolloutSummaries of those that changed a path with some text in it.
func (s *Service) RolloutsChanging(ctx context.Context, set document.Key, path string, page paging.Request) (paging.Page[*rollout.Rollout], error) {
	return permit.View(ctx, s.config.Store, "search rollouts", set, func(tx state.Tx) (none paging.Page[*rollout.Rollout], err error) {
		records, err := tx.RolloutsChanging(ctx, set, path, page)
		if err != nil {
			return none, err
		}
		return paging.Map(records, func(record *state.Record) (*rollout.Rollout, error) {
			return &record.Rollout, tx.CountMachines(ctx, &record.Rollout)
		})
	})
}
