package watch_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
)

func TestTheQueuePrunesHistoryByItself(t *testing.T) {
	t.Parallel()
	f := Start(t, func(config *fleet.Config) { config.Retention.History = time.Hour })
	f.Ship("zero", "one", "two")
	f.Pass(2 * time.Hour)
	ctx, stop := context.WithCancel(f.Ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { _ = f.Store.Work(ctx, f.Advance) })
	f.RunUntil(func() bool {
		_, err := f.Rollout(f.Ctx, Key(Web), 1)
		return fault.Is(err, fault.NotFound)
	})
}
