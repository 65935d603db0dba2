package watch

import (
	"cmp"
	"context"
	"runtime/debug"
	"sync"
	"time"

	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/memo"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// chore is background work. Several servers may do it at once, so it must be safe to repeat.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

// periodic is what one server does for all, as a periodic job of the queue.
func (s *Service) periodic() []chore {
	return []chore{{"prune old logs and history", pruneEvery, s.pruneStored}}
}

// chores is what each server does: what concerns its own memory and disk, what must happen as soon as it starts, and
// polls. As a job, a poll would write rows on an idle server, and stop until the queue had replaced a leader that died.
func (s *Service) chores() []chore {
	return []chore{
		{"prune Git mirrors", pruneEvery, s.sources.PruneMirrors},
		{"wake rollouts", time.Second, s.rollouts.WakeRollouts},
		{"release memory", memo.RememberFor / 4, s.releaseMemory},
		{"judge pools afresh", 24 * time.Hour, s.pools.RejudgePools},
		{"run schedules", time.Second, s.rollouts.RunSchedules},
	}
}

// tour is a chore that is done for each of many sources, of which none may hold up another.
type tour struct {
	name  string
	every time.Duration
	due   pace.Due
}

func (s *Service) tours() []tour {
	return []tour{
		{"judge triggers", time.Second / 2, s.edits.DueJudgements},
		{"promote", time.Second, s.duePromotions()},
		{"announce new members", time.Second, s.dueAnnouncements},
		{"watch clouds", cmp.Or(s.config.SurveyEvery, clouds.DefaultSurveyEvery), s.dueClouds},
		{"follow registries", time.Second / 2, s.refreshing(s.dueTags)},
		{"read inventories and Vault", time.Second, s.refreshing(s.dueFeeds)},
		{"deliver notifications", time.Second / 2, s.webhooks.DueWebhooks},
		{"sync repositories", time.Second, s.refreshing(s.dueBranches)},
		{"fetch playbooks", time.Minute, s.refreshing(s.dueRepositories)},
	}
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	ctx = permit.AsSystem(ctx)
	log := func(name string, err error, details ...any) {
		if err != nil && ctx.Err() == nil {
			s.config.Logger.With(details...).ErrorContext(ctx, "cannot "+name, "error", err)
		}
	}
	var running sync.WaitGroup
	chores := s.chores()
	for _, chore := range s.periodic() {
		if scheduler, has := s.config.Store.(state.Scheduler); has {
			scheduler.Every(chore.every, chore.name, func(ctx context.Context) error { return chore.do(permit.AsSystem(ctx)) })
		} else {
			chores = append(chores, chore)
		}
	}
	for _, chore := range chores {
		running.Go(func() {
			pace.Repeat(ctx, chore.every, func() { log(chore.name, chore.do(ctx)) })
		})
	}
	for _, tour := range s.tours() {
		running.Go(func() {
			pace.Tour(ctx, tour.every, tour.due, func(source string, err error) { log(tour.name, err, "source", source) })
		})
	}
	running.Wait()
}

// releaseMemory gives the system back what has not been used for a while.
func (s *Service) releaseMemory(context.Context) error {
	if s.library.Expire()+s.sources.Expire()+s.revisions.Expire() > 0 {
		debug.FreeOSMemory()
	}
	return nil
}
