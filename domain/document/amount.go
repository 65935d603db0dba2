package document

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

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
	amount, ok := parseAmount(string(text))
	if !ok || amount.Percent && amount.Number > 100 {
		return fmt.Errorf("%.80q is not an amount; write a count such as 2, or a percentage up to 100%%", text)
	}
	*a = amount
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

// Surge is an Amount that may exceed 100%.
type Surge struct{ Amount }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Surge) UnmarshalText(text []byte) error {
	amount, ok := parseAmount(string(text))
	if !ok || amount.Number > mostReplicas {
		return fmt.Errorf("%.80q is not an amount; write a count such as 2, or a percentage such as 25%%", text)
	}
	s.Amount = amount
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Surge) UnmarshalJSON(data []byte) error {
	return s.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

func parseAmount(text string) (Amount, bool) {
	digits, percent := strings.CutSuffix(text, "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	return Amount{Number: number, Percent: percent}, err == nil && number >= 0
}
