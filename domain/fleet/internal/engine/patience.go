package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// The pause between two calls to a cloud that is away doubles from the first to the longest.
const firstPause, longestPause = time.Second, 30 * time.Second

// outage is what a rollout shows while any of its calls waits for a cloud.
type outage struct {
	mu      sync.Mutex
	waiting int
	// reason is what the rollout said before.
	reason string
}

// patiently repeats a call for as long as its cloud is away, up to the cloud's outageTimeout. The worker
// stays with it, since a window or a freeze must not hold up a batch that has taken machines down.
func (b *poolBatch) patiently(ctx context.Context, cloud string, call func() error) error {
	away := call()
	if !pool.IsAway(away) {
		return away
	}
	patience, err := b.clouds.OutageTimeout(ctx, cloud)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(patience.Duration)
	defer b.endWait(ctx)
	b.beginWait(ctx, &rollout.Wait{
		For: rollout.ForCloud, Until: b.config.Now().Add(patience.Duration),
		Reason: fmt.Sprintf("Waiting up to %s for the cloud to answer. %v", patience, away),
	})
	for pause := firstPause; pool.IsAway(away); pause = min(2*pause, longestPause) {
		left := time.Until(deadline)
		if left <= 0 {
			return pool.Away(fault.New(fault.Conflict, "%v It has been away for its outageTimeout of %s; retry once it is back.", away, patience))
		}
		if !pace.Sleep(ctx, min(pause, left)) {
			return context.Cause(ctx)
		}
		away = call()
	}
	return away
}

func (b *poolBatch) beginWait(ctx context.Context, wait *rollout.Wait) {
	b.outage.mu.Lock()
	defer b.outage.mu.Unlock()
	b.outage.waiting++
	if b.outage.waiting == 1 {
		b.show(ctx, func(record *state.Record) {
			b.outage.reason = record.Reason
			record.Wait, record.Reason = wait, wait.Reason
		})
	}
}

func (b *poolBatch) endWait(ctx context.Context) {
	b.outage.mu.Lock()
	defer b.outage.mu.Unlock()
	b.outage.waiting--
	if b.outage.waiting == 0 {
		b.show(ctx, func(record *state.Record) { record.Wait, record.Reason = nil, b.outage.reason })
	}
}

// show changes what a running rollout says, but not the words of whoever has paused or ended it.
func (b *poolBatch) show(ctx context.Context, change func(*state.Record)) {
	err := b.Write(ctx, func(_ context.Context, _ state.Tx, record *state.Record) error {
		if record.Phase == rollout.Running && record.Ending == "" {
			change(record)
		}
		return nil
	})
	if err != nil {
		b.config.Logger.WarnContext(ctx, "cannot record the wait for a cloud", "nodeSet", b.set, "error", err)
	}
}

// actWithin makes one attempt at an action. Time that ran out while the cloud hung is not held against the VM.
func (b *poolBatch) actWithin(ctx context.Context, timeout time.Duration, spec pool.Spec, act vmAction) error {
	acting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := pace.Retrying(acting, func() error {
		return b.clouds.InCloud(acting, spec.Class.Cloud, func(provider pool.Provider) error { return act(acting, provider, spec) })
	})
	if err == nil || acting.Err() == nil || ctx.Err() != nil || pool.IsAway(err) {
		return err
	}
	if _, unanswered := b.clouds.Survey(ctx, spec.Class.Cloud); pool.IsAway(unanswered) {
		return unanswered
	}
	return err
}
