package access

import (
	"context"
	"net/netip"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/throttle"
)

type clientKey struct{}

// WithClient returns a context that knows which address a request comes from.
func WithClient(ctx context.Context, address netip.Addr) context.Context {
	return context.WithValue(ctx, clientKey{}, address)
}

// ClientOf names a request's client for rate limits: its address, or for IPv6 its /64, all of which is one party's.
func ClientOf(ctx context.Context) string {
	address, _ := ctx.Value(clientKey{}).(netip.Addr)
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// attempts limits failed sign-ins. The tightest limit is on a name from one
// client, so that a single stranger cannot lock someone out.
type attempts struct{ byBoth, byClient, byName *throttle.Limiter }

func newAttempts() attempts {
	return attempts{byBoth: throttle.New(10, 30*time.Second), byClient: throttle.New(50, 5*time.Second), byName: throttle.New(100, 5*time.Second)}
}

// begin counts an attempt as failed, until succeeded is called.
func (a attempts) begin(ctx context.Context, name string) (succeeded func(), err error) {
	var taken []func()
	giveBack := func() {
		for _, undo := range taken {
			undo()
		}
	}
	take := func(limiter *throttle.Limiter, key string) bool {
		undo, ok := limiter.Take(hash(key))
		if ok {
			taken = append(taken, undo)
		}
		return ok
	}
	client := ClientOf(ctx)
	if !take(a.byClient, client) || name != "" && (!take(a.byBoth, client+" "+name) || !take(a.byName, name)) {
		giveBack()
		return nil, fault.New(fault.TooMany, "There were too many failed sign-ins; wait a minute, then try again.")
	}
	return giveBack, nil
}
