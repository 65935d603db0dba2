package state

import (
	"context"
	"time"

	"rollcall/domain/document"
)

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
