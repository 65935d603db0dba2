package web

import (
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/aymanbagabas/go-udiff"

	"rollcall/domain/machineclass"
	"rollcall/domain/stream"
)

// A page stays small however long a text or a difference is.
const (
	linesShown     = 500
	longestLine    = 2000
	mostTextShown  = 64 << 10
	diffContext    = 3
	diffLinesShown = 300
)

var yamlLine = regexp.MustCompile(`(?s)^([ -]*)(?:(#.*)|("[^"]*"|[^\s"'#{\[][^:]*)(:(?:\s.*)?))$`)

// CodeOf is Code for an output, of which it makes only what is shown.
func CodeOf(label string, output stream.Output) (templ.Component, error) {
	start, err := output.Start(2 * mostTextShown)
	return Code(label, strings.ToValidUTF8(start, "")), err
}

// highlight returns the start of a text as HTML. It is not a template, which would add spaces of its own.
func highlight(text string) string {
	var out strings.Builder
	shown, isCut := 0, len(text) > mostTextShown
	for line := range strings.Lines(text) {
		if shown == linesShown || out.Len() > mostTextShown {
			isCut = true
			break
		}
		shown, line = shown+1, shorten(strings.TrimSuffix(line, "\n"), longestLine)
		if parts := yamlLine.FindStringSubmatch(line); parts != nil {
			out.WriteString(parts[1] + element("i", parts[2]) + element("b", parts[3]))
			line = parts[4]
		}
		out.WriteString(html.EscapeString(line) + "\n")
	}
	if isCut {
		out.WriteString(element("i", "… and more, which is too long to show here"))
	}
	return out.String()
}

func element(tag, text string) string {
	if text == "" {
		return ""
	}
	return "<" + tag + ">" + html.EscapeString(text) + "</" + tag + ">"
}

// diffLine is a line of a difference. Within one that replaces another, changed is what differs.
type diffLine struct {
	tone                   Tone // Bad if removed, Good if added, Idle for a gap
	before, changed, after string
}

func diffLines(before, after string) (lines []diffLine, hidden int) {
	// The edits come from these same texts, so they are consistent with them.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext)
	tones := map[udiff.OpKind]Tone{udiff.Delete: Bad, udiff.Insert: Good}
	for _, hunk := range unified.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, diffLine{tone: Idle, before: "from line " + number(hunk.FromLine)})
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffLine{tone: tones[line.Kind], before: strings.TrimSuffix(line.Content, "\n")})
		}
	}
	cutLongLines(lines)
	shown := first(lines, diffLinesShown)
	for i := 1; i < len(shown); i++ {
		alone := (i < 2 || shown[i-2].tone != Bad) && (i+1 == len(shown) || shown[i+1].tone != Good)
		if shown[i-1].tone == Bad && shown[i].tone == Good && alone {
			shown[i-1], shown[i] = contrast(shown[i-1].before, shown[i].before)
		}
	}
	return shown, len(lines) - len(shown)
}

// cutLongLines keeps, of a long line and the one that replaces it, the part in which they differ.
func cutLongLines(lines []diffLine) {
	const longest = longestLine / 4
	var removed []*diffLine
	for i := range lines {
		switch line := &lines[i]; {
		case line.tone == Bad:
			removed = append(removed, line)
		case line.tone != Good:
			removed = nil
		case len(removed) > 0:
			if old := removed[0]; max(len(old.before), len(line.before)) > longest {
				change := machineclass.NewChange("", old.before, line.before)
				old.before, line.before = change.Before, change.After
			}
			removed = removed[1:]
		}
	}
	for i := range lines {
		lines[i].before = shorten(lines[i].before, longest)
	}
}

var word = regexp.MustCompile(`(?s)[\pL\pN]+|.`)

// contrast marks the words in which two texts differ.
func contrast(before, after string) (removed, added diffLine) {
	old, updated := word.FindAllString(before, -1), word.FindAllString(after, -1)
	common := min(len(old), len(updated))
	head, tail := 0, 0
	for head < common && old[head] == updated[head] {
		head++
	}
	for head+tail < common && old[len(old)-1-tail] == updated[len(updated)-1-tail] {
		tail++
	}
	cut := func(tone Tone, words []string) diffLine {
		end := len(words) - tail
		return diffLine{tone, strings.Join(words[:head], ""), strings.Join(words[head:end], ""), strings.Join(words[end:], "")}
	}
	return cut(Bad, old), cut(Good, updated)
}

// changeLines shows a value that was added, removed or changed.
func changeLines(before, after string) []diffLine {
	removed, added := contrast(before, after)
	return slices.DeleteFunc([]diffLine{removed, added}, func(line diffLine) bool { return line == diffLine{tone: line.tone} })
}
