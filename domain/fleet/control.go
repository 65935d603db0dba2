package fleet

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/rollout"
)

// cancelWait is how long Cancel waits for Ansible to stop before it answers anyway.
const cancelWait = 5 * time.Second

// control changes a rollout for someone who has a role on its node set, and audits that.
func (s *Service) control(ctx context.Context, set document.Key, version int, role access.Role, verb string, change func(Tx, *Record) error) (*rollout.Rollout, error) {
	if err := access.RequireOn(ctx, role, set); err != nil {
		return nil, err
	}
	var record *Record
	err := s.config.Store.Update(ctx, func(tx Tx) (err error) {
		if record, err = tx.Rollout(ctx, set, version); err != nil {
			return err
		}
		if err := s.changeRollout(ctx, tx, record, func() error { return change(tx, record) }); err != nil {
			return err
		}
		if err := recordRollout(ctx, tx, verb, record); err != nil {
			return err
		}
		return tx.LoadMachines(ctx, &record.Rollout)
	})
	if err != nil {
		return nil, err
	}
	return &record.Rollout, nil
}

func refuse(record *Record, what string) error {
	phase := string(record.Phase)
	if record.Ending != "" {
		phase = "ending"
	}
	return fault.New(fault.Conflict, "Rollout %d of %s is %s, so it cannot be %s.", record.Version, record.Key(), phase, what)
}

// Cancel ends a rollout, and stops Ansible where it is. Machines that were running are left out of date.
func (s *Service) Cancel(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	cancelled, err := s.control(ctx, set, version, access.Operator, "cancel", func(tx Tx, record *Record) error {
		reason := "Cancelled by " + access.ActorOf(ctx).Name + "."
		switch {
		case record.Phase == rollout.Cancelled:
			return nil
		case !record.Phase.Active():
			return refuse(record, "cancelled")
		case record.Claim.held():
			// Until its worker has stopped Ansible, no other rollout may start.
			record.Ending, record.Reason = rollout.Cancelled, reason
			return nil
		default:
			return s.end(ctx, tx, record, rollout.Cancelled, reason)
		}
	})
	for deadline := time.Now().Add(cancelWait); err == nil && cancelled.Phase.Active() && time.Now().Before(deadline); {
		time.Sleep(pollEvery / 2)
		cancelled, err = s.Rollout(ctx, set, version)
	}
	return cancelled, err
}

// Pause lets the batch that is running finish, and starts no other until Resume.
func (s *Service) Pause(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Operator, "pause", func(_ Tx, record *Record) error {
		if !record.Phase.Active() || record.Phase == rollout.Paused || record.Ending != "" {
			return refuse(record, "paused")
		}
		record.Phase, record.Wait = rollout.Paused, nil
		record.Reason = fmt.Sprintf("Paused by %s, until someone resumes it.", access.ActorOf(ctx).Name)
		return nil
	})
}

// Resume lets a paused rollout go on.
func (s *Service) Resume(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Operator, "resume", func(tx Tx, record *Record) error {
		if record.Phase != rollout.Paused || record.Ending != "" {
			return refuse(record, "resumed")
		}
		return s.release(ctx, tx, record)
	})
}

// Approve consents to a rollout that others started and wrote. If revision is not
// empty, it must be the one that the rollout ships.
func (s *Service) Approve(ctx context.Context, set document.Key, version int, revision string) (*rollout.Rollout, error) {
	return s.control(ctx, set, version, access.Approver, "approve", func(tx Tx, record *Record) error {
		approver := access.ActorOf(ctx).Name
		switch {
		case !record.Phase.Active() || record.Ending != "":
			return refuse(record, "approved")
		case !record.AwaitsApproval():
			return fault.New(fault.Conflict, "Rollout %d of %s needs no further approval.", version, set)
		case approver == record.Author:
			return fault.New(fault.Forbidden, "You are the author of this rollout; ask someone else to approve it.")
		case !record.MayApprove(approver):
			return fault.New(fault.Forbidden, "You wrote part of this change; ask someone else to approve it.")
		case revision != "" && revision != record.Revision:
			return fault.New(fault.Conflict, "Rollout %d of %s ships another revision than the one that you saw; review it again.", version, set)
		}
		record.Approval = &rollout.Approval{By: approver, At: s.config.Now()}
		if record.Phase == rollout.Paused {
			return nil
		}
		return s.release(ctx, tx, record)
	})
}
