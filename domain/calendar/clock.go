package calendar

import (
	"fmt"
	"strings"
	"time"
)

const fullDay = 24 * time.Hour

// Weekday is a day of the week, written as Mon or Monday in any letter case.
type Weekday time.Weekday

func (d Weekday) String() string { return time.Weekday(d).String()[:3] }

// MarshalText implements encoding.TextMarshaler.
func (d Weekday) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Weekday) UnmarshalText(text []byte) error {
	for day := range Weekday(7) {
		if strings.EqualFold(string(text), day.String()) || strings.EqualFold(string(text), time.Weekday(day).String()) {
			*d = day
			return nil
		}
	}
	return fmt.Errorf("%.80q is not a day; list each of Mon, Tue, Wed, Thu, Fri, Sat and Sun that you mean", text)
}

// Clock is a time of day, from 00:00 to 24:00.
type Clock time.Duration

func (c Clock) String() string {
	minutes := int(time.Duration(c).Minutes())
	return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60)
}

// MarshalText implements encoding.TextMarshaler.
func (c Clock) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Clock) UnmarshalText(text []byte) error {
	if string(text) == "24:00" {
		*c = Clock(fullDay)
		return nil
	}
	parsed, err := time.Parse("15:04", string(text))
	if err != nil {
		return fmt.Errorf(`%.80q is not a time of day; write one from "00:00" to "24:00"`, text)
	}
	*c = Clock(parsed.Sub(parsed.Truncate(fullDay)))
	return nil
}

// Zone is the IANA name of a time zone. The empty name means UTC.
type Zone string

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(text []byte) error {
	// "Local" would mean another zone on each server.
	if _, err := time.LoadLocation(string(text)); err != nil || string(text) == "Local" {
		return fmt.Errorf("%.80q is not a known time zone; write an IANA name such as Europe/Berlin, or UTC", text)
	}
	*z = Zone(text)
	return nil
}

// Location returns the zone's rules.
func (z Zone) Location() *time.Location {
	if location, err := time.LoadLocation(string(z)); err == nil {
		return location
	}
	return time.UTC // decoding has refused such a name
}

// wallClock returns what a moment's clock shows as a time in UTC, where every day has 24 hours.
func wallClock(moment time.Time) time.Time {
	_, offset := moment.Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReaching returns the first moment at which a zone's clock shows a time or
// a later one. Where daylight saving skips the time, that is the jump; where it
// repeats the time, the first of the two. time.Date promises neither.
func firstReaching(shown time.Time, zone *time.Location) time.Time {
	for moment := shown.Add(-fullDay).In(zone); ; {
		reached := moment.Add(max(shown.Sub(wallClock(moment)), 0))
		_, change := moment.ZoneBounds()
		if !change.After(moment) || reached.Before(change) {
			return reached
		}
		moment = change
	}
}
