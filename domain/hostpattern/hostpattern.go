// Package hostpattern selects hosts as Ansible's --limit does. It is stricter in one way:
// a part that matches nothing and names no group is refused, since a mistyped exclusion would select too much.
package hostpattern

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fault"
)

// Inventory is what patterns are matched against, in Ansible's order. The group all is implied.
type Inventory struct {
	Hosts  []string
	Groups []Group
}

// Group has its direct members.
type Group struct {
	Name            string
	Hosts, Children []string
}

var (
	// part ends at a colon or a space, unless that is in brackets.
	part      = regexp.MustCompile(`(?:\[[^\]]*\]|\([^)]*\)|[^\s:])+`)
	subscript = regexp.MustCompile(`^(.+)\[(?:(-?\d{1,9})|(\d{1,9})[:-](\d{0,9}))\]$`)
	wildcard  = regexp.MustCompile(`\[!?\]?[^\]]*\]|.`)
)

// Select returns the hosts that the patterns select together, in the inventory's order. A host's name always means that host.
func (inv Inventory) Select(patterns []string) ([]string, error) {
	selected, err := inv.selectWith(patterns, func(name string) error {
		return fault.New(fault.Invalid, "no machine %.80q, and no group or pattern of that name has any", name)
	})
	if err == nil && len(selected) == 0 {
		return nil, fault.New(fault.Invalid, "no machine that matches all of %.80q", strings.Join(patterns, ","))
	}
	return selected, err
}

// Filter is Select for a dynamic inventory, whose groups come and go: a part may match nothing, and so may the whole.
func (inv Inventory) Filter(pattern string) ([]string, error) {
	return inv.selectWith([]string{cmp.Or(strings.TrimSpace(pattern), "all")}, func(string) error { return nil })
}

func (inv Inventory) selectWith(patterns []string, unmatched func(name string) error) ([]string, error) {
	isHost := setOf(inv.Hosts)
	var included []string
	var includes bool
	var required, excluded []map[string]bool
	for _, term := range split(patterns, isHost) {
		name := bare(term)
		hosts := []string{name}
		if !isHost[name] {
			var err error
			if hosts, err = inv.match(name); err != nil {
				return nil, err
			}
		}
		if err := unmatched(name); len(hosts) == 0 && err != nil && !inv.hasGroup(name) {
			return nil, err
		}
		switch term[0] {
		case '&':
			required = append(required, setOf(hosts))
		case '!':
			excluded = append(excluded, setOf(hosts))
		default:
			included, includes = append(included, hosts...), true
		}
	}
	if includes || len(required)+len(excluded) == 0 {
		required = append(required, setOf(included))
	}
	return slices.DeleteFunc(slices.Clone(inv.Hosts), func(host string) bool {
		return slices.ContainsFunc(required, func(hosts map[string]bool) bool { return !hosts[host] }) ||
			slices.ContainsFunc(excluded, func(hosts map[string]bool) bool { return hosts[host] })
	}), nil
}

// hasGroup also knows an empty group that is only listed as a child.
func (inv Inventory) hasGroup(name string) bool {
	return slices.ContainsFunc(inv.Groups, func(group Group) bool { return group.Name == name || slices.Contains(group.Children, name) })
}

func split(patterns []string, isHost map[string]bool) (terms []string) {
	for _, pattern := range patterns {
		for term := range strings.SplitSeq(pattern, ",") {
			if term = strings.TrimSpace(term); isHost[bare(term)] { // which may be an IPv6 address
				terms = append(terms, term)
			} else {
				terms = append(terms, part.FindAllString(term, -1)...)
			}
		}
	}
	return terms
}

func bare(term string) string {
	if strings.HasPrefix(term, "!") || strings.HasPrefix(term, "&") {
		return term[1:]
	}
	return term
}

// match takes a term that may end in [INDEX] or [FIRST:LAST].
func (inv Inventory) match(term string) ([]string, error) {
	parts := subscript.FindStringSubmatch(term)
	if parts == nil || term[0] == '~' {
		return inv.matchNames(term)
	}
	hosts, err := inv.matchNames(parts[1])
	first, _ := strconv.Atoi(parts[2] + parts[3]) // the expression admits only numbers
	if first < 0 {
		first += len(hosts)
	}
	last := len(hosts) - 1
	switch {
	case parts[2] != "":
		last = min(last, first)
	case parts[4] != "":
		given, _ := strconv.Atoi(parts[4])
		last = min(last, given)
	}
	if first < 0 || first > last {
		return nil, err
	}
	return hosts[first : last+1], err
}

func (inv Inventory) matchNames(term string) (hosts []string, _ error) {
	expression, isRegular := strings.CutPrefix(term, "~")
	if !isRegular {
		expression = wildcard.ReplaceAllStringFunc(term, translate) + "$"
	}
	matcher, err := regexp.Compile("^(?:" + expression + ")")
	if err != nil {
		return nil, fault.New(fault.Invalid, "no machine %.80q, which is no valid pattern either", term)
	}
	if matcher.MatchString("all") {
		return inv.Hosts, nil
	}
	for _, group := range inv.Groups {
		if matcher.MatchString(group.Name) {
			hosts = append(hosts, inv.members(group)...)
		}
	}
	for _, host := range inv.Hosts {
		if matcher.MatchString(host) {
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

// translate turns one character or class of a shell pattern into a regular expression.
func translate(token string) string {
	switch {
	case token == "*":
		return ".*"
	case token == "?":
		return "."
	case strings.HasPrefix(token, "[!"):
		return "[^" + token[2:]
	case len(token) > 1 && token[0] == '[':
		return strings.ReplaceAll(token, "^", `\^`)
	}
	return regexp.QuoteMeta(token)
}

// members returns a group's own hosts, and then those of its descendants, level by level.
func (inv Inventory) members(top Group) (hosts []string) {
	seen, met := map[string]bool{}, map[string]bool{top.Name: true}
	for queue := []Group{top}; len(queue) > 0; queue = queue[1:] {
		for _, host := range queue[0].Hosts {
			if !seen[host] {
				seen[host], hosts = true, append(hosts, host)
			}
		}
		for _, child := range queue[0].Children {
			i := slices.IndexFunc(inv.Groups, func(group Group) bool { return group.Name == child })
			if i >= 0 && !met[child] {
				met[child], queue = true, append(queue, inv.Groups[i])
			}
		}
	}
	return hosts
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
