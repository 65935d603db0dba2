package form

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Merge combines two edits of one text, line by line. Where both change the same
// lines it keeps mine, and counts a clash.
func Merge(base, mine, theirs string) (merged string, clashes int) {
	own := udiff.Lines(base, mine)
	edits := slices.Clone(own)
	for _, edit := range udiff.Lines(base, theirs) {
		switch {
		case slices.Contains(own, edit):
		case slices.ContainsFunc(own, func(other udiff.Edit) bool { return edit.Start < other.End && other.Start < edit.End }):
			clashes++
		default:
			edits = append(edits, edit)
		}
	}
	merged, _ = udiff.Apply(base, edits) // which fails only for edits that overlap
	return merged, clashes
}
