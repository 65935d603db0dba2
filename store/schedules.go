package store

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

const selectAppointments = `SELECT environment, node_set, schedule, next_at, author, orphaned, last_run, failed_run FROM appointments`

func appointmentColumns(a *state.Appointment) []any {
	a.Set.Kind = document.KindNodeSet
	return []any{&a.Set.Environment, &a.Set.Name, asJSON{&a.Schedule}, millis{&a.Next}, &a.Author, &a.Orphaned, &a.LastRun, &a.FailedRun}
}

func (t *tx) SetAppointments(ctx context.Context, set document.Key, appointments []state.Appointment) error {
	kept := []any{""}
	for _, appointment := range appointments {
		kept = append(kept, asJSON{appointment.Schedule})
	}
	args := params{set.Environment, set.Name}
	query := `DELETE FROM appointments` + ofSet + ` AND schedule NOT IN ` + listOf(&args, kept)
	if err := t.exec(ctx, query, args...); err != nil {
		return err
	}
	return each(ctx, t, `
		INSERT INTO appointments (environment, node_set, schedule, next_at, author, orphaned, last_run, failed_run) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT DO NOTHING`, appointments,
		func(a state.Appointment) []any { return appointmentColumns(&a) })
}

func (t *tx) Appointments(ctx context.Context, set document.Key) ([]state.Appointment, error) {
	return all(ctx, t, appointmentColumns, selectAppointments+ofSet+` ORDER BY next_at`, set.Environment, set.Name)
}

func (t *tx) DueAppointments(ctx context.Context, now time.Time) ([]state.Appointment, error) {
	return all(ctx, t, appointmentColumns, selectAppointments+` WHERE next_at BETWEEN 1 AND $1 ORDER BY next_at`, millis{&now})
}

func (t *tx) AllAppointments(ctx context.Context) ([]state.Appointment, error) {
	return all(ctx, t, appointmentColumns, selectAppointments+` ORDER BY environment, node_set, schedule`)
}

func (t *tx) UpdateAppointment(ctx context.Context, a state.Appointment) error {
	return t.exec(ctx, `UPDATE appointments SET author = $4, orphaned = $5, last_run = $6, failed_run = $7`+ofSet+` AND schedule = $3`,
		a.Set.Environment, a.Set.Name, asJSON{a.Schedule}, a.Author, a.Orphaned, a.LastRun, a.FailedRun)
}

func (t *tx) MoveAppointment(ctx context.Context, a state.Appointment, to time.Time) (bool, error) {
	moved, err := number(ctx, t, `UPDATE appointments SET next_at = $5`+ofSet+` AND schedule = $3 AND next_at = $4 AND author = $6 AND orphaned = $7 AND failed_run = $8 RETURNING 1`,
		a.Set.Environment, a.Set.Name, asJSON{a.Schedule}, millis{&a.Next}, millis{&to}, a.Author, a.Orphaned, a.FailedRun)
	return moved == 1, err
}
