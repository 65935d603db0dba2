package access

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/fault"
)

const recheckEvery = 2 * time.Second

// Authenticate returns a context in which services act for the owner of a secret,
// as Service.SessionActor or Service.TokenActor finds them. The context ends
// soon after the secret stops working or their rights change, and a live stream with it.
func Authenticate(ctx context.Context, find func(context.Context, string) (Actor, error), secret string) (_ context.Context, done func(), _ error) {
	actor, err := find(ctx, secret)
	if err != nil {
		return nil, nil, err
	}
	ctx, done = context.WithCancel(WithActor(ctx, actor))
	go func() {
		defer done()
		for ticks := time.Tick(recheckEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			now, err := find(ctx, secret)
			if fault.Is(err, fault.Unauthenticated) || err == nil && (now.Role != actor.Role || !slices.Equal(now.Grants, actor.Grants)) {
				return
			}
		}
	}()
	return ctx, done, nil
}
