package calendar_test

import (
	"encoding/json"
	"testing"
	"time"

	"rollcall/domain/calendar"
)

func moment(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// In 2026, Berlin skips 02:00 to 03:00 on 29 March and repeats it on 25 October.
// New York skips it on 8 March.
func TestWindows(t *testing.T) {
	t.Parallel()
	const (
		nights  = `[{"days": ["Mon", "thursday"], "from": "22:00", "to": "04:00", "timeZone": "Europe/Berlin"}]`
		sunday  = `[{"days": ["Sat"], "from": "22:00", "to": "04:00", "timeZone": "Europe/Berlin"}]`
		skipped = `[{"days": ["Sun"], "from": "02:15", "to": "02:45", "timeZone": "Europe/Berlin"}]`
		newYork = `[{"from": "02:30", "to": "05:00", "timeZone": "America/New_York"}]`
	)
	for name, test := range map[string]struct{ windows, at, opens string }{
		"no windows":                    {`[]`, "2026-06-01 12:00 +00", ""},
		"before opening":                {nights, "2026-06-01 21:59 +02", "2026-06-01 22:00 +02"},
		"at opening":                    {nights, "2026-06-01 22:00 +02", ""},
		"after midnight":                {nights, "2026-06-02 03:59 +02", ""},
		"at closing":                    {nights, "2026-06-02 04:00 +02", "2026-06-04 22:00 +02"},
		"early on the opening day":      {nights, "2026-06-01 01:00 +02", "2026-06-01 22:00 +02"},
		"asked in another zone":         {nights, "2026-06-02 08:00 +11", ""},
		"a short night closes on time":  {sunday, "2026-03-29 04:00 +02", "2026-04-04 22:00 +02"},
		"a long night stays open":       {sunday, "2026-10-25 03:59 +01", ""},
		"skipped altogether":            {skipped, "2026-03-28 12:00 +01", "2026-04-05 02:15 +02"},
		"repeated, the first time":      {skipped, "2026-10-25 02:00 +02", "2026-10-25 02:15 +02"},
		"repeated, the second time":     {skipped, "2026-10-25 02:30 +01", "2026-11-01 02:15 +01"},
		"opening skipped, west of UTC":  {newYork, "2026-03-08 01:45 -05", "2026-03-08 03:00 -04"},
		"whole days in UTC":             {`[{"days": ["Sat", "Sun"]}]`, "2026-06-07 23:59 +00", ""},
		"until the end of the day":      {`[{"from": "20:00", "to": "24:00"}]`, "2026-06-02 00:00 +00", "2026-06-02 20:00 +00"},
		"the earliest of several opens": {`[{"days": ["Fri"]}, {"days": ["Wed"]}]`, "2026-06-01 12:00 +00", "2026-06-03 00:00 +00"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var windows calendar.Windows
			if err := json.Unmarshal([]byte(test.windows), &windows); err != nil {
				t.Fatal(err)
			}
			at := moment(t, test.at)
			want := at
			if test.opens != "" {
				want = moment(t, test.opens)
			}
			if got := windows.NextOpening(at); !got.Equal(want) || windows.Open(at) != (test.opens == "") {
				t.Errorf("opens at %s (open: %t), want %s", got, windows.Open(at), want)
			}
		})
	}
}

func TestCron(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cron        calendar.Cron
		after, want string
	}{
		"weekly":                  {"0 3 * * Sun", "2026-06-01 12:00 +02", "2026-06-07 03:00 +02"},
		"Sunday as 7":             {"0 3 * * 7", "2026-06-01 12:00 +02", "2026-06-07 03:00 +02"},
		"a range up to Sunday":    {"0 3 * * 6-7", "2026-06-06 12:00 +02", "2026-06-07 03:00 +02"},
		"not at the same moment":  {"@daily", "2026-06-01 00:00 +02", "2026-06-02 00:00 +02"},
		"an interval":             {"@every 10m", "2026-10-25 02:55 +02", "2026-10-25 02:05 +01"},
		"a skipped time runs":     {"30 2 * * *", "2026-03-28 12:00 +01", "2026-03-29 03:00 +02"},
		"a repeated one not anew": {"30 2 * * *", "2026-10-25 02:10 +01", "2026-10-26 02:30 +01"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, want := test.cron.Next(moment(t, test.after), "Europe/Berlin"), moment(t, test.want); !got.Equal(want) {
				t.Errorf("runs at %s, want %s", got, want)
			}
		})
	}
}
