package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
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

// worker carries out one rollout for as long as it has the claim.
type worker struct {
	*Core
	set            document.Key
	version, epoch int
	// record is the rollout as of the last decision.
	record *state.Record
	player *play.Player
	// shipped is what the machines of the current step get.
	shipped *revision.Revision
	log     logBuffer
	// blocked is set while another node set's rollout has one of the next batch's machines.
	blocked bool
	// writeTime is how long a step's write may take. For many machines that is longer than a claim.
	writeTime time.Duration
	// claimedUntil is in Unix milliseconds.
	claimedUntil atomic.Int64
	// stop ends the context of the work.
	stop context.CancelCauseFunc
}

// Advance carries a node set's rollout on until it ends, has to wait, or ctx
// ends. It does nothing if another worker has the rollout, so it is safe to repeat.
func (s *Service) Advance(ctx context.Context, set document.Key) error {
	ctx = permit.AsSystem(ctx)
	w, err := s.claim(ctx, set)
	if w == nil {
		return err
	}
	working, stop := context.WithCancelCause(ctx)
	w.stop = stop
	// The claim must outlive the work, since Ansible takes a moment to stop.
	tending, stopTending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopTending() // or a panic would leave the claim renewed for ever
	tended := make(chan struct{})
	go func() {
		defer close(tended)
		w.tend(tending)
	}()
	err = w.work(working)
	stop(nil)
	stopTending()
	<-tended
	if ctx.Err() != nil || errors.Is(context.Cause(working), errEnding) || errors.Is(err, errEnded) {
		err = nil
	}
	return errors.Join(err, w.leave(working, err))
}

func (s *Service) claim(ctx context.Context, set document.Key) (w *worker, err error) {
	err = s.config.Store.Update(ctx, func(tx state.Tx) error {
		record, err := tx.ActiveRollout(ctx, set)
		if record == nil || record.Claim.Held() {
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
		ctx, cancel := context.WithTimeout(context.WithoutCancel(work), limit)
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

// work takes steps until there is none to take for now.
func (w *worker) work(ctx context.Context) error {
	for ctx.Err() == nil {
		step, proceed, err := w.decide(ctx, rollout.NextBatch)
		if err != nil || !proceed {
			return err
		}
		if err := w.load(ctx, step); err != nil {
			return err
		}
		switch {
		case w.shipped.Pool != nil:
			err = w.stepPool(ctx, step)
		case step.Verify:
			err = w.verify(ctx)
		default:
			err = w.runBatch(ctx, step.Batch)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// load reads the revision of a step's machines.
func (w *worker) load(ctx context.Context, step rollout.Step) error {
	batch := step.Batch
	if step.Verify {
		batch = onTrial(&w.record.Rollout)
	}
	frozen := w.record.Frozen
	if len(batch) > 0 {
		frozen = frozen.Of(batch[0].Revision)
	}
	loaded := frozen.Revision == w.player.Frozen.Revision
	w.player.Frozen = frozen
	if loaded {
		return nil
	}
	return w.config.Store.View(ctx, func(tx state.Tx) (err error) {
		w.shipped, err = w.revisions.Read(ctx, tx, frozen.Revision)
		return err
	})
}

// decide puts a plan through the guards, and records the result. Unless it says
// to proceed, the rollout has ended, waits or is paused, and the claim is given up.
func (w *worker) decide(ctx context.Context, plan func(*rollout.Rollout) rollout.Step) (step rollout.Step, proceed bool, err error) {
	err = w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		around, err := w.rollouts.Surroundings(ctx, tx, record)
		if err == nil {
			err = tx.LoadMachines(ctx, &record.Rollout)
		}
		if err != nil {
			return err
		}
		if record.Ending == "" && rollout.Gate(&record.Rollout, around) == nil {
			if err := w.reconsider(ctx, tx, record); err != nil {
				return err
			}
		}
		w.record, step = record, rollout.Guard(&record.Rollout, around, plan)
		if w.blocked && step.Batch != nil {
			step.Reason = "Waiting until another node set's rollout has finished with a machine that has moved here."
		}
		switch {
		case step.End != "":
			return w.rollouts.End(ctx, tx, record, step.End, step.Reason)
		case record.Phase == rollout.Paused:
			record.Claim.Until = time.Time{}
		case step.Wait != nil:
			rollouts.SetWait(&record.Rollout, step.Wait)
			record.Claim.Until, record.WokenAt = time.Time{}, time.Time{}
		default:
			rollouts.SetWait(&record.Rollout, nil)
			if record.Reason, proceed = step.Reason, true; record.StartedAt.IsZero() {
				record.StartedAt = around.Now
			}
		}
		return nil
	})
	return step, proceed, err
}

// fail has the rollout end as failed at the next decision, unless it is ending already.
func (w *worker) fail(ctx context.Context, reason string) error {
	return w.Write(ctx, func(_ context.Context, _ state.Tx, record *state.Record) error {
		failWith(record, reason)
		return nil
	})
}

func failWith(record *state.Record, reason string) {
	if record.Ending == "" {
		record.Ending, record.Reason = rollout.Failed, reason
	}
}

// Log implements play.Claim.
func (w *worker) Log(line rollout.Line) { w.log.add(line) }

// Lapse implements play.Claim.
func (w *worker) Lapse() { w.stop(errClaimLost) }
