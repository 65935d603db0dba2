package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

const (
	// renewalsPerClaim lets a few renewals be late before a claim lapses.
	renewalsPerClaim = 8
	// writeTimePerMachine is generous, since a step whose write is given up is taken again, and may never fit.
	writeTimePerMachine = 20 * time.Millisecond
)

var (
	errClaimLost = errors.New("the claim on the rollout has lapsed")
	errEnding    = errors.New("the rollout is ending")
	// errEnded is no failure: a rollout can be superseded between its claim and its first step.
	errEnded = fmt.Errorf("%w, since it has ended", errClaimLost)
)

// unclaimed returns the first of a node set's rehearsals that has not been tried, or else the rollout whose turn it is, if no
// other has been. It returns nil while any of them is claimed: a node set has one worker at a time.
// What must run at another site is passed over.
func (c *Core) unclaimed(ctx context.Context, tx state.Tx, set document.Key, tried []int) (*state.Record, error) {
	now := time.Now() // before the reads, which then show any extension that came in time
	rehearsals, err := tx.ActiveRehearsals(ctx, set)
	if err != nil {
		return nil, err
	}
	turns, err := tx.Turns(ctx, set)
	candidates := slices.Concat(rehearsals, turns[:min(1, len(turns))])
	if err != nil || slices.ContainsFunc(candidates, func(r *state.Record) bool { return now.Before(r.Claim.Until) }) {
		return nil, err
	}
	for _, record := range candidates {
		if slices.ContainsFunc(tried, func(version int) bool { return version == record.Version || version > 0 && record.Version > 0 }) {
			continue
		}
		if here, err := c.rollouts.RunsHere(ctx, tx, record); err != nil {
			return nil, err
		} else if here {
			return record, nil
		}
	}
	return nil, nil
}

func (s *Service) claim(ctx context.Context, set document.Key, tried []int) (w *worker, err error) {
	err = s.config.Store.Update(ctx, func(tx state.Tx) error {
		record, err := s.core().unclaimed(ctx, tx, set, tried)
		if record == nil {
			return err
		}
		record.Claim, record.WokenAt = state.Claim{Epoch: record.Claim.Epoch + 1, Until: time.Now().Add(s.config.ClaimTime)}, time.Time{}
		w = &worker{Core: s.core(), set: set, version: record.Version, epoch: record.Claim.Epoch, record: record, writeTime: s.config.ClaimTime}
		if err := tx.CountMachines(ctx, &record.Rollout); err != nil {
			return err
		}
		for _, machines := range record.Counts {
			w.writeTime += time.Duration(machines) * writeTimePerMachine
		}
		w.claimedUntil.Store(record.Claim.Until.UnixMilli())
		w.player = s.play.NewPlayer(set, w)
		w.player.Rehearsing = record.IsRehearsal()
		return tx.PutRollout(ctx, record)
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write changes the rollout, and whatever else, only if the worker still has the claim.
// It goes through when ctx has ended, since what was done to machines must be recorded.
func (w *worker) Write(ctx context.Context, change func(context.Context, state.Tx, *state.Record) error) error {
	return w.writeWithin(ctx, w.writeTime, change)
}

// writeWithin also renews the claim, unless work has ended. It does so last: nobody
// can take over during a write, so one that outlasts the claim does not lose it.
func (w *worker) writeWithin(work context.Context, limit time.Duration, change func(context.Context, state.Tx, *state.Record) error) error {
	return w.log.flushWith(func(lines []rollout.Line) error {
		ctx, cancel := w.whileClaimed(work, limit)
		defer cancel()
		until := w.claimEnd()
		err := w.config.Store.Update(ctx, func(tx state.Tx) error {
			record, err := tx.Rollout(ctx, w.set, w.version)
			if err != nil {
				return err
			}
			if !record.Phase.Active() {
				return errEnded
			}
			if record.Claim.Epoch != w.epoch || record.Claim.Until.IsZero() {
				return errClaimLost
			}
			if err := tx.AddLines(ctx, &record.Rollout, lines); err != nil {
				return err
			}
			return w.rollouts.Change(ctx, tx, record, func() error {
				err := change(ctx, tx, record)
				if givenUp := record.Claim.Until.IsZero(); !givenUp && work.Err() == nil {
					until = time.Now().Add(w.config.ClaimTime)
					record.Claim.Until = until
				}
				return err
			})
		})
		if err == nil {
			w.claimedUntil.Store(until.UnixMilli())
		}
		return err
	})
}

// tend saves the log, renews the claim, and stops the work if the rollout must end or the claim is lost.
func (w *worker) tend(ctx context.Context) {
	var extending sync.WaitGroup
	defer extending.Wait()
	extending.Go(func() { w.extend(ctx) })
	pace.Repeat(ctx, rollouts.PollEvery, func() {
		var ending bool
		var err error
		if spent := w.config.ClaimTime - time.Until(w.claimEnd()); w.log.pending() || spent > w.config.ClaimTime/renewalsPerClaim {
			err = w.writeWithin(ctx, w.config.ClaimTime, func(_ context.Context, _ state.Tx, record *state.Record) error {
				ending = record.Ending != ""
				return nil
			})
		} else {
			err = w.config.Store.View(ctx, func(tx state.Tx) error {
				record, err := tx.Rollout(ctx, w.set, w.version)
				ending = err == nil && record.Ending != ""
				return err
			})
		}
		switch {
		case errors.Is(err, errClaimLost) || time.Now().After(w.Deadline()):
			w.stop(errClaimLost)
		case ending:
			w.stop(errEnding)
		}
	})
}

func (w *worker) claimEnd() time.Time { return time.UnixMilli(w.claimedUntil.Load()) }

// Deadline is when the work must stop, so that it is dead before another worker can take over.
func (w *worker) Deadline() time.Time {
	return w.claimEnd().Add(-w.config.ClaimTime / renewalsPerClaim)
}

// leave gives up the claim once ctx has ended, and ends a rollout that was told to.
// After an error the claim is left to lapse, which spaces out the attempts.
func (w *worker) leave(ctx context.Context, failure error) error {
	err := w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		switch {
		case record.Ending != "":
			return w.rollouts.End(ctx, tx, record, record.Ending, record.Reason)
		case failure == nil:
			record.Claim.Until = time.Time{}
		}
		return nil
	})
	if errors.Is(err, errClaimLost) {
		return nil
	}
	return err
}

// Log implements play.Claim.
func (w *worker) Log(line rollout.Line) { w.log.add(line) }

// Lapse implements play.Claim.
func (w *worker) Lapse() { w.stop(errClaimLost) }
