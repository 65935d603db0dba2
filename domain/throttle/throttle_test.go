package throttle_test

import (
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/throttle"
)

func TestLimiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := throttle.New(3, time.Minute)
		turns := func(key string) (count int) {
			for _, ok := limiter.Take(key); ok; _, ok = limiter.Take(key) {
				count++
			}
			return count
		}
		giveBack, _ := limiter.Take("a")
		giveBack()
		if a, b := turns("a"), turns("b"); a != 3 || b != 3 {
			t.Errorf("at first: got %d and %d turns, want 3 each", a, b)
		}
		time.Sleep(2*time.Minute + time.Second)
		if got := turns("a"); got != 2 {
			t.Errorf("after two intervals: got %d turns", got)
		}
	})
}
