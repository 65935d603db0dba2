package constraints

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

const (
	units   = "MGTPEZY"
	decimal = `^((?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,2})?)`
	// mostVolumes bounds what one directive can ask for.
	mostVolumes = 10_000
)

var (
	constraintSize = regexp.MustCompile(decimal + `([MGTP]?)$`)
	directiveSize  = regexp.MustCompile(decimal + `([` + units + `])(?:i?B)?$`)
	volumeSize     = regexp.MustCompile(decimal + `(?:([` + units + `])i?B?)?$`)
	poolName       = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]*$`)
	wholeNumber    = regexp.MustCompile(`^[-+]?[0-9]+$`)
)

// Size is a number of MiB.
type Size int

// parseSize rounds up, in exact arithmetic. The pattern captures a number and its unit.
func parseSize(written string, pattern *regexp.Regexp, remedy string) (Size, error) {
	parts := pattern.FindStringSubmatch(written)
	if parts == nil {
		return 0, errors.New(remedy)
	}
	number, _ := new(big.Rat).SetString(parts[1])
	scaled := new(big.Int).Lsh(number.Num(), uint(10*strings.Index(units, parts[2])))
	whole, rest := new(big.Int).QuoRem(scaled, number.Denom(), new(big.Int))
	if whole.Add(whole, big.NewInt(int64(rest.Sign()))); !whole.IsInt64() {
		return 0, errors.New("no machine has that much; check the unit")
	}
	return Size(whole.Int64()), nil
}

// String uses the largest unit that leaves a whole number.
func (s Size) String() string {
	unit := 0
	for ; s > 0 && s%1024 == 0 && units[unit] != 'P'; unit++ {
		s /= 1024
	}
	return strconv.Itoa(int(s)) + units[unit:unit+1]
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) (err error) {
	if *s, err = parseSize(string(text), volumeSize, "write one such as 512M, 10G or 1.5T"); err != nil {
		return fmt.Errorf("%.80q is not a size: %w", text, err)
	}
	return nil
}

// Directive asks for volumes. An empty pool and a zero size leave them to the defaults.
type Directive struct {
	Pool  string
	Size  Size
	Count int
}

// ParseDirective reads a pool, a size and a count, in any order and with commas between.
func ParseDirective(text string) (Directive, error) {
	var directive Directive
	given := map[string]bool{}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		part, err := directive.set(field)
		if err == nil && given[part] {
			err = fmt.Errorf("%.80q is a second %s; keep one", field, part)
		}
		if err != nil {
			return Directive{}, fmt.Errorf("bad storage directive %.80q: %w", text, err)
		}
		given[part] = true
	}
	if len(given) == 0 {
		return Directive{}, errors.New("a storage directive needs a pool, a size or a count, such as fast,100G,2")
	}
	directive.Count = cmp.Or(directive.Count, 1)
	return directive, nil
}

func (d *Directive) set(field string) (part string, err error) {
	switch {
	case poolName.MatchString(field):
		d.Pool = field
		return "pool", nil
	case wholeNumber.MatchString(field):
		if d.Count, err = strconv.Atoi(field); err != nil || d.Count < 1 || d.Count > mostVolumes {
			return "", fmt.Errorf("a number without a unit is a count; use 1 to %d", mostVolumes)
		}
		return "count", nil
	}
	remedy := fmt.Sprintf("%.80q is no pool (fast), size (100G) or count (2); check its letter case, and leave out spaces", field)
	d.Size, err = parseSize(field, directiveSize, remedy)
	return "size", err
}

// String returns a form that ParseDirective reads back.
func (d Directive) String() string {
	var fields []string
	if d.Pool != "" {
		fields = append(fields, d.Pool)
	}
	if d.Size > 0 {
		fields = append(fields, d.Size.String())
	}
	return strings.Join(append(fields, strconv.Itoa(max(d.Count, 1))), ",")
}

// MarshalText implements encoding.TextMarshaler.
func (d Directive) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Directive) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDirective(string(text))
	return err
}
