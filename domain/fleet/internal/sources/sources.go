package sources

import (
	"context"
	"maps"
	"sync"
	"time"

	"rollcall/domain/fleet/internal/pace"
)

const (
	// visitsAtOnce keeps a round of many sources from starting all together.
	visitsAtOnce = 8
	// slowVisit is when a visit stops counting towards that, so that those which hang cannot take every place.
	slowVisit = time.Second
)

// Visit is one turn with something that can fail or hang by itself: a repository, a tag in a registry,
// a cloud or a webhook. It asks outside any transaction and with a deadline, and records the answer or
// the problem on its source. Its error is only for the log.
type Visit struct {
	Source string
	Do     func(context.Context) error
}

// visitor runs a chore's visits side by side, and one at a time to each source. No round waits for the last.
type visitor struct {
	// underWay has a channel for each source, which is closed when its visit ends.
	underWay map[string]chan struct{}
	places   chan struct{}
	Running  sync.WaitGroup
	failed   func(source string, err error)
}

func NewVisitor(failed func(source string, err error)) *visitor {
	return &visitor{underWay: map[string]chan struct{}{}, places: make(chan struct{}, visitsAtOnce), failed: failed}
}

// Round starts the visits that are due, except to sources that are busy.
func (v *visitor) Round(ctx context.Context, due func(context.Context) ([]Visit, error)) error {
	// This comes first: a source that is listed during its visit would be visited again on old news.
	maps.DeleteFunc(v.underWay, func(_ string, ended chan struct{}) bool { return isClosed(ended) })
	visits, err := due(ctx)
	for _, next := range visits {
		if v.underWay[next.Source] != nil {
			continue
		}
		ended := make(chan struct{})
		v.underWay[next.Source] = ended
		v.Running.Go(func() {
			defer close(ended)
			if err := v.pace(ctx, next); err != nil {
				v.failed(next.Source, err)
			}
		})
	}
	return err
}

func (v *visitor) pace(ctx context.Context, next Visit) error {
	leave, err := pace.Enter(ctx, v.places)
	if err != nil {
		return err
	}
	leave = sync.OnceFunc(leave)
	defer leave()
	defer time.AfterFunc(slowVisit, leave).Stop()
	return next.Do(ctx)
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
