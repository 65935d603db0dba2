package document

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Duration is a length of time, written with its unit: 30s, 5m, 1h30m.
type Duration struct{ time.Duration }

// Or returns the duration, or a default where none was written.
func (d Duration) Or(standard time.Duration) time.Duration { return cmp.Or(d.Duration, standard) }

// String leaves out the empty units that time.Duration writes: 5m, not 5m0s.
func (d Duration) String() string {
	text := d.Duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%.80q is not a length of time; write one with its unit, such as 30s, 5m or 24h", text)
	}
	d.Duration = parsed
	return nil
}
