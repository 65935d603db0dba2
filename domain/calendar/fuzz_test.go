package calendar_test

import (
	"cmp"
	"encoding"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/domain/calendar"
)

func FuzzSchedulesAndWindows(f *testing.F) {
	const springInBerlin, autumnInBerlin = 1774745000, 1792889000
	f.Add("30 2 * * Sun", "Sat", "22:00", "04:00", "Europe/Berlin", int32(springInBerlin))
	f.Add("*/20 * * * 5-7", "sunday", "2:15", "02:45", "Europe/Berlin", int32(autumnInBerlin))
	f.Add("0 0 29 feb ?", "MON", "00:00", "24:00", "Pacific/Apia", int32(0))
	f.Add("@every 90m", "Thu", "24:00", "00:00", "", int32(0))
	for _, weekdays := range []string{"1,7", "7-7", "1-7/2", "2-7/2", "07"} {
		f.Add("0 3 * * "+weekdays, "Tue", "09:00", "17:00", "UTC", int32(0))
	}
	f.Fuzz(func(t *testing.T, schedule, day, from, to, zoneName string, seconds int32) {
		var zone calendar.Zone
		_ = zone.UnmarshalText([]byte(zoneName)) // which leaves UTC
		now := time.Unix(int64(seconds), 0)
		checkNextRun(t, schedule, zone, now)
		if fields := strings.Fields(schedule); len(fields) > 0 {
			checkNumberedWeekdays(t, fields[len(fields)-1])
		}
		weekday, opens, closes := readBack[calendar.Weekday](t, day), readBack[calendar.Clock](t, from), readBack[calendar.Clock](t, to)
		if weekday != nil && opens != nil && closes != nil {
			checkWindow(t, calendar.Window{Days: []calendar.Weekday{*weekday}, From: opens, To: closes, TimeZone: zone}, now)
		}
	})
}

// readBack returns nil for a text that is refused. Any other must survive being written.
func readBack[T comparable, P interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}](t *testing.T, text string) *T {
	t.Helper()
	var read, again T
	if P(&read).UnmarshalText([]byte(text)) != nil {
		return nil
	}
	written, _ := P(&read).MarshalText()
	if err := P(&again).UnmarshalText(written); err != nil || again != read {
		t.Errorf("%q is written as %q, which reads as %v (%v)", text, written, again, err)
	}
	return &read
}

func checkNextRun(t *testing.T, text string, zone calendar.Zone, now time.Time) {
	t.Helper()
	var schedule calendar.Cron
	if schedule.UnmarshalText([]byte(text)) != nil {
		return
	}
	run := schedule.Next(now, zone)
	if !run.After(now) {
		t.Fatalf("after %s, %q runs at %s", now, text, run)
	}
	if again := schedule.Next(run.Add(-time.Second), zone); !again.Equal(run) && !strings.Contains(text, "@every") {
		t.Errorf("%q runs at %s, but a second before that at %s", text, run, again)
	}
}

var numberedWeekdays = regexp.MustCompile(`^(0?[0-7])(?:-(0?[0-7])(?:/([1-9]))?)?$`)

// checkNumberedWeekdays compares with crontab, where both 0 and 7 are Sunday.
func checkNumberedWeekdays(t *testing.T, weekdays string) {
	t.Helper()
	var want, got [7]bool
	for part := range strings.SplitSeq(weekdays, ",") {
		numbers := numberedWeekdays.FindStringSubmatch(part)
		if numbers == nil {
			return
		}
		first, _ := strconv.Atoi(numbers[1])
		last, _ := strconv.Atoi(cmp.Or(numbers[2], numbers[1]))
		step, _ := strconv.Atoi(cmp.Or(numbers[3], "1"))
		if first > last {
			return
		}
		for day := first; day <= last; day += step {
			want[day%7] = true
		}
	}
	var schedule calendar.Cron
	if err := schedule.UnmarshalText([]byte("0 0 * * " + weekdays)); err != nil {
		t.Fatal(err)
	}
	run := time.Unix(0, 0)
	for range 7 {
		run = schedule.Next(run, "")
		got[run.Weekday()] = true
	}
	if got != want {
		t.Errorf("%q runs on %v of the days from Sunday, want %v", weekdays, got, want)
	}
}

func checkWindow(t *testing.T, window calendar.Window, now time.Time) {
	t.Helper()
	windows := calendar.Windows{window}
	opening := windows.NextOpening(now)
	if opening.Before(now) || !windows.Open(opening) || opening.After(now) && windows.Open(opening.Add(-time.Second)) {
		t.Errorf("from %s, %s next opens at %s", now, window, opening)
	}
	// Away from any change of the clocks, it is enough to count from the start of the week.
	const day, week = 24 * time.Hour, 7 * 24 * time.Hour
	local := now.In(window.TimeZone.Location())
	if _, change := local.Add(-2 * day).ZoneBounds(); !change.IsZero() && change.Sub(now) < 2*day {
		return
	}
	length := time.Duration(*window.To - *window.From)
	for length <= 0 {
		length += day
	}
	shown := time.Duration(local.Weekday())*day + time.Duration(local.Hour())*time.Hour + time.Duration(local.Minute())*time.Minute
	sinceOpening := (shown - time.Duration(window.Days[0])*day - time.Duration(*window.From) + week) % week
	if got, want := windows.Open(now), sinceOpening < length; got != want {
		t.Errorf("at %s, %s is open: %t, want %t", local, window, got, want)
	}
}
