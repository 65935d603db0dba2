package document

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Policy says how a node set is rolled out.
type Policy struct {
	// BatchSize is how many machines run at once. Without it, all do.
	BatchSize *Amount `json:"batchSize,omitempty"`
	// MaxFailures is how many machines may fail before no further batch starts.
	MaxFailures Amount `json:"maxFailures,omitzero"`
	// MaxSurge is how many VMs a pool may have beyond its replicas.
	MaxSurge *Surge `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many of its replicas a pool may lack.
	MaxUnavailable *Amount `json:"maxUnavailable,omitempty"`
	Guards
}

func (p *Policy) validate(at source.Place, report *fault.Report) {
	p.Guards.validate(at, report)
	if p.BatchSize != nil && p.BatchSize.Number == 0 {
		report.Errorf(at.Field("batchSize"), "a batch needs at least one machine; leave this field out to run all at once")
	}
}

// Amount is a number of machines, or a percentage of those in a rollout.
type Amount struct {
	Number  int
	Percent bool
}

// Of returns the amount out of total, rounded down.
func (a Amount) Of(total int) int {
	if a.Percent {
		return total * a.Number / 100
	}
	return a.Number
}

// OfRoundedUp returns the amount out of total, rounded up.
func (a Amount) OfRoundedUp(total int) int {
	if a.Percent {
		return (total*a.Number + 99) / 100
	}
	return a.Number
}

func (a Amount) String() string {
	if a.Percent {
		return strconv.Itoa(a.Number) + "%"
	}
	return strconv.Itoa(a.Number)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || number < 0 || percent && number > 100 {
		return fmt.Errorf("%.80q is not an amount; write a count such as 2, or a percentage up to 100%%", text)
	}
	*a = Amount{Number: number, Percent: percent}
	return nil
}

// MarshalJSON writes a count as a number, and a percentage as text.
func (a Amount) MarshalJSON() ([]byte, error) {
	if a.Percent {
		return json.Marshal(a.String())
	}
	return json.Marshal(a.Number)
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) error {
	return a.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}
