package calendar_test

import (
	"testing"
	"time"

	"rollcall/domain/calendar"
)

func TestRelative(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	now := time.Unix(1_800_000_000, 0)
	for distance, want := range map[time.Duration]string{
		0: "just now", -59 * time.Second: "just now", 10 * time.Second: "in under a minute", -time.Minute: "1 minute ago",
		5*time.Minute - time.Second: "in 5 minutes", time.Hour - time.Second: "in 1 hour", -23 * time.Hour: "23 hours ago", day - time.Second: "in 1 day",
		90*day - time.Second: "in 90 days", -90 * day: "90 days ago", 365 * day: "in 365 days", 3650 * day: "in 10 years",
	} {
		if got := calendar.Relative(now.Add(distance), now); got != want {
			t.Errorf("%s reads %q, want %q", distance, got, want)
		}
	}
}
