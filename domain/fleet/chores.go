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
		{"announce new members", time.Second, s.announceMembers},
		{"watch clouds", cmp.Or(s.config.SurveyEvery, defaultSurveyEvery), s.watchClouds},
		{"run schedules", time.Second, s.runSchedules},
		{"judge triggers", time.Second / 2, s.judgeDueTriggers},
		{"follow registries", time.Second / 2, s.followRegistries},
		{"deliver notifications", time.Second / 2, s.deliverNotifications},
		{"fetch playbooks", fetchEvery, s.fetchPlaybooks},
	}
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	ctx = asSystem(ctx)
	var running sync.WaitGroup
	for _, chore := range s.chores() {
		running.Go(func() {
			repeat(ctx, chore.every, func() {
				if err := chore.do(ctx); err != nil && ctx.Err() == nil {
					s.config.Logger.ErrorContext(ctx, "cannot "+chore.name, "error", err)
				}
			})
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
