package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// LongestComment is how many characters a pull request's comment may have, with room to spare.
const LongestComment = 60_000

// Markdown returns rehearsals in at most limit characters. To fit, it shortens the diffs, then
// leaves out the smallest groups, and says so. Nothing that a host or a playbook wrote becomes markup.
func Markdown(limit int, rehearsals ...*Rehearsal) string {
	var blocks []string
	for _, lines := range []int{MostLines + 1, 40, 10, 0} {
		blocks = nil
		for _, r := range rehearsals {
			blocks = append(blocks, r.heading())
			blocks = append(blocks, r.blocks(lines)...)
		}
		if whole := strings.Join(blocks, "\n"); length(whole) <= limit {
			return whole
		}
	}
	// Every rehearsal keeps its summary, and gets an equal share for the rest.
	var out strings.Builder
	for _, r := range rehearsals {
		out.WriteString(Fit(limit/len(rehearsals)-1, append([]string{r.heading()}, r.blocks(0)...)) + "\n")
	}
	return Fit(limit, []string{out.String()})
}

// length counts as JavaScript does, which is never less than counting characters.
func length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Fit joins as many blocks of Markdown as limit characters hold, and says how many it cut.
func Fit(limit int, blocks []string) string {
	if whole := strings.Join(blocks, "\n"); length(whole) <= limit {
		return whole
	}
	note := func(cut int) string {
		return fmt.Sprintf("_Cut to fit: %s left out. The dashboard has the whole._\n", count(cut, "more part"))
	}
	var out strings.Builder
	room := limit - length(note(len(blocks)))
	for i, block := range blocks {
		if room -= length(block) + 1; room < 0 {
			return out.String() + note(len(blocks)-i)
		}
		out.WriteString(block + "\n")
	}
	return out.String()
}

func (r *Rehearsal) heading() string {
	heading := fmt.Sprintf("### Rehearsal of %s in %s\n\n%s\n", Code(r.NodeSet), Code(r.Environment), Escape(r.Headline()))
	if !r.Phase.Active() && r.Progress.Machines > 0 {
		heading += "\n**" + r.Summarize() + "**\n"
	}
	return heading
}

// blocks has what is not known first, since that must not be cut.
func (r Report) blocks(diffLines int) (blocks []string) {
	const mostGapsFirst = 10
	var last []string
	for i, gap := range r.Gaps() {
		block := fmt.Sprintf("> **%s:** %s  \n> %s\n", gap.Title, names(gap.Machines), Code(gap.Message))
		if i < mostGapsFirst {
			blocks = append(blocks, block)
		} else {
			last = append(last, block)
		}
	}
	for _, section := range r.Sections() {
		blocks = append(blocks, fmt.Sprintf("#### %s%s\n\n%s\n", section.Count(), either(section.Likeness == "", "", ": "+section.Likeness), names(section.Machines)))
		for _, effect := range section.Effects {
			blocks = append(blocks, effect.markdown(diffLines))
		}
		for _, task := range section.Without {
			blocks = append(blocks, "- _Not here:_ "+Escape(task)+"\n")
		}
		for _, doubt := range section.Unforeseen {
			blocks = append(blocks, fmt.Sprintf("- _%s:_ **%s**. %s\n", doubt.Label(), Escape(doubt.Task), Escape(doubt.Reason)))
		}
	}
	if len(r.Unchanged) > 0 {
		blocks = append(blocks, fmt.Sprintf("#### %s unchanged\n\n%s\n", count(len(r.Unchanged), "machine"), names(r.Unchanged)))
	}
	return append(blocks, last...)
}

func names(machines []string) string { return Code(Some(machines)) }

func (e Effect) markdown(diffLines int) string {
	head := "- **" + Escape(e.Task) + "**" + either(e.Handler, " (handler)", "")
	if subject := e.Subject(); subject != "" {
		head += " " + Code(subject)
	}
	if e.Summary != "" {
		head += " " + Code(e.Summary)
	}
	if note := e.DriftNote(); note != "" {
		head += " _" + note + "_"
	}
	if e.Diff == "" {
		return head + "\n"
	}
	lines := strings.Split(Visible(e.Diff), "\n")
	if diffLines == 0 {
		return fmt.Sprintf("%s (its diff of %s is cut to fit)\n", head, count(len(lines), "line"))
	}
	if len(lines) > diffLines {
		lines = append(lines[:diffLines], cutNote(len(lines)-diffLines)+" to fit")
	}
	fence := fenceFor(e.Diff, "```")
	return fmt.Sprintf("%s\n  %sdiff\n  %s\n  %s\n", head, fence, strings.Join(lines, "\n  "), fence)
}

func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// Block returns any text as a block of code in at most limit characters. It cuts before the last lines, which tend to sum up.
func Block(text string, limit int) string {
	const keptAtEnd = 3
	fence, lines := fenceFor(text, "```"), strings.Split(strings.TrimSuffix(Visible(text), "\n"), "\n")
	room := limit - 2*len(fence) - length(cutNote(len(lines))) - len("text\n\n\n")
	take := func(line string) bool {
		room -= length(line) + 1
		return room >= 0
	}
	head, tail := 0, len(lines)
	for tail > max(len(lines)-keptAtEnd, 0) && take(lines[tail-1]) {
		tail--
	}
	for head < tail && take(lines[head]) {
		head++
	}
	if head < tail {
		lines = slices.Replace(lines, head, tail, cutNote(tail-head))
	}
	return fence + "text\n" + strings.Join(lines, "\n") + "\n" + fence + "\n"
}

// Code returns any text as a span of code.
func Code(text string) string {
	text = strings.ReplaceAll(Visible(text), "\n", " ")
	fence, pad := fenceFor(text, "`"), either(strings.Contains(text, "`") || text == "", " ", "")
	return fence + pad + text + pad + fence
}

// escaper also parts what a forge would make a link, a mention or a reference of.
var escaper = strings.NewReplacer(
	"\n", " ", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "<", "&lt;", ">", "&gt;", "&", "&amp;",
	"@", "@\u2060", "#", "#\u2060", "://", ":\u2060//", "www.", "www\u2060.",
)

// Escape returns any text as Markdown that shows it within a line.
func Escape(text string) string { return escaper.Replace(Visible(strings.TrimSpace(text))) }
