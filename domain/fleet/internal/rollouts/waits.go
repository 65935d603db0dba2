package rollouts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	// wakeAgainAfter keeps a busy queue from filling up with jobs for one rollout.
	wakeAgainAfter = 10 * time.Second
	// workerComesWithin is how long a free worker may take to come, before a rollout says that it waits for one.
	workerComesWithin = 3 * time.Second
)

// WakeRollouts queues the rollouts whose worker has died, or whose wait is over or has changed.
func (c *Core) WakeRollouts(ctx context.Context) error {
	due, err := permit.View(ctx, c.config.Store, "wake rollouts", permit.Anywhere, func(tx state.Tx) (due []*state.Record, err error) {
		active, err := tx.ActiveRollouts(ctx)
		for _, record := range active {
			_, isDue, err := c.nextWait(ctx, tx, record)
			if err != nil {
				return nil, err
			}
			if isDue {
				due = append(due, record)
			}
		}
		return due, err
	})
	for _, stale := range due {
		err = errors.Join(err, c.config.Store.Update(ctx, func(tx state.Tx) error {
			record, err := tx.Rollout(ctx, stale.Key(), stale.Version)
			if err != nil {
				return err
			}
			wait, isDue, err := c.nextWait(ctx, tx, record)
			if !isDue {
				return err
			}
			return c.Change(ctx, tx, record, func() error {
				if wait != nil {
					record.SetWait(wait)
				}
				return c.wake(ctx, tx, record)
			})
		}))
	}
	return err
}

// nextWait reports whether a rollout that no worker has needs one, or waits for something else than it says.
func (c *Core) nextWait(ctx context.Context, tx state.Tx, record *state.Record) (wait *rollout.Wait, due bool, err error) {
	since := time.Since(record.WokenAt)
	if !record.Phase.Active() || record.Claim.Held() || since < workerComesWithin {
		return nil, false, nil
	}
	if record.Ending != "" || record.Phase == rollout.Paused {
		return nil, record.Ending != "" && since >= wakeAgainAfter, nil
	}
	around, err := c.Surroundings(ctx, tx, record)
	if err != nil {
		return nil, false, err
	}
	wait = rollout.Gate(&record.Rollout, around)
	switch {
	case wait != nil:
		return wait, !wait.Same(record.Wait), nil
	case record.WokenAt.IsZero():
		return nil, true, nil
	default:
		site, err := c.siteOf(ctx, tx, record)
		wait = noWorker(site)
		return wait, err == nil && (!wait.Same(record.Wait) || since >= wakeAgainAfter), err
	}
}

// Surroundings reads what a rollout's guards depend on.
func (c *Core) Surroundings(ctx context.Context, tx state.Tx, record *state.Record) (around rollout.Surroundings, err error) {
	around.Now = c.config.Now()
	if around.Freeze, err = c.freezeOf(ctx, tx, record.Environment); err != nil {
		return around, err
	}
	own, err := tx.TriggerState(ctx, record.Key())
	if err != nil {
		return around, err
	}
	around.Paused = own.Paused
	if around.Turn, err = turnBefore(ctx, tx, record.Rollout); err != nil {
		return around, err
	}
	for _, name := range record.Policy.After {
		set := document.KindNodeSet.Key(record.Environment, name)
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil {
			return around, err
		}
		if triggers.Due && triggers.Suspended == nil {
			around.Due = append(around.Due, name)
		}
		ahead, err := tx.LastRollout(ctx, set, paging.Newest)
		for ahead != nil && isBeside(&ahead.Rollout) {
			ahead, err = tx.LastRollout(ctx, set, ahead.Version)
		}
		if err != nil {
			return around, err
		}
		if ahead != nil {
			around.Ahead = append(around.Ahead, &ahead.Rollout)
		}
	}
	return around, nil
}

// isBeside reports whether a rollout says nothing of how the set's last change went: it has shipped none, or only to a few machines.
func isBeside(r *rollout.Rollout) bool {
	if kind := r.Kind(); kind == rollout.KindRollout || kind == rollout.KindRollback {
		return r.Phase == rollout.Succeeded && !r.Good()
	}
	return r.Phase == rollout.Succeeded || r.Phase == rollout.Cancelled
}

// turnBefore returns what goes before a rollout in its node set, or nil. The rollout need not be stored yet.
func turnBefore(ctx context.Context, tx state.Tx, r rollout.Rollout) (*rollout.Rollout, error) {
	if r.IsRehearsal() {
		return beforeRehearsal(ctx, tx, &r)
	}
	r.Version = cmp.Or(r.Version, paging.Newest)
	first, err := tx.ActiveRollout(ctx, r.Key())
	if err != nil {
		return nil, err
	}
	if first == nil || first.Version == r.Version || rollout.CompareTurns(&r, &first.Rollout) < 0 {
		return rehearsalBefore(ctx, tx, &r)
	}
	return &first.Rollout, nil
}
