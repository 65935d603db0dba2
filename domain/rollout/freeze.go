package rollout

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Freeze stops the rollouts of some environments, or of the whole fleet, before their next batch.
type Freeze struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	// Until is zero for a freeze that lasts until someone lifts it.
	Until time.Time `json:"until,omitzero"`
	// Environments is nil for the whole fleet. It is a pointer so that freezes can be compared with ==.
	Environments *[]string `json:"environments,omitempty"`
}

// Holds reports whether the freeze, which may be nil, is in force.
func (f *Freeze) Holds(now time.Time) bool {
	return f != nil && (f.Until.IsZero() || now.Before(f.Until))
}

// Named returns the environments that the freeze names, which for the whole fleet are none.
func (f *Freeze) Named() []string {
	if f.Environments == nil {
		return nil
	}
	return *f.Environments
}

// Covers reports whether the freeze is meant for an environment.
func (f *Freeze) Covers(environment string) bool {
	return f.Environments == nil || slices.Contains(f.Named(), environment)
}

// Subject says what is frozen.
func (f *Freeze) Subject() string {
	if f.Environments == nil {
		return "the fleet"
	}
	return english.WordSeries(f.Named(), "and")
}
