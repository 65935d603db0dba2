package calendar

import (
	"time"

	"github.com/dustin/go-humanize/english"
)

// Relative says how far a moment is from now: "5 minutes ago", "in 90 days". It rounds to the
// nearest unit, and knows no weeks or months, so that a span reads as it was asked for.
func Relative(moment, now time.Time) string {
	const year = 365*fullDay + fullDay/4
	distance, ahead := moment.Sub(now).Abs(), moment.After(now)
	unit, noun := time.Minute, "minute"
	switch {
	case distance < time.Minute && ahead:
		return "in under a minute"
	case distance < time.Minute:
		return "just now"
	case distance >= 2*year:
		unit, noun = year, "year"
	case distance.Round(time.Hour) >= fullDay:
		unit, noun = fullDay, "day"
	case distance.Round(time.Minute) >= time.Hour:
		unit, noun = time.Hour, "hour"
	}
	span := english.Plural(int(distance.Round(unit)/unit), noun, "")
	if ahead {
		return "in " + span
	}
	return span + " ago"
}
