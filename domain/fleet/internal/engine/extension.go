package engine

import (
	"context"
	"time"

	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/state"
)

// extend keeps the claim while its renewals wait behind someone else's long write.
func (w *worker) extend(ctx context.Context) {
	store, can := w.config.Store.(state.ClaimExtender)
	every := w.config.ClaimTime / renewalsPerClaim
	for can && pace.Sleep(ctx, every) {
		if spent := w.config.ClaimTime - time.Until(w.claimEnd()); spent < 2*every {
			continue
		}
		// An answer after the deadline is no use, since another worker may have found the claim lapsed.
		inTime, cancel := context.WithDeadline(ctx, w.Deadline())
		claim := state.Claim{Epoch: w.epoch, Until: time.Now().Add(w.config.ClaimTime)}
		if extended, err := store.ExtendClaim(inTime, w.set, w.version, claim); extended && err == nil && inTime.Err() == nil {
			w.claimedUntil.Store(claim.Until.UnixMilli())
		}
		cancel()
	}
}

// whileClaimed returns the context of a write, which outlasts the work. It ends once both the limit and the claim have run out.
func (w *worker) whileClaimed(work context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(work))
	go func() {
		defer cancel()
		for left := limit; left > 0 && pace.Sleep(ctx, left); {
			left = time.Until(w.claimEnd())
		}
	}()
	return ctx, cancel
}
