package rollouts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// Rollout returns a rollout with its machines.
func (s *Service) Rollout(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return permit.View(ctx, s.config.Store, "read rollout", set, func(tx state.Tx) (*rollout.Rollout, error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return nil, err
		}
		err = tx.LoadMachines(ctx, &record.Rollout)
		record.ListCausesFirst()
		return &record.Rollout, err
	})
}

// Rollouts lists a node set's rollouts and jobs with their machines, newest first.
func (s *Service) Rollouts(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*rollout.Rollout], error) {
	return s.listRollouts(ctx, set, page, state.Tx.LoadMachines)
}

// RolloutSummaries is Rollouts with only the counts of machines, which costs far less.
func (s *Service) RolloutSummaries(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*rollout.Rollout], error) {
	return s.listRollouts(ctx, set, page, state.Tx.CountMachines)
}

func (s *Service) listRollouts(
	ctx context.Context, set document.Key, page paging.Request, fill func(state.Tx, context.Context, *rollout.Rollout) error,
) (paging.Page[*rollout.Rollout], error) {
	return permit.View(ctx, s.config.Store, "list rollouts", set, func(tx state.Tx) (none paging.Page[*rollout.Rollout], err error) {
		records, err := tx.Rollouts(ctx, set, page)
		if err == nil && records.Total == 0 {
			_, err = tx.NodeSet(ctx, set)
		}
		if err != nil {
			return none, err
		}
		return paging.Map(records, func(record *state.Record) (*rollout.Rollout, error) {
			return &record.Rollout, fill(tx, ctx, &record.Rollout)
		})
	})
}

// Change is the one way in which a stored rollout changes.
func (c *Core) Change(ctx context.Context, tx state.Tx, record *state.Record, change func() error) error {
	before := record.Rollout
	if err := change(); err != nil {
		return err
	}
	if err := tx.PutRollout(ctx, record); err != nil {
		return err
	}
	if record.Reason != before.Reason && record.Reason != "" {
		if err := tx.AddLines(ctx, &record.Rollout, []rollout.Line{{At: c.config.Now(), Text: record.Reason}}); err != nil {
			return err
		}
	}
	if err := c.webhooks.Notify(ctx, tx, &before, &record.Rollout); err != nil {
		return err
	}
	if record.Phase == before.Phase || record.Phase.Active() {
		return nil
	}
	if err := noteScheduledRun(ctx, tx, &record.Rollout); err != nil {
		return err
	}
	if err := c.followEnd(ctx, tx, &before, record); err != nil {
		return err
	}
	return c.passTurn(ctx, tx, record)
}

// followEnd does what the end of a rollout or a rehearsal calls for.
func (c *Core) followEnd(ctx context.Context, tx state.Tx, before *rollout.Rollout, ended *state.Record) error {
	switch {
	case ended.IsRehearsal():
		return c.afterRehearsal(ctx, tx, ended)
	case before.AwaitsRehearsal():
		isOwn := func(r *state.Record) bool { return r.RehearsalID() == before.Rehearsal.ID }
		return c.stopRehearsal(ctx, tx, ended.Key(), fmt.Sprintf("Rollout %d, which it was for, has ended.", ended.Version), isOwn)
	default:
		return c.rollBackFailure(ctx, tx, ended)
	}
}

// End closes a rollout. Call it within Change. A machine that was cut short has failed, and one on trial is not done.
func (c *Core) End(ctx context.Context, tx state.Tx, record *state.Record, phase rollout.Phase, reason string) error {
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return err
	}
	var cut, unproven []rollout.Machine
	for _, machine := range record.Machines {
		switch {
		case machine.State == rollout.StateRunning && record.IsRehearsal():
			machine.State, machine.Message = rollout.StatePending, "The rehearsal ended first."
			cut = append(cut, machine)
		case machine.State == rollout.StateRunning:
			machine.State, machine.Message, machine.FinishedAt = rollout.StateFailed, "The rollout ended while this machine was running.", c.config.Now()
			cut = append(cut, machine)
		case record.OnTrial(machine):
			machine.State, machine.Message = rollout.StatePending, "Its playbooks ran, but the rollout ended before it had passed its checks and soak."
			unproven = append(unproven, machine)
		}
	}
	record.Phase, record.Reason, record.FinishedAt = phase, reason, c.config.Now()
	record.Ending, record.Wait, record.Trial, record.Claim.Until = "", nil, nil, time.Time{}
	record.Frozen.Passwords = nil
	if err := tx.PutRolloutMachines(ctx, &record.Rollout, slices.Concat(cut, unproven)); err != nil {
		return err
	}
	if record.IsRehearsal() {
		return concludeRehearsal(ctx, tx, record)
	}
	if record.AwaitsRehearsal() {
		record.Rehearsal = &rollout.Rehearsed{ID: record.Rehearsal.ID}
	}
	if err := MarkUnproven(ctx, tx, record, unproven); err != nil {
		return err
	}
	// Where a pool's move was cut short, the members' phases tell what became of each VM.
	return PutResults(ctx, tx, record, slices.DeleteFunc(cut, func(machine rollout.Machine) bool { return machine.Motive != "" }), nil)
}
