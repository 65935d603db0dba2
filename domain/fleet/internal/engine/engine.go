package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// worker carries out one rollout for as long as it has the claim.
type worker struct {
	*Core
	set            document.Key
	version, epoch int
	// record is the rollout as of the last step.
	record *state.Record
	player *play.Player
	// shipped is what the machines of the current step get.
	shipped *revision.Revision
	// moved are the machines of the last step, and places says where each is in the record.
	moved  []string
	places map[string]int
	log    logBuffer
	// blocked is set while another node set's rollout has one of the next batch's machines.
	blocked bool
	// writeTime is how long a step's write may take. For many machines that is longer than a claim.
	writeTime time.Duration
	// claimedUntil is in Unix milliseconds.
	claimedUntil atomic.Int64
	// stop ends the context of the work.
	stop context.CancelCauseFunc
}

// Advance carries a node set's rehearsals and its rollout on until each ends, has to wait, or ctx
// ends. It does nothing if another worker has one of them, so it is safe to repeat.
func (s *Service) Advance(ctx context.Context, set document.Key) (err error) {
	defer permit.Doing(&err, "advance a rollout", set)
	ctx = permit.AsSystem(ctx)
	for tried := []int{}; ctx.Err() == nil; {
		w, err := s.claim(ctx, set, tried)
		if w == nil {
			return err
		}
		if err := w.carryOn(ctx); err != nil {
			return err
		}
		tried = append(tried, w.version)
	}
	return nil
}

// carryOn works under the worker's claim, and then gives that up.
func (w *worker) carryOn(ctx context.Context) error {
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
	err := w.work(working)
	w.player.Rest()
	stop(nil)
	stopTending()
	<-tended
	if ctx.Err() != nil || errors.Is(context.Cause(working), errEnding) || errors.Is(err, errEnded) {
		err = nil
	}
	return errors.Join(err, w.leave(working, err))
}

// work takes steps until there is none to take for now.
func (w *worker) work(ctx context.Context) error {
	for ctx.Err() == nil {
		step, proceed, err := w.nextStep(ctx)
		if err != nil || !proceed {
			return err
		}
		if step.End != "" {
			w.player.Rest()
			continue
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
		w.moved = state.NamesOf(machinesOf(step, &w.record.Rollout))
	}
	return context.Cause(ctx)
}

func machinesOf(step rollout.Step, r *rollout.Rollout) []rollout.Machine {
	if step.Verify {
		return onTrial(r)
	}
	return step.Batch
}

// load reads the revision of a step's machines.
func (w *worker) load(ctx context.Context, step rollout.Step) error {
	frozen := w.record.Frozen
	if batch := machinesOf(step, &w.record.Rollout); len(batch) > 0 {
		frozen = frozen.Of(batch[0].Revision)
	}
	loaded := frozen.Revision == w.player.Frozen.Revision
	w.player.Frozen, w.player.Policy = frozen, w.record.Policy
	if loaded {
		return nil
	}
	return w.config.Store.View(ctx, func(tx state.Tx) (err error) {
		w.shipped, err = w.revisions.Read(ctx, tx, frozen.Revision)
		return err
	})
}

// loadMachines reads again only those of the last step, since nobody else writes to a rollout that is claimed.
func (w *worker) loadMachines(ctx context.Context, tx state.Tx, record *state.Record) error {
	if len(w.moved) == 0 || w.shipped.Pool != nil || len(w.moved) > len(w.record.Machines)/2 {
		w.places = nil
		return tx.LoadMachines(ctx, &record.Rollout)
	}
	if w.places == nil {
		w.places = map[string]int{}
		for i, machine := range w.record.Machines {
			w.places[machine.Name] = i
		}
	}
	stored, err := tx.RolloutMachinesNamed(ctx, &record.Rollout, w.moved)
	record.Machines, record.Counts = w.record.Machines, w.record.Counts
	for _, machine := range stored {
		was := &record.Machines[w.places[machine.Name]]
		if record.Counts[was.State]--; record.Counts[was.State] == 0 {
			delete(record.Counts, was.State)
		}
		record.Counts[machine.State]++
		*was = machine
	}
	return err
}

// nextStep puts the next batch through the guards, and records the result. Unless it says
// to proceed, the rollout has ended, waits or is paused, and the claim is given up.
func (w *worker) nextStep(ctx context.Context) (step rollout.Step, proceed bool, err error) {
	err = w.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		around, err := w.rollouts.Surroundings(ctx, tx, record)
		if err == nil {
			err = w.loadMachines(ctx, tx, record)
		}
		if err != nil {
			return err
		}
		here, err := w.rollouts.RunsHere(ctx, tx, record)
		if err != nil {
			return err
		}
		if record.Ending == "" && rollout.Gate(&record.Rollout, around) == nil {
			if err := w.reconsider(ctx, tx, record); err != nil {
				return err
			}
		}
		w.record, step = record, rollout.Guard(&record.Rollout, around, rollout.NextBatch)
		if w.blocked && step.Batch != nil {
			step.Reason = "Waiting until another node set's rollout has finished with a machine that has moved here."
		}
		if step.Batch != nil {
			record.PauseIfSurprised()
		}
		switch {
		case step.End != "" && w.player.IsReady():
			proceed = true // a rollout that has ended has left no process, and no key in a file
		case step.End != "":
			return w.rollouts.End(ctx, tx, record, step.End, step.Reason)
		case record.Phase == rollout.Paused:
			record.Claim.Until = time.Time{}
		case step.Wait != nil:
			record.SetWait(step.Wait)
			record.Claim.Until, record.WokenAt = time.Time{}, time.Time{}
		case !here: // runsOn has changed
			record.Claim.Until, record.WokenAt = time.Time{}, time.Time{}
		default:
			record.SetWait(nil)
			record.Reason, proceed = step.Reason, true
			if !record.Begun() {
				record.StartedAt = around.Now
			}
		}
		return nil
	})
	return step, proceed, err
}

// fail has the rollout end as failed at its next step, unless it is ending already.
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
