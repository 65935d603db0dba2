package fleet

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
)

// Duties is what runs in a user's name, and so stops when they are disabled or removed.
type Duties struct {
	Schedules    []Duty             `json:"schedules" nullable:"false"`
	Repositories []RepositoryStatus `json:"repositories" nullable:"false"`
}

// Duty is a schedule with its node set.
type Duty struct {
	Environment string `json:"environment"`
	NodeSet     string `json:"nodeSet"`
	Appointment
}

// Count returns how many there are.
func (d Duties) Count() int { return len(d.Schedules) + len(d.Repositories) }

// Suit reports whether someone has the rights to take them all.
func (d Duties) Suit(heir access.Actor) bool {
	return !slices.ContainsFunc(d.Schedules, func(duty Duty) bool { return !heir.Can(access.Operator, duty.Set) }) &&
		!slices.ContainsFunc(d.environments(), func(name string) bool { return !heir.Can(access.Operator, permit.InEnvironment(name)) })
}

// environments returns those of the repositories.
func (d Duties) environments() (names []string) {
	for _, repository := range d.Repositories {
		names = append(names, repository.Environments...)
	}
	return names
}

// Duties returns those of a user that the actor may read.
func (s *Service) Duties(ctx context.Context, user string) (Duties, error) {
	owned, err := s.RepositoryStatuses(ctx, user)
	if err != nil {
		return Duties{}, err
	}
	duties := Duties{Schedules: []Duty{}, Repositories: append([]RepositoryStatus{}, owned...)}
	appointments, err := s.AllSchedules(ctx)
	for _, appointment := range appointments {
		if appointment.Author == user && !appointment.Orphaned {
			duties.Schedules = append(duties.Schedules, Duty{appointment.Set.Environment, appointment.Set.Name, appointment})
		}
	}
	return duties, err
}

// HandOver gives a user's duties to another, unless that one lacks the rights for any. It is for admins.
func (s *Service) HandOver(ctx context.Context, from, to string) error {
	heir, err := s.Heir(ctx, to)
	if err != nil {
		return err
	}
	duties, err := s.Duties(ctx, from)
	if err != nil {
		return err
	}
	if !duties.Suit(heir) {
		return fault.New(fault.Invalid, "%s is disabled, or is no operator of all that runs as %s; give them that role, or choose another user.", to, from)
	}
	for _, repository := range duties.Repositories {
		if err := s.HandOverRepository(ctx, repository.Name, to); err != nil {
			return err
		}
	}
	return s.HandOverSchedules(ctx, from, to)
}
