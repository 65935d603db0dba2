package state

import (
	"context"
	"encoding/json"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// Appointment is the next run of one of a node set's schedules.
type Appointment struct {
	Set      document.Key      `json:"-"`
	Schedule document.Schedule `json:"schedule"`
	Next     time.Time         `json:"next"`
	// Author last saved the schedule or was handed it, and so is the author of its jobs.
	Author string `json:"author"`
	// Orphaned says that the author has been removed. Another user of that name does not inherit it.
	Orphaned bool `json:"-"`
	// Stopped says why it starts no job until someone takes it over. It is not stored.
	Stopped string `json:"stopped,omitempty"`
	// LastRun is the version of its latest job. FailedRun is that of the latest to end, if that failed.
	LastRun   int `json:"lastRun,omitempty"`
	FailedRun int `json:"failedRun,omitempty"`
	// Skipped says why its job could not start the last time. The node set's TriggerState stores it.
	Skipped string `json:"skipped,omitempty"`
}

// ID tells an appointment from the others of its node set.
func (a Appointment) ID() string {
	encoded, _ := json.Marshal(a.Schedule) // which the store has encoded already
	return string(encoded)
}

// ScheduleTx stores appointments.
type ScheduleTx interface {
	// SetAppointments replaces those of a node set, but keeps any whose schedule is unchanged.
	SetAppointments(ctx context.Context, set document.Key, appointments []Appointment) error
	// Appointments and DueAppointments return the earliest first.
	Appointments(ctx context.Context, set document.Key) ([]Appointment, error)
	DueAppointments(ctx context.Context, now time.Time) ([]Appointment, error)
	// AllAppointments returns those of every node set, by environment and name.
	AllAppointments(ctx context.Context) ([]Appointment, error)
	// UpdateAppointment saves the author and the runs.
	UpdateAppointment(ctx context.Context, appointment Appointment) error
	// MoveAppointment reports false if another server has moved it already, or it has changed or is gone.
	MoveAppointment(ctx context.Context, appointment Appointment, to time.Time) (bool, error)
}

// AppointmentOf returns the one whose latest job a rollout is, or nil.
func AppointmentOf(ctx context.Context, tx ScheduleTx, r *rollout.Rollout) (*Appointment, error) {
	if !r.CausedBy(rollout.CauseSchedule) {
		return nil, nil
	}
	appointments, err := tx.Appointments(ctx, r.Key())
	for _, appointment := range appointments {
		if appointment.LastRun == r.Version {
			return &appointment, nil
		}
	}
	return nil, err
}
