package rollout

import (
	"regexp"
	"slices"
	"strings"
)

// DiffStarts returns how the text of a changed task starts when it is a diff.
func DiffStarts() []string { return []string{"--- before", "diff skipped: "} }

// diffHeader matches no text of a file, since each line of that starts with a sign or a space.
var diffHeader = regexp.MustCompile(`(?m)^--- before(?:: (.*))?\n\+\+\+ after(?:: (.*))?\n@@ `)

// WithoutDiff returns the line with the names of the files that it changes in place of their text.
// In a dry run every change counts as a diff, since a module can write one in any form.
func (l Line) WithoutDiff(dryRun bool) Line {
	isDiff := dryRun || slices.ContainsFunc(DiffStarts(), func(start string) bool { return strings.HasPrefix(l.Text, start) })
	if l.Status != StatusChanged || l.Text == "" || !isDiff {
		return l
	}
	var files []string
	for _, header := range diffHeader.FindAllStringSubmatch(l.Text, -1) {
		file := header[1]
		if file == "" {
			file = header[2]
		}
		if file = strings.TrimSuffix(file, " (content)"); file != "" {
			files = append(files, strings.TrimSuffix(file, " (file attributes)"))
		}
	}
	l.Text = strings.Join(append(slices.Compact(files), "(Only operators and approvers see the text of a change.)"), "\n")
	return l
}
