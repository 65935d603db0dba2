package merge

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/yamlnode"
)

// part is an entry of a mapping, an item of a list or a whole document, with its lines.
type part struct {
	key, value *yaml.Node
	isItem     bool
	index      int // among its siblings
	// above is the comments and empty lines before text, which starts with the key or the dash, at column.
	above, text string
	column      int
	// line is where text starts in the document that value was read from. It is 0 for a text that was written anew.
	line int
}

var comments = regexp.MustCompile(`(?m)(^|\s)#.*$`)

// read returns the root of a text and the comments after it, or nil if the text is not one document.
func read(text string) (root *part, end string) {
	if strings.ContainsAny(text, yamlnode.OtherBreaks) {
		return nil, ""
	}
	node, err := yamlnode.ParseWithAliases(text)
	if err != nil || strings.Contains(text, "&") && !isWithinLimits(text) {
		return nil, ""
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(text, "\n") + "\n"))
	from := min(node.Line, len(lines)) - 1
	root = &part{value: node, line: from + 1, column: indentOf(lines[from]), above: strings.Join(lines[:from], "")}
	own := root.take(lines[from:])
	return root, strings.Join(lines[from+own:], "")
}

// isWithinLimits rules out aliases that loop, or that expand without measure.
func isWithinLimits(text string) bool {
	var report fault.Report
	source.Read(source.File{Content: []byte(text)}, &report)
	return !report.Failed()
}

// take makes the part's text of lines, less the comments and empty lines that they end with, and returns how many it took.
func (p *part) take(lines []string) int {
	last := p.value
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	textColumn := math.MaxInt // lines of a block text may look like comments
	if last.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		below := lines[min(last.Line-p.line+1, len(lines)):]
		if i := slices.IndexFunc(below, func(line string) bool { return strings.TrimSpace(line) != "" }); i >= 0 && strings.TrimSpace(last.Value) != "" {
			textColumn = indentOf(below[i]) - indentOf(strings.TrimLeft(last.Value, "\n"))
		}
	}
	keepsEmptyLines := textColumn != math.MaxInt && strings.HasSuffix(last.Value, "\n\n")
	end := len(lines)
	for ; end > 1; end-- {
		line := strings.TrimSpace(lines[end-1])
		if line == "" && keepsEmptyLines || line != "" && (line[0] != '#' || indentOf(lines[end-1]) >= textColumn) {
			break
		}
	}
	p.text = strings.Join(lines[:end], "")
	return end
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func shift(text string, by int) string {
	if by == 0 {
		return text
	}
	var shifted strings.Builder
	for line := range strings.Lines(text) {
		if indent := indentOf(line); line != "\n" {
			line = strings.Repeat(" ", max(indent+by, 0)) + line[indent:]
		}
		shifted.WriteString(line)
	}
	return shifted.String()
}

// at returns the part moved to a column.
func (p *part) at(column int) *part {
	moved := *p
	moved.above, moved.text, moved.column = shift(p.above, column-p.column), shift(p.text, column-p.column), column
	return &moved
}

// starts returns the part's lines, and on which of them each child starts, if each has lines of its own.
// The dash of an item is left out, as its first child may share that line.
func (p *part) starts() (lines []string, starts []int) {
	if p.line == 0 || p.value.Style&yaml.FlowStyle != 0 || len(p.value.Content) == 0 {
		return nil, nil
	}
	lines = slices.Collect(strings.Lines(p.text))
	if p.isItem {
		lines[0] = strings.Replace(lines[0], "-", " ", 1)
	}
	if p.value.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(p.value.Content, 2) {
			starts = append(starts, pair[0].Line-p.line)
		}
		return lines, starts
	}
	for i, line := range lines {
		rest := strings.TrimLeft(line, " ")
		if (rest == "-\n" || strings.HasPrefix(rest, "- ")) && (starts == nil || indentOf(line) == indentOf(lines[starts[0]])) {
			starts = append(starts, i)
		}
	}
	if len(starts) != len(p.value.Content) {
		return nil, nil
	}
	return lines, starts
}

func (p *part) isBlock() bool {
	_, starts := p.starts()
	return starts != nil
}

// layout is the lines of a collection above its children, and the column of those.
type layout struct {
	head   string
	column int
}

