package rollouts

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// latestStart keeps a job for Sunday night, which a busy node set or a stopped
// server has held up, from running on Monday morning.
const latestStart = time.Hour

// Schedules returns when each of a node set's schedules runs next, the earliest first.
func (s *Service) Schedules(ctx context.Context, set document.Key) ([]state.Appointment, error) {
	return permit.View(ctx, s.config.Store, "read schedules", set, func(tx state.Tx) ([]state.Appointment, error) {
		return schedulesOf(ctx, tx, set)
	})
}

func schedulesOf(ctx context.Context, tx state.Tx, set document.Key) ([]state.Appointment, error) {
	if _, err := tx.NodeSet(ctx, set); err != nil {
		return nil, err
	}
	appointments, err := tx.Appointments(ctx, set)
	if err != nil {
		return nil, err
	}
	return appointments, markTroubles(ctx, tx, appointments)
}

// SaveSchedules gives the node sets that a draft changes their next appointments.
func (c *Core) SaveSchedules(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, version := range d.Versions {
		if version.Key.Kind != document.KindNodeSet {
			continue
		}
		var appointments []state.Appointment
		if doc := d.Documents[version.Key]; doc != nil {
			for _, schedule := range doc.Spec.(*document.NodeSet).Schedules {
				appointments = append(appointments, state.Appointment{
					Set: version.Key, Schedule: schedule, Next: schedule.Next(c.config.Now()), Author: access.ActorOf(ctx).Name,
				})
			}
		}
		if err := tx.SetAppointments(ctx, version.Key, appointments); err != nil {
			return err
		}
	}
	return nil
}

// RunSchedules starts the jobs that are due. One whose node set is busy stays due.
func (c *Core) RunSchedules(ctx context.Context) error {
	now := c.config.Now()
	due, err := permit.View(ctx, c.config.Store, "run schedules", permit.Anywhere, func(tx state.Tx) ([]state.Appointment, error) {
		return tx.DueAppointments(ctx, now)
	})
	for _, appointment := range due {
		if failure := c.config.Store.Update(ctx, func(tx state.Tx) error { return c.keep(ctx, tx, appointment, now) }); !fault.Is(failure, fault.Conflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (c *Core) keep(ctx context.Context, tx state.Tx, appointment state.Appointment, now time.Time) error {
	schedule := appointment.Schedule
	if moved, err := tx.MoveAppointment(ctx, appointment, schedule.Next(now)); !moved {
		return err
	}
	job := rollout.Job{Playbook: schedule.Playbook, Tags: schedule.Tags, ExtraVars: schedule.ExtraVars, Check: schedule.Check, Probe: schedule.Probe}
	job.Template, job.Parameters = schedule.Template, schedule.Parameters
	skip := func(reason string) error {
		return access.Record(ctx, tx, "skip job", appointment.Set.String(), decisions.DescribeJob(job)+": "+reason)
	}
	miss := func(reason string) error {
		if err := noteSkip(ctx, tx, appointment, reason); err != nil {
			return err
		}
		return skip(reason)
	}
	if now.Sub(appointment.Next) > latestStart {
		return miss("It could not start within an hour of its time.")
	}
	switch stopped, err := whyStopped(ctx, tx, appointment); {
	case err != nil:
		return err
	case stopped != "":
		return skip(stopped)
	}
	via := "schedule " + string(schedule.Cron)
	author := access.WithActor(ctx, access.Actor{Name: appointment.Author, Via: via, Role: access.Admin}) // whose rights to Secrets were checked at saving
	intent := decisions.Intent{Kind: rollout.KindJob, Job: &job, Limit: schedule.Limit}
	var started *rollout.Rollout
	err := intent.Check()
	if err == nil {
		causes := []rollout.Cause{{Type: rollout.CauseSchedule, From: string(schedule.Cron)}}
		started, err = c.Start(author, tx, appointment.Set, decisions.Order{Intent: intent, Causes: causes})
	}
	if fault.Is(err, fault.Invalid) { // a paused node set, above all
		return miss(err.Error())
	} else if err != nil {
		return err
	}
	if err := noteSkip(ctx, tx, appointment, ""); err != nil {
		return err
	}
	appointment.LastRun = started.Version
	return tx.UpdateAppointment(ctx, appointment)
}

// noteSkip keeps why a job did not start, or with no reason that it did. That a paused node set runs none is no news.
func noteSkip(ctx context.Context, tx state.Tx, appointment state.Appointment, reason string) error {
	triggers, err := tx.TriggerState(ctx, appointment.Set)
	if err != nil || triggers.Paused || triggers.Skipped[appointment.ID()] == reason {
		return err
	}
	appointments, err := schedulesOf(ctx, tx, appointment.Set)
	if err != nil {
		return err
	}
	triggers.Skipped = map[string]string{} // anew, so that schedules which are gone drop out
	for _, other := range appointments {
		if other.ID() == appointment.ID() {
			other.Skipped = reason
		}
		if other.Skipped != "" {
			triggers.Skipped[other.ID()] = other.Skipped
		}
	}
	return tx.PutTriggerState(ctx, appointment.Set, triggers)
}
