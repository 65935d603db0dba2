package pace

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// visitsAtOnce keeps a round of many visits from starting all together.
	visitsAtOnce = 8
	// slowVisit is when a visit stops counting towards that, so that those which hang cannot take every place.
	slowVisit = time.Second
)

// Visit is one turn with something that can fail or hang by itself, such as a repository, a cloud or a webhook.
type Visit struct {
	Source string
	Do     func(context.Context) error
}

// Due lists the visits whose turn has come.
type Due func(context.Context) ([]Visit, error)

// Tour makes the visits that are due, at once and then at intervals. They run side by side, but one at a time to each
// source, and no round waits for the last. It returns once ctx has ended and every visit has.
// An error of due itself is reported with no source.
func Tour(ctx context.Context, every time.Duration, due Due, failed func(source string, err error)) {
	var running sync.WaitGroup
	defer running.Wait()
	places := make(chan struct{}, visitsAtOnce)
	underWay := map[string]*atomic.Bool{} // by source, whether its visit has ended
	Repeat(ctx, every, func() {
		// This comes first: a source that is listed during its visit would be visited again on old news.
		maps.DeleteFunc(underWay, func(_ string, ended *atomic.Bool) bool { return ended.Load() })
		visits, err := due(ctx)
		if err != nil {
			failed("", err)
		}
		for _, visit := range visits {
			if underWay[visit.Source] != nil {
				continue
			}
			ended := new(atomic.Bool)
			underWay[visit.Source] = ended
			running.Go(func() {
				defer ended.Store(true)
				if err := visit.inTurn(ctx, places); err != nil {
					failed(visit.Source, err)
				}
			})
		}
	})
}

func (v Visit) inTurn(ctx context.Context, places chan struct{}) error {
	leave, err := Enter(ctx, places)
	if err != nil {
		return err
	}
	leave = sync.OnceFunc(leave)
	defer leave()
	defer time.AfterFunc(slowVisit, leave).Stop()
	return v.Do(ctx)
}
