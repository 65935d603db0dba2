package rehearsal

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// widestTask is how far the column of paths moves for a long name.
const widestTask = 32

// Text returns the rehearsal for a terminal.
func (r *Rehearsal) Text() string { return Visible(r.Headline()) + "\n" + r.Report.Text() }

// Text returns the report for a terminal. It has no control codes, whoever made the report.
func (r Report) Text() string {
	var out strings.Builder
	for _, surprise := range r.Surprises {
		fmt.Fprintf(&out, "\nSurprise on %s\n  Foreseen:\n", surprise.Machine)
		if surprise.Foreseen == nil {
			out.WriteString("    no change\n")
		} else {
			writeEffects(&out, "    ", *surprise.Foreseen)
		}
		out.WriteString("  Real:\n")
		writeEffects(&out, "    ", surprise.Real)
	}
	for _, section := range r.Sections() {
		fmt.Fprintf(&out, "\n%-14s %s%s\n", section.Count(), Some(section.Machines), either(section.Likeness == "", "", ": "+section.Likeness))
		writeEffects(&out, "  ", section.Effects...)
		for _, task := range section.Without {
			fmt.Fprintf(&out, "  Not here: %s\n", task)
		}
		for _, doubt := range section.Unforeseen {
			fmt.Fprintf(&out, "  %s: “%s”. %s\n", doubt.Label(), doubt.Task, doubt.Reason)
		}
	}
	if len(r.Unchanged) > 0 {
		fmt.Fprintf(&out, "\n%s unchanged: %s\n", count(len(r.Unchanged), "machine"), Some(r.Unchanged))
	}
	for _, gap := range r.Gaps() {
		fmt.Fprintf(&out, "\n%s: %s\n  %s\n", gap.Title, Some(gap.Machines), gap.Message)
	}
	return Visible(out.String())
}

func (e Effect) title() string { return e.Task + either(e.Handler, " (handler)", "") }

func writeEffects(out *strings.Builder, indent string, effects ...Effect) {
	width := 0
	for _, effect := range effects {
		width = min(max(width, utf8.RuneCountInString(effect.title())), widestTask)
	}
	for i, effect := range effects {
		title := effect.title()
		detail := strings.TrimSpace(effect.Subject() + "  " + effect.Summary)
		if i > 0 && effects[i-1].title() == title && detail != "" { // the next item of a loop
			title = ""
		}
		out.WriteString(strings.TrimRight(fmt.Sprintf("%s%-*s  %s", indent, width, title, detail), " ") + "\n")
		for line := range strings.Lines(effect.Diff) {
			if line[0] == '+' || line[0] == '-' {
				line = line[:1] + " " + line[1:]
			}
			out.WriteString(indent + "  " + strings.TrimSuffix(line, "\n") + "\n")
		}
		if note := effect.DriftNote(); note != "" {
			out.WriteString(indent + "  " + note + "\n")
		}
	}
}
