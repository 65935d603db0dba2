package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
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

// expandPattern returns the hosts that a name with ranges stands for, and its port or 0.
func expandPattern(pattern string) (names []string, port int, err error) {
	if !strings.ContainsAny(pattern, "[:") {
		return []string{pattern}, 0, nil
	}
	if len(pattern) > longestPattern {
		return nil, 0, errors.New("it is too long for the name of a host")
	}
	rest, port := splitPort(pattern)
	names = []string{""}
	for {
		head, tail, found := strings.Cut(rest, "[")
		steps := []string{""}
		if found {
			var bounds string
			if bounds, rest, found = strings.Cut(tail, "]"); !found {
				return nil, 0, errRangeSyntax
			}
			if steps, err = expandRange(bounds, maxHosts/len(names)); err != nil {
				return nil, 0, err
			}
		}
		longer := make([]string, 0, len(names)*len(steps))
		for _, name := range names {
			for _, step := range steps {
				longer = append(longer, name+head+step)
			}
		}
		if names = longer; !found {
			return names, port, nil
		}
	}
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

// expandRange returns from one to limit steps, or an error.
func expandRange(written string, limit int) ([]string, error) {
	bounds := strings.Split(written+":1", ":")
	if len(bounds) != 3 && len(bounds) != 4 {
		return nil, errRangeSyntax
	}
	from, to, width := cmp.Or(bounds[0], "0"), bounds[1], 0
	if len(from) > 1 && from[0] == '0' {
		if width = len(from); width != len(to) {
			return nil, errors.New("a range that starts with a zero needs ends of equal length, such as [001:120]")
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
		return nil, errTooManyHosts
	case err != nil || step == 0 || first < 0 || last < 0:
		return nil, errRangeSyntax
	case first != last && (first > last) != (step < 0):
		return nil, errReversed
	}
	if step < 0 {
		last += 2 // counting down, Ansible stops short of the end plus one
	}
	switch {
	case step < 0 && (last < 0 || first < last):
		return nil, errReversed
	case (last-first)/step >= limit:
		return nil, errTooManyHosts
	}
	steps := make([]string, (last-first)/step+1)
	for i := range steps {
		steps[i] = spell(first + i*step)
	}
	return steps, nil
}
