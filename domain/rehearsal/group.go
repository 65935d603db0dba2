package rehearsal

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"rollcall/domain/rollout"
)

// line is one of a shape's.
type line struct {
	field int
	text  string
	// names counts the values that it takes.
	names int
}

// grouper puts machines together whose effects read the same.
//
// A value is not a machine's own wherever it stands: on web-1, "upstream web-1" is the same line as on
// every other machine. So a line keeps its names only if more machines have it with them than without.
type grouper struct {
	*Ledger
	lines map[string][]line // by shape
	// counts has how many machines have each line of each task, by hash.
	counts map[uint64]int
	hash   maphash.Hash
}

func newGrouper(l *Ledger) *grouper {
	g := &grouper{Ledger: l, lines: make(map[string][]line, len(l.Shapes)), counts: map[uint64]int{}}
	for id, shape := range l.Shapes {
		for field, text := range shape.texts() {
			for one := range strings.SplitSeq(*text, "\n") {
				if one != "" {
					g.lines[id] = append(g.lines[id], line{field, one, strings.Count(one, opens)})
				}
			}
		}
	}
	for _, look := range l.Looks {
		for _, mark := range look.Marks {
			g.eachLine(mark, func(_ line, _ []string, named, plain uint64) {
				g.counts[plain]++
				if named != plain {
					g.counts[named]++
				}
			})
		}
	}
	return g
}

// eachLine gives the hashes of a mark's lines, with names and with values.
func (g *grouper) eachLine(mark Mark, visit func(l line, values []string, named, plain uint64)) {
	place, values := g.Shapes[mark.Shape].Place, mark.Values
	for _, l := range g.lines[mark.Shape] {
		own := values[:l.names]
		values = values[l.names:]
		named := g.hashOf(place, l, nil)
		plain := named
		if l.names > 0 {
			plain = g.hashOf(place, l, own)
		}
		visit(l, own, named, plain)
	}
}

func (g *grouper) hashOf(place string, l line, values []string) uint64 {
	g.hash.Reset()
	g.hash.WriteString(place)
	g.hash.WriteByte(byte(l.field))
	rest := l.text
	for _, value := range values {
		var before string
		before, rest, _ = strings.Cut(rest, opens)
		_, rest, _ = strings.Cut(rest, closes)
		g.hash.WriteString(before)
		g.hash.WriteString(value)
	}
	g.hash.WriteString(rest)
	return g.hash.Sum64()
}

// keyOf is the same for the machines of one group.
func (g *grouper) keyOf(look Look) (key uint64) {
	type link struct {
		key    uint64
		module string
		doubt  rollout.Doubt
		drift  Drift
	}
	for _, mark := range look.Marks {
		shape := g.Shapes[mark.Shape]
		key = maphash.Comparable(g.hash.Seed(), link{key, shape.Module, shape.Doubt, mark.Drift})
		g.eachLine(mark, func(_ line, _ []string, named, plain uint64) {
			if g.counts[named] > g.counts[plain] {
				plain = named
			}
			key = maphash.Comparable(g.hash.Seed(), [2]uint64{key, plain})
		})
	}
	return key
}

// shown returns a shape as its group reads it.
func (g *grouper) shown(mark Mark) Shape {
	shape := g.Shapes[mark.Shape]
	var fields [5][]string
	g.eachLine(mark, func(l line, values []string, named, plain uint64) {
		put := asValue
		if g.counts[named] > g.counts[plain] {
			put = asName
		}
		text, _ := fill(l.text, values, put)
		fields[l.field] = append(fields[l.field], text)
	})
	for field, text := range shape.texts() {
		*text = strings.Join(fields[field], "\n")
	}
	return shape
}

// groups returns the looks of each, the largest first.
func (g *grouper) groups() (groups [][]Look) {
	positions := map[uint64]int{}
	for _, look := range g.Looks {
		key := g.keyOf(look)
		if _, known := positions[key]; !known {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], look)
	}
	slices.SortStableFunc(groups, func(a, b []Look) int { return cmp.Or(len(b)-len(a), len(a[0].Marks)-len(b[0].Marks)) })
	return groups
}

// Alike returns observations in the groups that a report would have.
func Alike(observations []*Observation) (alike [][]*Observation) {
	var ledger Ledger
	named := make(map[string]*Observation, len(observations))
	for _, seen := range observations {
		named[seen.Machine] = seen
		ledger.Add(seen)
	}
	for _, looks := range newGrouper(&ledger).groups() {
		group := make([]*Observation, len(looks))
		for i, look := range looks {
			group[i] = named[look.Machine]
		}
		alike = append(alike, group)
	}
	return alike
}
