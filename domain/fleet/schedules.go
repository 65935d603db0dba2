package fleet

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/rollout"
)

// latestStart keeps a job for Sunday night, which a busy node set or a stopped
// server has held up, from running on Monday morning.
const latestStart = time.Hour

// Appointment is the next run of one of a node set's schedules.
type Appointment struct {
	Set      document.Key      `json:"-"`
	Schedule document.Schedule `json:"schedule"`
	Next     time.Time         `json:"next"`
	// Author last saved the schedule, and so is the author of its jobs.
	Author string `json:"author"`
}

// ScheduleTx stores appointments.
type ScheduleTx interface {
	// SetAppointments replaces those of a node set, but keeps any whose schedule is unchanged.
	SetAppointments(ctx context.Context, set document.Key, appointments []Appointment) error
	// Appointments and DueAppointments return the earliest first.
	Appointments(ctx context.Context, set document.Key) ([]Appointment, error)
	DueAppointments(ctx context.Context, now time.Time) ([]Appointment, error)
	// MoveAppointment reports false if another server has moved it already, or it is gone.
	MoveAppointment(ctx context.Context, appointment Appointment, to time.Time) (bool, error)
}

// Schedules returns when each of a node set's schedules runs next, the earliest first.
func (s *Service) Schedules(ctx context.Context, set document.Key) ([]Appointment, error) {
	return view(ctx, s, set, func(tx Tx) ([]Appointment, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		return tx.Appointments(ctx, set)
	})
}

func (s *Service) saveSchedules(ctx context.Context, tx Tx, d *draft) error {
	for _, version := range d.versions {
		if version.Key.Kind != document.KindNodeSet {
			continue
		}
		var appointments []Appointment
		if doc := d.input.Documents[version.Key]; doc != nil {
			for _, schedule := range doc.Spec.(*document.NodeSet).Schedules {
				appointments = append(appointments, Appointment{version.Key, schedule, schedule.Next(s.config.Now()), access.ActorOf(ctx).Name})
			}
		}
		if err := tx.SetAppointments(ctx, version.Key, appointments); err != nil {
			return err
		}
	}
	return nil
}

// runSchedules starts the jobs that are due. One whose node set is busy stays due.
func (s *Service) runSchedules(ctx context.Context) error {
	now := s.config.Now()
	due, err := view(ctx, s, anywhere, func(tx Tx) ([]Appointment, error) { return tx.DueAppointments(ctx, now) })
	for _, appointment := range due {
		if failure := s.config.Store.Update(ctx, func(tx Tx) error { return s.keep(ctx, tx, appointment, now) }); !fault.Is(failure, fault.Conflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) keep(ctx context.Context, tx Tx, appointment Appointment, now time.Time) error {
	schedule := appointment.Schedule
	if moved, err := tx.MoveAppointment(ctx, appointment, schedule.Next(now)); !moved {
		return err
	}
	job := rollout.Job{Playbook: schedule.Playbook, Tags: schedule.Tags, ExtraVars: schedule.ExtraVars, Check: schedule.Check, Probe: schedule.Probe}
	skip := func(reason string) error {
		return access.Record(ctx, tx, "skip job", appointment.Set.String(), describeJob(job)+": "+reason)
	}
	if now.Sub(appointment.Next) > latestStart {
		return skip("It could not start within an hour of its time.")
	}
	author := access.WithActor(ctx, access.Actor{Name: appointment.Author, Role: access.Admin}) // whose rights were checked at saving
	err := checkJob(job)
	if err == nil {
		causes := []rollout.Cause{{Type: rollout.CauseSchedule, From: string(schedule.Cron)}}
		_, err = s.start(author, tx, appointment.Set, order{Intent: Intent{Kind: rollout.KindJob, Job: &job}, causes: causes})
	}
	if fault.Is(err, fault.Invalid) { // a paused node set, above all
		return skip(err.Error())
	}
	return err
}
