package merge

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mostPairs bounds the search for what was renamed. Past it, all is taken as removed and added.
const mostPairs = 250_000

// listing is the children of one side, each under a name by which the other sides know it too.
type listing struct {
	names []string
	parts map[string]*part
}

// children merges the entries of a mapping, or the items of a list.
func (m merger) children(at place, baseParts, myParts, theirParts []*part) (merged []*part) {
	ambiguous := repeatedNames(baseParts, myParts, theirParts)
	base, mine, theirs := m.list(baseParts, ambiguous), m.list(myParts, ambiguous), m.list(theirParts, ambiguous)
	replaced := map[string]bool{}
	myOrigins, theirOrigins := m.origins(at, base, mine, replaced), m.origins(at, base, theirs, replaced)
	mine, theirs = mine.renamed(myOrigins, theirs, theirOrigins), theirs.renamed(theirOrigins, mine, myOrigins)

	leftBehind := "" // by removing a child that stays after all, and so has its comment again
	for _, name := range m.order(at, base, mine, theirs) {
		child := cmp.Or(base.parts[name], mine.parts[name], theirs.parts[name])
		below := at.item(cmp.Or(nameOf(child), strconv.Itoa(child.index)))
		if child.key != nil {
			below = at.entry(child.key.Value)
		}
		below.isWhole = replaced[name]
		if child = m.part(below, base.parts[name], mine.parts[name], theirs.parts[name]); child == nil {
			continue
		}
		if !base.has(name) || !strings.HasPrefix(base.parts[name].above, leftBehind) {
			child.above = strings.TrimPrefix(child.above, leftBehind)
		}
		if leftBehind = ""; base.has(name) && mine.has(name) != theirs.has(name) {
			leftBehind = child.above
		}
		merged = append(merged, child)
	}
	return merged
}

// nameOf returns the key of an entry, or the name that an item has.
func nameOf(p *part) string {
	if p.key != nil {
		return p.key.Value
	}
	if name := field(p.value, "name"); name != nil {
		return name.Value
	}
	return ""
}

func repeatedNames(sides ...[]*part) map[string]bool {
	repeated := map[string]bool{"": true}
	for _, parts := range sides {
		seen := map[string]bool{}
		for _, p := range parts {
			name := nameOf(p)
			repeated[name], seen[name] = repeated[name] || seen[name], true
		}
	}
	return repeated
}

// list knows an item without a name of its own by its content.
func (m merger) list(parts []*part, ambiguous map[string]bool) listing {
	l, seen := listing{parts: map[string]*part{}}, map[string]int{}
	for _, p := range parts {
		name := nameOf(p)
		if p.key == nil && ambiguous[name] {
			name = strconv.FormatUint(m.print(p.value), 16)
		}
		seen[name]++
		name += " " + strconv.Itoa(seen[name])
		l.names, l.parts[name] = append(l.names, name), p
	}
	return l
}

func (l listing) has(name string) bool { return l.parts[name] != nil }

// stranger is a child that another listing lacks, and the last one before it that both have.
type stranger struct{ name, after string }

func (l listing) without(other listing) (strangers []stranger) {
	after := ""
	for _, name := range l.names {
		if other.has(name) {
			after = name
		} else {
			strangers = append(strangers, stranger{name, after})
		}
	}
	return strangers
}

// origins finds the children that seem new, but are old ones renamed or changed, and returns what each was.
// An item that only stands where another stood is marked as replaced.
func (m merger) origins(at place, base, side listing, replaced map[string]bool) map[string]string {
	removed, added := base.without(side), side.without(base)
	if len(removed)*len(added) > mostPairs {
		return nil
	}
	type pair struct {
		was, is         string
		likeness, place int
	}
	var pairs []pair
	for _, was := range removed {
		for _, is := range added {
			p := pair{was: was.name, is: is.name, likeness: m.likeness(at, base.parts[was.name], side.parts[is.name])}
			if was.after == is.after {
				p.place = 1
			}
			if p.likeness > 0 || p.place > 0 && base.parts[was.name].key == nil {
				pairs = append(pairs, p)
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(b.likeness-a.likeness, b.place-a.place) })
	origins, taken := map[string]string{}, map[string]bool{}
	for _, p := range pairs {
		if origins[p.is] == "" && !taken[p.was] {
			origins[p.is], taken[p.was] = p.was, true
			replaced[p.was] = replaced[p.was] || p.likeness == 0
		}
	}
	return origins
}

// likeness is above 0 for two children that are the same thing: hosts that
// are reached in the same way, or items with at least half their fields alike.
func (m merger) likeness(at place, was, is *part) (alike int) {
	if was.key != nil {
		address, port := field(was.value, "address"), field(was.value, "ssh", "port")
		if at.field == hostsField && address != nil && m.same(address, field(is.value, "address")) && m.same(port, field(is.value, "ssh", "port")) {
			return 1
		}
		return 0
	}
	fields := resolved(was.value)
	if fields.Kind != yaml.MappingNode {
		return 0
	}
	for pair := range slices.Chunk(fields.Content, 2) {
		if other := field(is.value, pair[0].Value); m.same(pair[1], other) || other != nil && m.shareAnItem(pair[1], other) {
			alike++
		}
	}
	if 2*alike < len(fields.Content)/2 {
		return 0
	}
	return alike
}

// renamed lists children under the names that they had. One keeps its new name if the other side
// has that for something else, or the result would have it twice.
func (l listing) renamed(origins map[string]string, other listing, otherOrigins map[string]string) listing {
	renamed := listing{slices.Clone(l.names), maps.Clone(l.parts)}
	for i, name := range l.names {
		if was := origins[name]; was != "" && (!other.has(name) || otherOrigins[name] == was) {
			delete(renamed.parts, name)
			renamed.names[i], renamed.parts[was] = was, l.parts[name]
		}
	}
	return renamed
}

// order returns the names of both sides. It follows the side that moved something,
// and what only the other has comes after the same child as it does there.
func (m merger) order(at place, base, mine, theirs listing) (names []string) {
	lead, other := mine, theirs
	if m.leader(at, base, mine, theirs) == Theirs {
		lead, other = theirs, mine
	}
	following := map[string][]string{}
	for _, child := range other.without(lead) {
		following[child.after] = append(following[child.after], child.name)
	}
	waiting := following[""]
	for _, name := range lead.names {
		if other.has(name) {
			names, waiting = append(names, waiting...), following[name]
		}
		names = append(names, name)
	}
	return append(names, waiting...)
}

func (m merger) leader(at place, base, mine, theirs listing) Side {
	my, their := among(mine.names, theirs), among(theirs.names, mine)
	before := among(among(base.names, mine), theirs)
	iMoved, theyMoved := !slices.Equal(among(my, base), before), !slices.Equal(among(their, base), before)
	switch {
	case slices.Equal(my, their), !theyMoved && (iMoved || mine.parts[my[0]].key != nil):
		return Mine
	case theyMoved && !iMoved:
		return Theirs
	}
	return m.choose(at.about("order"), mine.describe(my), theirs.describe(their))
}

func among(names []string, l listing) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !l.has(name) })
}

func (l listing) describe(names []string) string {
	lines := make([]string, len(names))
	for i, name := range names {
		if lines[i] = nameOf(l.parts[name]); lines[i] == "" {
			lines[i] = shown(l.parts[name].value)
		}
	}
	return strings.Join(lines, "\n")
}
