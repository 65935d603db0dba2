package machineclass

import "unicode/utf8"

// Change is one field that makes two fingerprints differ. Before and After are for
// people; one is empty where something is added or removed.
type Change struct {
	Field  string `json:"field"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

const (
	// LongestShown bounds each side of a change, in bytes, so that a plan stays small when a large value changes on many machines.
	LongestShown = 200
	// margin is how much of what two long values share is shown around their difference.
	margin   = 40
	ellipsis = "…"
)

// NewChange cuts long values down to the part in which they differ.
func NewChange(field, before, after string) Change {
	if max(len(before), len(after)) <= LongestShown {
		return Change{Field: field, Before: before, After: after}
	}
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	head, tail = max(head-margin, 0), max(tail-margin, 0)
	return Change{Field: field, Before: excerpt(before, head, tail), After: excerpt(after, head, tail)}
}

// excerpt leaves out a text's head and tail, and the middle of the rest if that is still too long.
func excerpt(text string, head, tail int) string {
	const room = LongestShown - 3*len(ellipsis) - utf8.UTFMax
	start, end := runeAt(text, head), runeAt(text, len(text)-tail)
	shown := text[start:end]
	if len(shown) > room {
		shown = shown[:runeAt(shown, room/2)] + ellipsis + shown[runeAt(shown, len(shown)-room/2):]
	}
	if start > 0 {
		shown = ellipsis + shown
	}
	if end < len(text) {
		shown += ellipsis
	}
	return shown
}

// runeAt returns where the character begins that a byte belongs to.
func runeAt(text string, i int) int {
	for earliest := max(i-utf8.UTFMax+1, 0); i > earliest && i < len(text) && !utf8.RuneStart(text[i]); {
		i--
	}
	return i
}
