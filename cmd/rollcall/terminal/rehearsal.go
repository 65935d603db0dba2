package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"

	"rollcall/domain/calendar"
	"rollcall/domain/fleet"
	"rollcall/domain/rehearsal"
)

// Rehearsal writes what one has found.
func (t *Terminal) Rehearsal(r *rehearsal.Rehearsal) {
	fmt.Fprintln(t.out, t.paint(color.Bold, r.Headline()))
	fmt.Fprint(t.out, caveat(r))
	t.Effects(r.Report)
}

// caveat is a line about a rehearsal that is not of what is saved, or empty.
func caveat(r *rehearsal.Rehearsal) string {
	switch {
	case r.Current:
		return ""
	case r.Unsaved:
		return fmt.Sprintf("This rehearsal was made %s, of an edit that is not saved.\n", calendar.Relative(r.CreatedAt, time.Now()))
	}
	return fmt.Sprintf("This rehearsal was made %s, of another revision than the one that is saved now.\n", calendar.Relative(r.CreatedAt, time.Now()))
}

// RehearsalMarkdown returns one as a pull request's comment.
func RehearsalMarkdown(r *rehearsal.Rehearsal) string {
	note := caveat(r)
	if note != "" {
		note = "> " + note + "\n"
	}
	return note + rehearsal.Markdown(rehearsal.LongestComment-len(note), r)
}

// RehearsalProgress is Progress for a rehearsal.
func (t *Terminal) RehearsalProgress(r *rehearsal.Rehearsal) {
	t.showProgress(Plain(strings.TrimSpace(r.Headline() + " " + r.Progress.Task)))
}

// Effects writes a report.
func (t *Terminal) Effects(report rehearsal.Report) {
	for line := range strings.Lines(report.Text()) {
		line = strings.TrimSuffix(line, "\n")
		if colour, coloured := colourOf(line); coloured {
			line = t.paint(colour, strings.ReplaceAll(line, "\t", "    "))
		}
		fmt.Fprintln(t.out, line)
	}
}

func colourOf(line string) (color.Attribute, bool) {
	text := strings.TrimLeft(line, " ")
	switch {
	case text == "":
	case text == line:
		return color.Bold, true
	case text[0] == '+':
		return color.FgGreen, true
	case text[0] == '-':
		return color.FgRed, true
	case strings.HasPrefix(text, "Drift") || strings.HasPrefix(text, "Not foreseen:") || strings.HasPrefix(text, "Really ran:"):
		return color.FgYellow, true
	}
	return color.Reset, false
}

// Markdown returns a plan and its rehearsals as a pull request's comment. With rehearsals, the plan gets a quarter of that.
func Markdown(plan *fleet.Plan, rehearsals []*rehearsal.Rehearsal) string {
	var text strings.Builder
	New(&text, "never").Plan(plan, "Plan:")
	for _, warning := range plan.Warnings {
		fmt.Fprintln(&text, "Warning:", shortened(Plain(warning)))
	}
	room := rehearsal.LongestComment
	if len(rehearsals) > 0 {
		room /= 4
	}
	const heading = "### Plan\n\n"
	comment := heading + rehearsal.Block(text.String(), room-len(heading))
	if len(rehearsals) == 0 {
		return comment
	}
	return comment + "\n" + rehearsal.Markdown(rehearsal.LongestComment-room-1, rehearsals...)
}
