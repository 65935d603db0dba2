package revision

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/revision/playscan"
)

var (
	patternTerm = regexp.MustCompile(`(?:\[[^\]]*\]|[^\s,:\[])+`)
	subscript   = regexp.MustCompile(`\[-?\d*(:-?\d*)?\]$`)
)

// hostPattern is the terms of one of Ansible's patterns.
type hostPattern []string

func parsePattern(pattern string) hostPattern { return patternTerm.FindAllString(pattern, -1) }

// mayMatch reports whether a pattern can pick a host. It errs towards yes, for subscripts and regular expressions.
func (p hostPattern) mayMatch(host string, groups []string) bool {
	var picks, picked bool
	for _, term := range p {
		name, _, hasSubscript := strings.Cut(strings.TrimLeft(term, "!&"), "[")
		isName := func(candidate string) bool {
			matched, _ := path.Match(name, candidate) // without brackets, a bad pattern is one that matches nothing
			return matched
		}
		if hasSubscript && !subscript.MatchString(term) {
			name += "*"
		}
		isRegexp := strings.HasPrefix(name, "~")
		matches := isRegexp || name == playscan.AllHosts || name == "ungrouped" || isName(host) || slices.ContainsFunc(groups, isName)
		switch term[0] {
		case '!':
			if matches && !isRegexp && !hasSubscript && name != "ungrouped" {
				return false
			}
		case '&':
			if !matches {
				return false
			}
		default:
			picks, picked = true, picked || matches
		}
	}
	return picked || !picks
}
