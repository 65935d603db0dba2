package rehearsal

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/value"
)

// A shape has a name between these two where a value stood. Visible keeps them out of any other text.
const (
	opens  = "\uE000"
	closes = "\uE001"
)

// The names of values that no variable gives.
const (
	timeName   = "a time"
	variesName = "varies"
)

// Value is one that a machine has, and others may not.
type Value struct{ Name, Text string }

// ValuesOf returns the scalars in a variable.
func ValuesOf(name string, content value.Value) (values []Value) {
	for _, member := range content.Members() {
		inner := name
		if content.Kind() == value.KindMap {
			inner += "." + member.Name
		}
		values = append(values, ValuesOf(inner, member.Value)...)
	}
	if kind := content.Kind(); kind != value.KindMap && kind != value.KindList && kind != value.KindVault {
		values = append(values, Value{oneLine(name), content.Text()})
	}
	return values
}

// ownFacts returns the facts that name a machine.
func ownFacts(encoded string) []Value {
	type route struct{ Address, MacAddress string }
	var facts struct {
		Hostname  string `json:"ansible_hostname"`
		FQDN      string `json:"ansible_fqdn"`
		MachineID string `json:"ansible_machine_id"`
		IPv4      route  `json:"ansible_default_ipv4"`
		IPv6      route  `json:"ansible_default_ipv6"`
	}
	_ = json.Unmarshal([]byte(encoded), &facts) // a fact of another form names nothing
	return []Value{
		{"ansible_hostname", facts.Hostname}, {"ansible_fqdn", facts.FQDN}, {"ansible_machine_id", facts.MachineID},
		{"ansible_default_ipv4.address", facts.IPv4.Address}, {"ansible_default_ipv4.macaddress", facts.IPv4.MacAddress},
		{"ansible_default_ipv6.address", facts.IPv6.Address},
	}
}

// ownValues returns a machine's, the longest first. Of equal ones, the first that was given names it.
func (o *Observation) ownValues() []Value {
	short, _, _ := strings.Cut(o.Machine, ".")
	values := slices.Concat([]Value{{"inventory_hostname", o.Machine}, {"inventory_hostname_short", short}}, o.Own)
	values = slices.DeleteFunc(values, func(v Value) bool { return strings.TrimSpace(v.Text) == "" || strings.Contains(v.Text, "\n") })
	slices.SortStableFunc(values, func(a, b Value) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	return values
}

// span is where a value stands in a line.
type span struct {
	from, to int
	name     string
}

// factorLine puts names in place of the values in a line, and appends those to taken.
func factorLine(line string, own []Value, varies []Pattern, taken []string) (string, []string) {
	spans := make([]span, 0, 8)
	add := func(found span) {
		if !slices.ContainsFunc(spans, func(other span) bool { return found.from < other.to && other.from < found.to }) {
			spans = append(spans, found)
		}
	}
	if from, to, found := varyingPart(line, varies); found {
		add(span{from, to, variesName})
	}
	for _, at := range timesIn(line) {
		add(span{at[0], at[1], timeName})
	}
	for _, v := range own {
		for from := 0; ; {
			i := strings.Index(line[from:], v.Text)
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(v.Text)
			if standsAlone(line, start, from) {
				add(span{start, from, v.Name})
			}
		}
	}
	if len(spans) == 0 {
		return line, taken
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var factored strings.Builder
	factored.Grow(len(line) + 32*len(spans))
	end := 0
	for _, s := range spans {
		for _, part := range [...]string{line[end:s.from], opens, s.name, closes} {
			factored.WriteString(part)
		}
		taken, end = append(taken, line[s.from:s.to]), s.to
	}
	factored.WriteString(line[end:])
	return factored.String(), taken
}

// standsAlone keeps web-1 from being found in web-12, and 1 in 10.0.0.1.
func standsAlone(line string, from, to int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(line) {
			return ' '
		}
		return line[i]
	}
	joins := func(edge, step int) bool {
		next := at(edge + step)
		return isWordy(at(edge)) && isWordy(next) || isDigit(at(edge)) && next == '.' && isDigit(at(edge+2*step))
	}
	return !joins(from, -1) && !joins(to-1, 1)
}

func isDigit(char byte) bool { return char >= '0' && char <= '9' }

func isWordy(char byte) bool {
	return isDigit(char) || char|0x20 >= 'a' && char|0x20 <= 'z' || char >= 0x80
}

// fill replaces each name in a text by what put makes of it and of the next value. It returns the values that are left.
func fill(text string, values []string, put func(name, value string) string) (string, []string) {
	if !strings.Contains(text, opens) {
		return text, values
	}
	var filled strings.Builder
	filled.Grow(len(text))
	for {
		before, rest, found := strings.Cut(text, opens)
		filled.WriteString(before)
		if !found {
			return filled.String(), values
		}
		var name string
		name, text, _ = strings.Cut(rest, closes)
		filled.WriteString(put(name, values[0]))
		values = values[1:]
	}
}

const (
	zonePattern    = `( ?(Z|[+-]\d\d:?\d\d|[AP]M)\b)?`
	clockPattern   = `\d\d:\d\d:\d\d([.,]\d+)?` + zonePattern
	weekdayPattern = `((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?`
	monthPattern   = `(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	datePattern    = `(\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]20\d\d\b|` + weekdayPattern + `(\d\d?[ -]` + monthPattern + `[ -]|` + monthPattern + ` +\d\d?,? )20\d\d\b)`
	compactPattern = `20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([T_-]?\d{4,12}Z?)?\b`
	// macPattern is matched only so that no part of such an address is taken for a clock.
	macPattern = `[[:xdigit:]]{2}(:[[:xdigit:]]{2}){5,}`
)

// timePattern matches dates and times as ISO 8601, date(1), mail and people write them, and seconds since 1970.
var timePattern = regexp.MustCompile(`\b(` + macPattern + `|` + datePattern + `(([T _@]|, | at )(` + clockPattern + `|\d\d?:\d\d` + zonePattern + `))?` +
	`|(` + weekdayPattern + monthPattern + ` +\d\d? +)?` + clockPattern + `|` + compactPattern + `|1[6-9]\d{8}(\d{3}){0,3}(\.\d+)?\b)`)

// timesIn first looks for the digits that every time has, since that is many times quicker than the pattern.
func timesIn(line string) [][]int {
	digits := 0
	for i := range len(line) {
		switch char := line[i]; {
		case isDigit(char):
			digits++
			if isYear := digits == 4 && line[i-3:i-1] == "20"; digits < 8 && !isYear {
				continue
			}
		case digits >= 2 && char == ':' && i+3 < len(line) && line[i+3] == ':':
		case digits == 4 && (char == '-' || char == '/') && i+3 < len(line) && line[i+3] == char:
		default:
			digits = 0
			continue
		}
		return slices.DeleteFunc(timePattern.FindAllStringIndex(line, -1), func(at []int) bool { return strings.Count(line[at[0]:at[1]], ":") >= 5 })
	}
	return nil
}
