package form

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// A node set with more nodes or bytes than this is opened with most nodes folded away.
const (
	mostNodesUnfolded = 1000
	mostTextUnfolded  = 32 << 10
	nodesLeftInView   = 10
)

// A fold is a comment that stands for lines of the saved text.
const foldFormat = "# Lines %d to %d hold more nodes. They stay as they are; keep this comment.\n"

var foldComment = regexp.MustCompile(`^\s*# Lines (\d{1,9}) to (\d{1,9}) hold more nodes\.`)

// Fold returns the text of a node set as it is opened for editing. Of many nodes
// only the last few are left, after which new ones belong. If a node is named,
// that and the very last are left, also of more than a form shows.
func Fold(text, node string) string { return FoldEdit(text, text, node) }

// FoldEdit is Fold for an edit of the saved text. The nodes that it changes stay in view.
func FoldEdit(edited, saved, node string) string {
	editor, _, err := source.EditTree(edited)
	if err != nil {
		return edited
	}
	nodes := editor.Entries("spec", "nodes")
	inView := nodesLeftInView
	switch {
	case node != "" && len(nodes) > MostRows:
		inView = 1
	case len(nodes) <= inView || len(nodes) <= mostNodesUnfolded && len(edited) <= mostTextUnfolded:
		return edited
	}
	original := editor
	if saved != edited {
		if original, _, err = source.EditTree(saved); err != nil {
			return edited
		}
	}
	savedNodes := map[string]source.KeyLines{}
	for _, entry := range original.Entries("spec", "nodes") {
		savedNodes[entry.Key.Value] = entry
	}
	var out strings.Builder
	lines, from, to := editor.Lines(), 0, 0 // from and to are the saved lines that the next comment stands for
	endFold := func() {
		if from < to {
			fmt.Fprintf(&out, "%*s"+foldFormat, nodes[0].Key.Column-1, "", from+1, to)
		}
		from = to
	}
	out.WriteString(strings.Join(lines[:nodes[0].Above], ""))
	for i, entry := range nodes {
		own, was := lines[entry.Above:entry.To], savedNodes[entry.Key.Value]
		if entry.Key.Value == node || i >= len(nodes)-inView || was.Above < to || !slices.Equal(own, original.Lines()[was.Above:was.To]) {
			endFold()
			out.WriteString(strings.Join(own, ""))
			continue
		}
		if was.Above > to {
			endFold()
			from = was.Above
		}
		to = was.To
	}
	out.WriteString(strings.Join(lines[nodes[len(nodes)-1].To:], ""))
	return out.String()
}

// Folds counts the comments in a text that stand for folded lines.
func Folds(text string) (count int) {
	for line := range strings.Lines(text) {
		if foldComment.MatchString(line) {
			count++
		}
	}
	return count
}

// Unfolded is an edited text with its folded lines put back.
type Unfolded struct {
	Text string
	// edited has for each line its number in the edited text.
	edited []int
}

// Unfold puts back the lines that Fold took out of saved.
func Unfold(edited, saved string) (Unfolded, error) {
	savedLines := slices.Collect(strings.Lines(saved))
	var whole Unfolded
	var out strings.Builder
	number, next := 0, 1
	for line := range strings.Lines(edited) {
		number++
		lines := []string{line}
		if fold := foldComment.FindStringSubmatch(line); fold != nil {
			from, _ := strconv.Atoi(fold[1])
			to, _ := strconv.Atoi(fold[2])
			if from < next || to < from || to > len(savedLines) {
				return whole, fault.New(fault.Invalid, "The comment on line %d stands for nodes that are not shown, and was changed or repeated; undo that.", number)
			}
			lines, next = savedLines[from-1:to], to+1
		}
		for _, line := range lines {
			out.WriteString(line)
			whole.edited = append(whole.edited, number)
		}
	}
	whole.Text = out.String()
	return whole, nil
}

// EditedLine returns the line of the edited text that a line of the whole came from.
func (u Unfolded) EditedLine(line int) int {
	if line < 1 || len(u.edited) == 0 {
		return line
	}
	return u.edited[min(line, len(u.edited))-1]
}
