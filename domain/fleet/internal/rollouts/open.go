package rollouts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
	"rollcall/domain/rollout"
)

// failureIsNews is how long a job that someone started stays open after failing.
const failureIsNews = 24 * time.Hour

// OpenRollouts returns what the actor may read of all that is under way or queued, in every environment. For one environment,
// it adds each job that someone started, that has failed lately, and that nothing has followed. They have counts in place of machines.
func (s *Service) OpenRollouts(ctx context.Context, environment string) ([]*rollout.Rollout, error) {
	return permit.View(ctx, s.config.Store, "list open rollouts", permit.Anywhere, func(tx state.Tx) (open []*rollout.Rollout, _ error) {
		active, err := tx.ActiveRollouts(ctx)
		if err != nil {
			return nil, err
		}
		failed, err := tx.FailedJobs(ctx, environment)
		if err != nil {
			return nil, err
		}
		failed = slices.DeleteFunc(failed, func(job *state.Record) bool {
			return job.Former || job.CausedBy(rollout.CauseSchedule) || s.config.Now().Sub(job.FinishedAt) > failureIsNews
		})
		for _, record := range slices.Concat(active, failed) {
			if record.IsRehearsal() || permit.Hidden(ctx, record.Key()) {
				continue
			}
			if err := tx.CountMachines(ctx, &record.Rollout); err != nil {
				return nil, err
			}
			open = append(open, &record.Rollout)
		}
		slices.SortFunc(open, func(a, b *rollout.Rollout) int {
			return cmp.Or(natural.Compare(a.NodeSet, b.NodeSet), cmp.Compare(a.Version, b.Version))
		})
		return open, nil
	})
}
