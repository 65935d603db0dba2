// Package calendar says when things may happen: maintenance windows and cron
// schedules, each on the wall clock of a time zone.
package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container image may have no zone files
)

// Window is a weekly period in which rollouts may run. One that crosses midnight
// belongs to the day on which it opens.
type Window struct {
	// Days are those on which it opens. Without any, it opens every day.
	Days     []Weekday `json:"days,omitempty"`
	From     *Clock    `json:"from,omitempty"`
	To       *Clock    `json:"to,omitempty"`
	TimeZone Zone      `json:"timeZone,omitempty"`
}

// Windows allow whatever any of them allows. No windows at all allow every moment.
type Windows []Window

// Open reports whether a rollout may run at a moment.
func (ws Windows) Open(at time.Time) bool { return ws.NextOpening(at).Equal(at) }

// NextOpening returns the first moment, at or after the given one, at which a window is open.
func (ws Windows) NextOpening(at time.Time) time.Time {
	if len(ws) == 0 {
		return at
	}
	openings := make([]time.Time, len(ws))
	for i, window := range ws {
		openings[i] = window.nextOpening(at)
	}
	return slices.MinFunc(openings, time.Time.Compare)
}

func (w Window) nextOpening(at time.Time) time.Time {
	zone := w.TimeZone.Location()
	from, to := w.span()
	// The search starts with yesterday's window, which may still be open. It ends
	// within two weeks, even if daylight saving swallows one opening.
	for day := wallClock(at.In(zone)).Truncate(fullDay).Add(-fullDay); ; day = day.Add(fullDay) {
		if len(w.Days) > 0 && !slices.Contains(w.Days, Weekday(day.Weekday())) {
			continue
		}
		opens, closes := firstReaching(day.Add(from), zone), firstReaching(day.Add(to), zone)
		switch {
		case !closes.After(at) || !closes.After(opens):
		case opens.After(at):
			return opens
		default:
			return at
		}
	}
}

// span returns both ends as offsets from the midnight that starts the opening day.
func (w Window) span() (from, to time.Duration) {
	if w.From == nil || w.To == nil {
		return 0, fullDay
	}
	from, to = time.Duration(*w.From), time.Duration(*w.To)
	for to <= from { // twice from 24:00 to 00:00, which would otherwise never open
		to += fullDay
	}
	return from, to
}

func (w Window) String() string {
	days := "every day"
	if len(w.Days) > 0 {
		names := make([]string, len(w.Days))
		for i, day := range w.Days {
			names[i] = day.String()
		}
		days = strings.Join(names, ", ")
	}
	if w.From == nil || w.To == nil {
		return fmt.Sprintf("%s (%s)", days, w.TimeZone.Location())
	}
	return fmt.Sprintf("%s, %s to %s (%s)", days, w.From, w.To, w.TimeZone.Location())
}
