// Package throttle limits how often each of many clients may do something.
package throttle

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// remembered bounds memory. A client that is forgotten starts afresh.
const remembered = 50_000

// Limiter has a token bucket for each key.
type Limiter struct {
	refill  rate.Limit
	burst   int
	buckets *lru.Cache[string, *rate.Limiter]
}

// New returns a limiter that allows each key a burst, and after that one more at every interval.
func New(burst int, interval time.Duration) *Limiter {
	buckets, _ := lru.New[string, *rate.Limiter](remembered) // fails only without a size
	return &Limiter{refill: rate.Every(interval), burst: burst, buckets: buckets}
}

// Take uses up one of a key's turns, if it has one. giveBack undoes that.
func (l *Limiter) Take(key string) (giveBack func(), ok bool) {
	bucket, known := l.buckets.Get(key)
	if !known {
		bucket = rate.NewLimiter(l.refill, l.burst)
		if first, raced, _ := l.buckets.PeekOrAdd(key, bucket); raced {
			bucket = first
		}
	}
	return func() { bucket.AllowN(time.Now(), -1) }, bucket.Allow()
}
