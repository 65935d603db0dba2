package rollouts

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// whyStopped is empty while a schedule's author could start its job by hand.
func whyStopped(ctx context.Context, tx state.Tx, appointment state.Appointment) (string, error) {
	var change string
	switch author, err := tx.User(ctx, appointment.Author); {
	case appointment.Orphaned:
		change = "has been removed"
	case fault.Is(err, fault.NotFound): // the configured token, or Rollcall itself
		return "", nil
	case err != nil:
		return "", err
	case author.Disabled:
		change = "is disabled"
	case !author.Actor().Can(access.Operator, appointment.Set):
		change = "is no operator of " + appointment.Set.Name + " any more"
	default:
		return "", nil
	}
	return fmt.Sprintf("It runs as %s, who %s.", appointment.Author, change), nil
}

// markTroubles says of each appointment what keeps it from starting jobs.
func markTroubles(ctx context.Context, tx state.Tx, appointments []state.Appointment) error {
	for i, appointment := range appointments {
		triggers, err := tx.TriggerState(ctx, appointment.Set)
		if err != nil {
			return err
		}
		appointments[i].Skipped = triggers.Skipped[appointment.ID()]
		if appointments[i].Stopped, err = whyStopped(ctx, tx, appointment); err != nil {
			return err
		}
	}
	return nil
}

// AllSchedules returns those that the actor may read, by environment and node set.
func (s *Service) AllSchedules(ctx context.Context) ([]state.Appointment, error) {
	return permit.View(ctx, s.config.Store, "list schedules", permit.Anywhere, func(tx state.Tx) ([]state.Appointment, error) {
		appointments, err := tx.AllAppointments(ctx)
		if err != nil {
			return nil, err
		}
		appointments = slices.DeleteFunc(appointments, func(a state.Appointment) bool { return permit.Hidden(ctx, a.Set) })
		return appointments, markTroubles(ctx, tx, appointments)
	})
}

// Heir returns a user with their rights, to see what they could be handed. It is for admins.
func (s *Service) Heir(ctx context.Context, name string) (_ access.Actor, err error) {
	defer permit.Doing(&err, "read a user", permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (access.Actor, error) {
		user, err := tx.User(ctx, name)
		return user.Actor(), err
	})
}

// HandOverSchedules has all of a user's run as another, who must be an operator of their node sets. It is for admins.
func (s *Service) HandOverSchedules(ctx context.Context, from, to string) (err error) {
	defer permit.Doing(&err, "hand over schedules", permit.Anywhere)
	if err := access.Require(ctx, access.Admin); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		heir, err := tx.User(ctx, to)
		if err != nil {
			return err
		}
		appointments, err := tx.AllAppointments(ctx)
		for _, appointment := range appointments {
			if appointment.Author != from {
				continue
			}
			if !heir.Actor().Can(access.Operator, appointment.Set) {
				return fault.New(fault.Invalid, "A schedule of %s can run only as an operator of it who is not disabled; give %s that role, or choose another user.", appointment.Set, to)
			}
			if err := handOver(ctx, tx, appointment, to); err != nil {
				return err
			}
		}
		return err
	})
}

// TakeOverSchedules has those of a node set that have stopped run as the actor.
func (s *Service) TakeOverSchedules(ctx context.Context, set document.Key) error {
	return permit.Update(ctx, s.config.Store, "take over schedules", set, func(tx state.Tx) error {
		appointments, err := schedulesOf(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, appointment := range slices.DeleteFunc(appointments, func(a state.Appointment) bool { return a.Stopped == "" }) {
			if err := handOver(ctx, tx, appointment, access.ActorOf(ctx).Name); err != nil {
				return err
			}
		}
		return nil
	})
}

func handOver(ctx context.Context, tx state.Tx, appointment state.Appointment, to string) error {
	detail := fmt.Sprintf("%s, from %s to %s", appointment.Schedule.Cron, appointment.Author, to)
	appointment.Author, appointment.Orphaned = to, false
	if err := tx.UpdateAppointment(ctx, appointment); err != nil {
		return err
	}
	return access.Record(ctx, tx, "hand over schedule", appointment.Set.String(), detail)
}

// noteScheduledRun tells a schedule how its latest job has ended.
func noteScheduledRun(ctx context.Context, tx state.Tx, ended *rollout.Rollout) error {
	appointment, err := state.AppointmentOf(ctx, tx, ended)
	if appointment == nil || ended.Phase == rollout.Cancelled {
		return err
	}
	appointment.FailedRun = 0
	if ended.Phase == rollout.Failed {
		appointment.FailedRun = ended.Version
	}
	return tx.UpdateAppointment(ctx, *appointment)
}
