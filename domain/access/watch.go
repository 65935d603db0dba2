package access

import (
	"context"
	"slices"
	"sync"
	"time"

	"rollcall/domain/fault"
)

// recheckEvery is how soon a change that another server made is noticed.
const recheckEvery = 2 * time.Second

// changes tells the requests under way that a user has changed.
type changes struct {
	mu     sync.Mutex
	signal chan struct{}
}

// next returns a channel that the next change closes. Call it before reading the user, so that none is missed.
func (c *changes) next() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.signal == nil {
		c.signal = make(chan struct{})
	}
	return c.signal
}

func (c *changes) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.signal != nil {
		close(c.signal)
		c.signal = nil
	}
}

// Authenticate returns a context in which services act for the owner of a secret,
// as Service.SessionActor or Service.TokenActor finds them. The context ends
// when the secret stops working or their rights change, and a live stream with it.
func Authenticate(ctx context.Context, find func(context.Context, string) (Actor, error), secret string) (_ context.Context, done func(), _ error) {
	actor, err := find(ctx, secret)
	if err != nil {
		return nil, nil, err
	}
	ctx, done = context.WithCancel(WithActor(ctx, actor))
	go func() {
		defer done()
		for ticks, changed := time.Tick(recheckEvery), actor.changed; ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			case <-changed:
			}
			now, err := find(ctx, secret)
			if fault.Is(err, fault.Unauthenticated) || err == nil && (now.Role != actor.Role || !slices.Equal(now.Grants, actor.Grants)) {
				return
			}
			changed = now.changed
		}
	}()
	return ctx, done, nil
}
