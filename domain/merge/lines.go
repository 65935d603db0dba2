package merge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

type lineEdit struct {
	udiff.Edit
	side Side
}

// lines merges text that has no fields. Where both sides only add lines, mine come first.
func (m merger) lines(field, base, mine, theirs string) string {
	switch {
	case theirs == base, theirs == mine:
		return mine
	case mine == base:
		return theirs
	}
	edits := append(lineEdits(Mine, base, mine), lineEdits(Theirs, base, theirs)...)
	slices.SortStableFunc(edits, func(a, b lineEdit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var merged strings.Builder
	done := 0
	for len(edits) > 0 {
		start, end, count := edits[0].Start, edits[0].End, 1
		for ; count < len(edits) && (edits[count].Start < end || edits[count].Edit == edits[0].Edit); count++ {
			end = max(end, edits[count].End)
		}
		after := func(side Side) string {
			text, next := "", start
			for _, edit := range edits[:count] {
				if edit.side == side {
					text, next = text+base[next:edit.Start]+edit.New, edit.End
				}
			}
			return text + base[next:end]
		}
		where := strings.TrimPrefix(field+", line "+strconv.Itoa(strings.Count(base[:start], "\n")+1), ", ")
		merged.WriteString(base[done:start] + m.pick(where, base[start:end], after(Mine), after(Theirs)))
		edits, done = edits[count:], end
	}
	return merged.String() + base[done:]
}

// lineEdits returns a line's removal and what takes its place as one edit.
func lineEdits(side Side, before, after string) (edits []lineEdit) {
	for _, edit := range udiff.Lines(before, after) {
		if last := len(edits) - 1; last >= 0 && edits[last].End == edit.Start {
			edits[last].End, edits[last].New = edit.End, edits[last].New+edit.New
		} else {
			edits = append(edits, lineEdit{edit, side})
		}
	}
	return edits
}
