package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxHosts       = 200_000
	longestPattern = 1000
	letters        = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	errTooManyHosts = fmt.Errorf("it makes more than the limit of %d hosts; narrow the range", maxHosts)
	errReversed     = errors.New("the range is reversed, so it names no host; put the lower end first")
	errRangeSyntax  = errors.New("a range is [start:end] or [start:end:step], in numbers or single letters, such as web[01:20]")
)

var (
	bracketedWithPort = regexp.MustCompile(`^\[(.+)\]:([0-9]+)$`)
	withPort          = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])*):([0-9]+)$`)
	// Ansible splits a port off only what it takes for an address.
	addressSyntax = regexp.MustCompile(strings.NewReplacer(
		"LABEL", `(?:(?:[\pL\pN_]|`+rangeSyntax+`)(?:[-\pL\pN_]|`+rangeSyntax+`)*)?(?:[\pL\pN]|`+rangeSyntax+`)`,
		"HEX", `(?:[0-9a-f]{1,4}|\[[0-9a-f]+:[0-9a-f]+(?::[0-9]+)?\])`,
	).Replace(`(?i)^(?:LABEL(?:\.LABEL)*$|(?:HEX:){7}HEX|(?:HEX:){1,6}:|::)`))
)

const rangeSyntax = `\[(?:[a-z]:[a-z]|[0-9]+:[0-9]+)(?::[0-9]+)?\]`

// hostPattern is a name with ranges, which knows its size before it is expanded.
type hostPattern struct {
	ranges []hostRange
	tail   string
	count  int
	port   int // or 0
}

// hostRange is a range with the text before it.
type hostRange struct {
	head  string
	count int
	spell func(index int) string
}

func parsePattern(pattern string) (hostPattern, error) {
	parsed := hostPattern{tail: pattern, count: 1}
	if !strings.ContainsAny(pattern, "[:") {
		return parsed, nil
	}
	if len(pattern) > longestPattern {
		return hostPattern{}, errors.New("it is too long for the name of a host")
	}
	parsed.tail, parsed.port = splitPort(pattern)
	for strings.Contains(parsed.tail, "[") {
		head, rest, _ := strings.Cut(parsed.tail, "[")
		bounds, rest, closed := strings.Cut(rest, "]")
		if !closed {
			return hostPattern{}, errRangeSyntax
		}
		steps, err := parseRange(bounds, maxHosts/parsed.count)
		if err != nil {
			return hostPattern{}, err
		}
		steps.head = head
		parsed.ranges, parsed.tail, parsed.count = append(parsed.ranges, steps), rest, parsed.count*steps.count
	}
	return parsed, nil
}

// name returns one of the hosts. The last range runs fastest.
func (p hostPattern) name(index int) string {
	name := p.tail
	for _, steps := range slices.Backward(p.ranges) {
		name = steps.head + steps.spell(index%steps.count) + name
		index /= steps.count
	}
	return name
}

func splitPort(pattern string) (address string, port int) {
	address = pattern
	for _, syntax := range []*regexp.Regexp{bracketedWithPort, withPort} {
		if parts := syntax.FindStringSubmatch(address); parts != nil {
			address = parts[1]
			port, _ = strconv.Atoi(parts[2])
		}
	}
	if !addressSyntax.MatchString(address) {
		return pattern, 0
	}
	return address, port
}

// parseRange returns from one to limit steps, or an error.
func parseRange(written string, limit int) (hostRange, error) {
	bounds := strings.Split(written+":1", ":")
	if len(bounds) != 3 && len(bounds) != 4 {
		return hostRange{}, errRangeSyntax
	}
	from, to, width := cmp.Or(bounds[0], "0"), bounds[1], 0
	if len(from) > 1 && from[0] == '0' {
		if width = len(from); width != len(to) {
			return hostRange{}, errors.New("a range that starts with a zero needs ends of equal length, such as [001:120]")
		}
	}
	spell := func(n int) string { return fmt.Sprintf("%0*d", width, n) }
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	if len(from) == 1 && len(to) == 1 && strings.Contains(letters, from) && strings.Contains(letters, to) {
		first, last, firstErr, lastErr = strings.Index(letters, from), strings.Index(letters, to), nil, nil
		spell = func(n int) string { return letters[n : n+1] }
	}
	step, stepErr := strconv.Atoi(bounds[2])
	switch err := errors.Join(firstErr, lastErr, stepErr); {
	case errors.Is(err, strconv.ErrRange):
		return hostRange{}, errTooManyHosts
	case err != nil || step == 0 || first < 0 || last < 0:
		return hostRange{}, errRangeSyntax
	case first != last && (first > last) != (step < 0):
		return hostRange{}, errReversed
	}
	if step < 0 {
		last += 2 // counting down, Ansible stops short of the end plus one
	}
	switch {
	case step < 0 && (last < 0 || first < last):
		return hostRange{}, errReversed
	case (last-first)/step >= limit:
		return hostRange{}, errTooManyHosts
	}
	return hostRange{count: (last-first)/step + 1, spell: func(index int) string { return spell(first + index*step) }}, nil
}
