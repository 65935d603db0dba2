// Package pace waits, repeats and takes turns, always only for as long as a context lasts.
package pace

import (
	"context"
	"time"

	"rollcall/domain/pool"
)

// Repeat calls do at once, and then at intervals until ctx ends.
func Repeat(ctx context.Context, every time.Duration, do func()) {
	for ticks := time.Tick(every); ctx.Err() == nil; {
		do()
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}

// Retrying gives a cloud a few chances, since a busy one drops a call now and then. One that is away needs more than that.
func Retrying(ctx context.Context, attempt func() error) error {
	const attempts, pause = 3, 500 * time.Millisecond
	err := attempt()
	for made := 1; err != nil && !pool.IsAway(err) && made < attempts && Sleep(ctx, time.Duration(made*made)*pause); made++ {
		err = attempt()
	}
	return err
}

// Sleep reports whether ctx lasted.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Enter waits for one of a limited number of places.
func Enter(ctx context.Context, places chan struct{}) (leave func(), err error) {
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
