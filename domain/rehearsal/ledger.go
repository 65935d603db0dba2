package rehearsal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The limits of what is stored. What they cut is still compared whole.
const (
	// MostLines and LongestLine, in bytes, bound one diff.
	MostLines   = 200
	LongestLine = 500
	// MostBytes bounds the distinct diffs of one batch. A rehearsal is one batch.
	MostBytes = 32 << 20
	// mostSurprises bounds those that are kept of one machine.
	mostSurprises = 20
)

// sumSign starts the name and the value that stand for what was cut. Neither is shown.
const sumSign = "\uE002"

// Ledger is the effects of a run as they are stored. Its JSON tags are a format.
type Ledger struct {
	// Shapes are by ID. They have names in place of machines' own values.
	Shapes map[string]Shape
	Looks  []Look

	ids   map[Shape]string
	bytes int
}

// Look is one machine's part of a Ledger.
type Look struct {
	Machine string `json:"machine"`
	Marks   []Mark `json:"marks,omitempty"`
	// Seen is the ID of a shape whose Place lists those of all the tasks that the machine came to.
	Seen      string     `json:"seen,omitempty"`
	Surprises []Surprise `json:"surprises,omitempty"`
}

// Mark is a shape on one machine.
type Mark struct {
	Shape string `json:"shape"`
	// Values go in place of the shape's names, in order.
	Values []string `json:"values,omitempty"`
	// Sum is the substance of the whole diff.
	Sum    string    `json:"sum,omitempty"`
	Drift  Drift     `json:"drift,omitempty"`
	Varies []Pattern `json:"varies,omitempty"`
}

// ShapeIDs returns those that the looks need.
func (l *Ledger) ShapeIDs() []string {
	ids := map[string]bool{}
	for _, look := range l.Looks {
		ids[look.Seen] = true
		for _, mark := range look.Marks {
			ids[mark.Shape] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// Continue puts before each machine's effects those of an earlier run of the same rollout, without their shapes.
func (l *Ledger) Continue(earlier *Ledger) {
	had := make(map[string]Look, len(earlier.Looks))
	for _, look := range earlier.Looks {
		had[look.Machine] = look
	}
	for i, look := range l.Looks {
		if before, found := had[look.Machine]; found {
			l.Looks[i] = look.after(before)
		}
	}
}

func (l Look) after(earlier Look) Look {
	l.Marks = slices.Concat(earlier.Marks, slices.DeleteFunc(slices.Clone(l.Marks), func(mark Mark) bool {
		return slices.ContainsFunc(earlier.Marks, func(had Mark) bool { return had.Shape == mark.Shape && slices.Equal(had.Values, mark.Values) })
	}))
	l.Surprises = slices.Concat(earlier.Surprises, l.Surprises)
	return l
}

// Add enters a machine.
func (l *Ledger) Add(seen *Observation, surprises ...Surprise) {
	look := Look{Machine: seen.Machine, Marks: make([]Mark, len(seen.Steps)), Surprises: surprises[:min(len(surprises), mostSurprises)]}
	look.Seen = l.intern(Shape{Place: strings.Join(seen.seen, "\n")})
	own := seen.ownValues()
	for i, step := range seen.Steps {
		mark, shape := Mark{Sum: substance(step.Diff, step.Varies), Drift: step.Drift, Varies: step.Varies}, step.Shape
		for _, text := range []*string{&shape.Task, &shape.Item, &shape.Path, &shape.Says} {
			*text, mark.Values = factorLine(*text, own, nil, mark.Values)
		}
		values := mark.Values
		shape.Diff, mark.Values = factorDiff(step, own, MostLines, values)
		if l.bytes+len(shape.Diff) > MostBytes && l.ids[shape] == "" {
			shape.Diff, mark.Values = factorDiff(step, own, 0, values)
		}
		mark.Shape = l.intern(shape)
		look.Marks[i] = mark
	}
	l.Looks = append(l.Looks, look)
}

func (l *Ledger) intern(shape Shape) string {
	if id, known := l.ids[shape]; known {
		return id
	}
	if l.ids == nil {
		l.ids, l.Shapes = map[Shape]string{}, map[string]Shape{}
	}
	id := sumOf(fmt.Sprintf("%#v", shape))
	l.ids[shape], l.Shapes[id] = id, shape
	l.bytes += len(shape.Diff)
	return id
}

// factorDiff keeps some lines of a diff. What it cuts becomes a value too: its sum, named by the sum of its factored
// text. So machines whose diffs differ only beyond the cut, and in more than their own values, stay apart.
func factorDiff(step Step, own []Value, mostLines int, values []string) (string, []string) {
	if step.Diff == "" {
		return "", values
	}
	lines := strings.Split(step.Diff, "\n")
	standIn := func(shown string, cut ...string) string {
		factored := make([]string, len(cut))
		for i, line := range cut {
			factored[i], _ = factorLine(line, own, step.Varies, nil)
		}
		values = append(values, sumSign+sumOf(cut...))
		return shown + opens + sumSign + sumOf(factored...) + closes
	}
	kept := min(len(lines), mostLines)
	for i, line := range lines[:kept] {
		if len(line) <= LongestLine {
			lines[i], values = factorLine(line, own, step.Varies, values)
			continue
		}
		var start string
		start, values = factorLine(cutLine(line), own, nil, values)
		lines[i] = standIn(start, line)
	}
	if kept < len(lines) {
		lines = append(lines[:kept], standIn(cutNote(len(lines)-kept), lines[kept:]...))
	}
	return strings.Join(lines, "\n"), values
}

// cutLine ends at a word where it can, since machines' own values shift the rest.
func cutLine(line string) string {
	start := line[:LongestLine]
	if i := strings.LastIndexAny(start, " ,;"); i > LongestLine/2 {
		start = start[:i]
	}
	return strings.ToValidUTF8(start, "") + " … (the line is cut)"
}

func cutNote(lines int) string { return fmt.Sprintf("… %s cut", count(lines, "more line")) }

// briefly returns an effect whose diff is within the limits.
func briefly(shape Shape) Effect {
	if strings.Count(shape.Diff, "\n") > MostLines || len(shape.Diff) > LongestLine {
		diff, values := factorDiff(Step{Shape: shape}, nil, MostLines, nil)
		shape.Diff, _ = fill(diff, values, asValue)
	}
	return effectOf(shape, "")
}

func asValue(_, value string) string { return either(strings.HasPrefix(value, sumSign), "", value) }

func asName(name, _ string) string {
	switch {
	case strings.HasPrefix(name, sumSign):
		return ""
	case name == timeName || name == variesName:
		return "‹" + name + "›"
	}
	return "{{ " + name + " }}"
}

// trueShape returns a shape as its machine had it.
func (l *Ledger) trueShape(mark Mark) Shape {
	shape, values := l.Shapes[mark.Shape], mark.Values
	for _, text := range shape.texts() {
		*text, values = fill(*text, values, asValue)
	}
	return shape
}

// Paths returns every one that an effect changes, sorted.
func (l *Ledger) Paths() []string {
	var paths []string
	found := map[string]bool{"": true}
	for _, look := range l.Looks {
		for _, mark := range look.Marks {
			shape := l.Shapes[mark.Shape]
			before := strings.Count(shape.Task, opens) + strings.Count(shape.Item, opens)
			if path, _ := fill(shape.Path, mark.Values[before:], asValue); !found[path] {
				found[path], paths = true, append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}