func (p *part) layout() layout {
	lines, starts := p.starts()
	if starts == nil {
		return layout{column: p.column + 2}
	}
	return layout{strings.Join(slices.Collect(strings.Lines(p.text))[:headLines(lines, starts[0])], ""), indentOf(lines[starts[0]])}
}

// headLines counts the lines before a first child that are not its comments.
func headLines(lines []string, start int) int {
	for start > 1 && strings.TrimSpace(comments.ReplaceAllString(lines[start-1], "")) == "" {
		start--
	}
	return start
}

// children returns the entries or items of a part, at a column. A part of another kind has none.
func (p *part) children(kind yaml.Kind, column int) (children []*part) {
	if p.value == nil || resolved(p.value).Kind != kind {
		return nil
	}
	content := p.value.Content
	if p.value.Kind == yaml.AliasNode {
		content = expanded(p.value).Content
	}
	for i := 0; i < len(content); i++ {
		child := &part{value: content[i], isItem: kind == yaml.SequenceNode, index: len(children), column: column}
		if !child.isItem {
			i++
			child.key, child.value = content[i-1], content[i]
		}
		children = append(children, child)
	}
	lines, starts := p.starts()
	if starts == nil {
		for i, child := range children {
			children[i] = child.holding(child.value, child.label())
		}
		return children
	}
	done := headLines(lines, starts[0])
	starts = append(starts, len(lines))
	for i, child := range children {
		child.above, child.line, child.column = strings.Join(lines[done:starts[i]], ""), p.line+starts[i], indentOf(lines[starts[i]])
		done = starts[i] + child.take(lines[starts[i]:starts[i+1]])
		children[i] = child.at(column)
	}
	return children
}

// label is what a part says besides its value.
type label struct{ name, anchor, comment string }

func (p *part) label() (l label) {
	if p.value != nil {
		l.anchor, l.comment = p.value.Anchor, p.value.LineComment
	}
	if p.key != nil {
		l.name, l.comment = p.key.Value, cmp.Or(l.comment, p.key.LineComment)
	}
	return l
}

// labelled returns the part with another value and label, and no text yet.
func (p *part) labelled(value *yaml.Node, l label) *part {
	changed := &part{value: new(*value), isItem: p.isItem, index: p.index, above: p.above, column: p.column}
	changed.value.Anchor, changed.value.LineComment = l.anchor, l.comment
	if p.key != nil {
		changed.key = new(*p.key)
		if changed.key.LineComment = ""; l.name != p.key.Value {
			changed.key.Value, changed.key.Tag = l.name, ""
		}
	}
	return changed
}

// holding returns the part with another value and label, written anew.
func (p *part) holding(value *yaml.Node, l label) *part {
	changed := p.labelled(value, l)
	own := func(node yaml.Node) *yaml.Node {
		node.HeadComment, node.FootComment = "", "" // those are in above, or in that of the next part
		return &node
	}
	node := own(*changed.value)
	if p.isItem {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	} else if p.key != nil {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{own(*changed.key), node}}
	}
	changed.text = shift(encode(node), p.column)
	return changed
}

func (p *part) emptied() *part {
	value := resolved(p.value)
	return p.holding(&yaml.Node{Kind: value.Kind, Tag: value.Tag, Style: yaml.FlowStyle}, p.label())
}

// head writes the line above a collection's children.
func (p *part) head() string {
	return p.holding(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, p.label()).text
}

// join puts children under their head. An item without one has its dash before the first of them.
func (p *part) join(head, body string) string {
	if head != "" || !p.isItem {
		return head + body
	}
	lines := slices.Collect(strings.Lines(body))
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(comments.ReplaceAllString(line, "")) != "" })
	lines[first] = lines[first][:p.column] + "-" + lines[first][p.column+1:]
	return strings.Join(lines, "")
}

// keepLayout gives a part the lines that its authors wrote, where merging those by line comes to the same.
func (p *part) keepLayout(base, mine, theirs string) {
	var clashes []Clash
	text := merger{clashes: &clashes}.lines("", base, mine, theirs)
	got, _ := read(text)
	want, _ := read(p.text)
	if clashes == nil && got != nil && want != nil && agree(got.value, want.value) {
		p.text = text
	}
}
