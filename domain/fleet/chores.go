package fleet

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// chore is background work. Several servers may do it at once, so it must be safe to repeat.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

func (s *Service) chores() []chore {
	return []chore{
		{"prune old logs and history", pruneEvery, s.Prune},
		{"wake rollouts", time.Second, s.wakeRollouts},
		{"release memory", rememberFor / 4, s.memory.release},
		{"judge pools afresh", 24 * time.Hour, s.rejudgePools},
		{"run schedules", time.Second, s.runSchedules},
	}
}

// tour is a chore that is done for each of many sources, of which none may hold up another.
type tour struct {
	name  string
	every time.Duration
	due   func(context.Context) ([]visit, error)
}

func (s *Service) tours() []tour {
	return []tour{
		{"judge triggers", time.Second / 2, s.dueJudgements},
		{"announce new members", time.Second, s.dueAnnouncements},
		{"watch clouds", cmp.Or(s.config.SurveyEvery, defaultSurveyEvery), s.dueClouds},
		{"follow registries", time.Second / 2, s.dueLookups},
		{"deliver notifications", time.Second / 2, s.dueWebhooks},
		{"fetch playbooks", fetchEvery, s.dueRepositories},
	}
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	ctx = asSystem(ctx)
	log := func(name string, err error, details ...any) {
		if err != nil && ctx.Err() == nil {
			s.config.Logger.With(details...).ErrorContext(ctx, "cannot "+name, "error", err)
		}
	}
	var running sync.WaitGroup
	for _, chore := range s.chores() {
		running.Go(func() {
			repeat(ctx, chore.every, func() { log(chore.name, chore.do(ctx)) })
		})
	}
	for _, tour := range s.tours() {
		running.Go(func() {
			visitor := newVisitor(func(source string, err error) { log(tour.name, err, "source", source) })
			repeat(ctx, tour.every, func() { log(tour.name, visitor.round(ctx, tour.due)) })
			visitor.running.Wait()
		})
	}
	running.Wait()
}

// repeat calls do at once, and then at intervals until ctx ends.
func repeat(ctx context.Context, every time.Duration, do func()) {
	for ticks := time.Tick(every); ctx.Err() == nil; {
		do()
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}
