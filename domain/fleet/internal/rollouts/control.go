package rollouts

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// cancelWait is how long Cancel waits for Ansible to stop before it answers anyway.
const cancelWait = 5 * time.Second

// control changes a rollout for someone who has a role on its node set, and audits that.
func (s *Service) control(
	ctx context.Context, set document.Key, version int, role access.Role, verb string, change func(state.Tx, *state.Record) error,
) (changed *rollout.Rollout, err error) {
	defer permit.Doing(&err, verb+" a rollout", set)
	if err := access.RequireOn(ctx, role, set); err != nil {
		return nil, err
	}
	err = s.config.Store.Update(ctx, func(tx state.Tx) (err error) {
		changed, err = s.core().amend(ctx, tx, set, version, verb, change)
		return err
	})
	if err != nil {
		return nil, err
	}
	return changed, nil
}

func (c *Core) amend(
	ctx context.Context, tx state.Tx, set document.Key, version int, verb string, change func(state.Tx, *state.Record) error,
) (*rollout.Rollout, error) {
	record, err := tx.Rollout(ctx, set, version)
	if err != nil {
		return nil, err
	}
	if record.IsRehearsal() && verb != "cancel" {
		return nil, fault.New(fault.NotFound, "%.300s has no rollout %d.", set, version)
	}
	if err := c.Change(ctx, tx, record, func() error { return change(tx, record) }); err != nil {
		return nil, err
	}
	if err := audit(ctx, tx, verb, record); err != nil {
		return nil, err
	}
	return &record.Rollout, tx.LoadMachines(ctx, &record.Rollout)
}

// Cancel ends a rollout, and stops Ansible where it is. Machines that were running are left out of date.
func (s *Service) Cancel(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	cancelled, err := s.control(ctx, set, version, access.Operator, "cancel", func(tx state.Tx, record *state.Record) error {
		reason := "Cancelled by " + access.ActorOf(ctx).Name + "."
		switch {
		case record.Phase == rollout.Cancelled:
			return nil
		case !record.Phase.Active():
			return state.CannotBe(record, "cancelled")
		default:
			return s.core().cancel(ctx, tx, record, reason)
		}
	})
	for deadline := time.Now().Add(cancelWait); err == nil && cancelled.Phase.Active() && time.Now().Before(deadline); {
		time.Sleep(PollEvery / 2)
		cancelled, err = s.Rollout(ctx, set, version)
	}
	return cancelled, err
}

// cancel ends a rollout, or has its worker do so. Call it within Change.
func (c *Core) cancel(ctx context.Context, tx state.Tx, record *state.Record, reason string) error {
	if record.Claim.Held() { // until its worker has stopped Ansible, no other rollout may start
		record.Ending, record.Reason = rollout.Cancelled, reason
		return nil
	}
	return c.End(ctx, tx, record, rollout.Cancelled, reason)
}

// Pause lets the batch that is running finish, and starts no other until Resume.
func (s *Service) Pause(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Operator, "pause", func(_ state.Tx, record *state.Record) error {
		if !record.Phase.Active() || record.Phase == rollout.Paused || record.Ending != "" {
			return state.CannotBe(record, "paused")
		}
		record.Phase, record.Wait = rollout.Paused, nil
		record.Reason = fmt.Sprintf("Paused by %s, until someone resumes it.", access.ActorOf(ctx).Name)
		return nil
	})
}

// Resume lets a paused rollout go on.
func (s *Service) Resume(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Operator, "resume", func(tx state.Tx, record *state.Record) error {
		if record.Phase != rollout.Paused || record.Ending != "" {
			return state.CannotBe(record, "resumed")
		}
		return s.core().release(ctx, tx, record)
	})
}

// Approve consents to a rollout that others started and wrote. If revision is not
// empty, it must be the one that the rollout ships.
func (s *Service) Approve(ctx context.Context, set document.Key, version int, revision string) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Approver, "approve", func(tx state.Tx, record *state.Record) error {
		if !record.Phase.Active() || record.Ending != "" {
			return state.CannotBe(record, "approved")
		}
		if err := permit.MayApprove(ctx, &record.Rollout, revision); err != nil {
			return err
		}
		record.Approval = &rollout.Approval{By: access.ActorOf(ctx).Name, At: s.config.Now()}
		if record.Phase == rollout.Paused {
			return nil
		}
		return s.core().release(ctx, tx, record)
	})
}

// Retry has the unfinished machines of a rollout run again.
func (c *Core) Retry(ctx context.Context, tx state.Tx, set document.Key, intent decisions.Intent) (*rollout.Rollout, error) {
	return c.amend(ctx, tx, set, intent.Version, "retry", func(tx state.Tx, record *state.Record) error {
		resolved, err := c.decisions.Resolve(ctx, tx, set, decisions.Order{Intent: intent})
		if err != nil {
			return err
		}
		if err := resolved.CheckReviewed(intent.Decision); err != nil {
			return err
		}
		if err := tx.PutRolloutMachines(ctx, &record.Rollout, resolved.Record.Machines); err != nil {
			return err
		}
		if !record.Begun() {
			record.SetMachines(resolved.Record.Machines)
			if err := c.bind(ctx, tx, record); err != nil {
				return err
			}
		}
		record.Attempts = record.AttemptsSoFar()
		record.FinishedAt, record.DeletesDisks = time.Time{}, resolved.Record.DeletesDisks
		return c.release(ctx, tx, record)
	})
}
