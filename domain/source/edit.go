package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/value"
	"rollcall/domain/yamlnode"
)

// Editor changes the keys of a YAML document, one by its path or many through
// a tree, and leaves the other lines as their author wrote them. Where a path
// leads inside {braces}, or to a value that aliases share, it first rewrites
// that as a block of its own, which keeps comments and order but not spacing.
type Editor struct {
	lines []string
	file  yaml.Node // holds root, and the comments around it
	root  *yaml.Node
	// endsInBlockText is set where the last line has no end, and giving it one would change a value.
	endsInBlockText bool
	// between marks, after EditTree, the comments and empty lines above a key or at the end.
	between []bool
}

// Edit opens the text of one document.
func Edit(text string) (*Editor, error) {
	editor := &Editor{}
	return editor, editor.load(text)
}

func (e *Editor) load(text string) error {
	*e = Editor{}
	if err := yaml.Unmarshal([]byte(text), &e.file); err != nil {
		return fmt.Errorf("the edit leaves invalid YAML: %w", err)
	}
	if len(e.file.Content) == 0 || e.file.Content[0].Kind != yaml.MappingNode {
		return errors.New("the document is not a mapping")
	}
	e.root, e.lines = e.file.Content[0], splitLines(strings.TrimSuffix(text, "\n")+"\n")
	e.endsInBlockText = !strings.HasSuffix(text, "\n") && isBlockText(lastLeaf(e.root))
	return nil
}

func lastLeaf(node *yaml.Node) *yaml.Node {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node
}

func isBlockText(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// splitLines counts lines as the parser does, for which Unicode's separators end one too.
func splitLines(text string) (lines []string) {
	start := 0
	for i, r := range text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			end := i + utf8.RuneLen(r)
			lines, start = append(lines, text[start:end]), end
		}
	}
	return lines
}

// Get returns the YAML that stands under a key.
func (e *Editor) Get(path ...string) (string, bool, error) {
	_, node := (&Tree{Root: e.root}).walk(path)
	if node == nil {
		return "", false, nil
	}
	text, err := yamlnode.Encode(node)
	return text, true, err
}

// With returns the document with body, which is YAML, under a key. Missing
// parents are added.
func (e *Editor) With(body string, path ...string) (string, error) {
	span, err := e.find(path)
	if err != nil {
		return "", err
	}
	var entry strings.Builder
	indent := strings.Repeat(" ", span.column)
	for _, name := range path[span.depth:] {
		entry.WriteString(indent + asKey(name) + ":\n")
		indent += "  "
	}
	head, body := entry.String(), strings.TrimSuffix(body, "\n")+"\n"
	if (strings.HasPrefix(body, "{") || !strings.ContainsAny(body, ": ")) && strings.Count(body, "\n") == 1 {
		return e.splice(span, strings.TrimSuffix(head, "\n")+" "+body), nil
	}
	for line := range strings.Lines(body) {
		if isMarker(line, "---") {
			line = strings.TrimLeft(line[len("---"):], " \t")
		}
		if line != "\n" {
			entry.WriteString(indent)
		}
		entry.WriteString(line)
	}
	return e.splice(span, entry.String()), nil
}

var bareKey = regexp.MustCompile(`^[A-Za-z_][-\w./]*$`)

func asKey(name string) string {
	if typed, _ := value.Resolve(name); bareKey.MatchString(name) && typed.Kind() == value.KindString {
		return name
	}
	return strconv.Quote(name)
}

// Without returns the document less a key.
func (e *Editor) Without(path ...string) (string, error) {
	span, err := e.find(path)
	if err != nil {
		return "", err
	}
	if span.depth < len(path)-1 {
		span.to = span.from // the lines are those of a parent
	}
	return e.splice(span, ""), nil
}

// KeyLines is an entry in a block mapping, counted from 0: what stands above it, then its own.
type KeyLines struct {
	Key, value      *yaml.Node
	Above, from, To int
}

// Lines returns the document's lines, each with its end.
func (e *Editor) Lines() []string { return e.lines }

// Entries returns those of the block mapping at a path, if one is there.
func (e *Editor) Entries(path ...string) []KeyLines {
	parent, depth := e.descend(path)
	if depth < len(path) {
		return nil
	}
	return e.entries(parent)
}

func (e *Editor) entries(parent KeyLines) []KeyLines {
	entries := make([]KeyLines, len(parent.value.Content)/2)
	for i := range entries {
		entries[i] = e.entry(parent, 2*i)
	}
	return entries
}

// entry returns that of the key at i in the parent's Content.
func (e *Editor) entry(parent KeyLines, i int) KeyLines {
	content := parent.value.Content
	at := KeyLines{Key: content[i], value: content[i+1], from: content[i].Line - 1, To: parent.To}
	at.Above = e.startOfBetween(at.from)
	if i+2 < len(content) {
		at.To = e.startOfBetween(content[i+2].Line - 1)
	}
	return at
}

func (e *Editor) whole() KeyLines { return KeyLines{value: e.root, To: e.startOfBetween(len(e.lines))} }

func (e *Editor) startOfBetween(line int) int {
	for e.between != nil && line > 0 && e.between[line-1] {
		line--
	}
	return line
}

// descend returns the innermost block mapping on a path, and how many steps lead to it.
func (e *Editor) descend(path Path) (at KeyLines, depth int) {
	for at = e.whole(); depth < len(path); depth++ {
		i := yamlnode.KeyIndex(at.value, path[depth])
		if i < 0 || !yamlnode.IsBlockMapping(at.value.Content[i+1]) {
			break
		}
		at = e.entry(at, i)
	}
	return at, depth
}

// span is the lines of path[depth], or where they would go.
type span struct{ from, to, column, depth int }

func (e *Editor) splice(at span, text string) string {
	return adjoin(strings.Join(e.lines[:at.from], "")+text, strings.Join(e.lines[at.to:], ""))
}

var (
	blankLines      = regexp.MustCompile(`^([ \t]*\n)+`)
	keepsBlankLines = regexp.MustCompile(`[|>]\d?\+`)
)

// adjoin joins lines that were apart, less the blank ones that could become part of a block text above them.
func adjoin(above, below string) string {
	if blank := blankLines.FindString(below); blank != "" && (strings.Trim(blank, "\n") != "" || keepsBlankLines.MatchString(above)) {
		below = below[len(blank):]
	}
	return above + below
}

func (e *Editor) find(path Path) (span, error) {
	// A key after "?" can start on a later line than its entry, until it is rewritten.
	explicitKeys := slices.ContainsFunc(e.lines, func(line string) bool { return isMarker(strings.TrimLeft(line, " "), "?") })
	if !e.isolate(path) && !explicitKeys && !e.endsInBlockText {
		return e.locate(path), nil
	}
	text, err := yamlnode.Encode(&e.file)
	if err == nil {
		err = e.load(text)
	}
	if err != nil {
		return span{}, err
	}
	return e.locate(path), nil
}

// isolate gives what is on a path lines of its own, which nothing else depends
// on, and reports whether that changed anything.
func (e *Editor) isolate(path Path) (changed bool) {
	anchors := map[*yaml.Node]bool{}
	node := e.root
	for _, step := range path {
		if node.Kind == yaml.AliasNode {
			*node, changed = *copyOf(node.Alias), true
		}
		if len(node.Content) > 0 && node.Style&yaml.FlowStyle != 0 {
			node.Style, changed = 0, true
		}
		if _, found := childOf(node, step); found != nil && yamlnode.KeyIndex(node, step) < 0 && node.Kind == yaml.MappingNode {
			node.Content, changed = copyOf(&yaml.Node{Content: merged(node)}).Content, true
		}
		if node.Anchor != "" {
			anchors[node] = true
		}
		i := yamlnode.KeyIndex(node, step)
		if i < 0 {
			node = &yaml.Node{}
			break
		}
		node = node.Content[i+1]
	}
	yamlnode.Walk(node, func(inner *yaml.Node) {
		if inner.Anchor != "" {
			anchors[inner] = true
		}
	})
	if len(anchors) > 0 {
		yamlnode.Walk(e.root, func(alias *yaml.Node) {
			if anchors[alias.Alias] {
				*alias, changed = *copyOf(alias.Alias), true
			}
		})
	}
	return changed
}

// copyOf returns a deep copy without anchors.
func copyOf(node *yaml.Node) *yaml.Node {
	copied := *node
	copied.Anchor, copied.Content = "", nil
	for _, child := range node.Content {
		copied.Content = append(copied.Content, copyOf(child))
	}
	return &copied
}

func (e *Editor) locate(path Path) span {
	if len(e.root.Content) == 0 {
		return span{from: e.root.Line - 1, to: len(e.lines)}
	}
	parent, depth := e.descend(path[:len(path)-1])
	first := e.lines[parent.value.Content[0].Line-1]
	column := len(first) - len(strings.TrimLeft(first, " "))
	i := yamlnode.KeyIndex(parent.value, path[depth])
	if i < 0 {
		end := e.trimmed(parent, column)
		return span{from: end, to: end, column: column, depth: depth}
	}
	at := e.entry(parent, i)
	return span{from: at.from, to: e.trimmed(at, column), column: column, depth: depth}
}

var endsInBlankLine = regexp.MustCompile(`(^|\n)([ \t]*\n|[ \t]+)$`)

// trimmed moves the end of an entry up over blank lines, and over comments that belong to what follows.
func (e *Editor) trimmed(at KeyLines, column int) int {
	end := at.To
	if node := lastLeaf(at.value); isBlockText(node) && endsInBlankLine.MatchString(node.Value) {
		return end // the blank lines are part of the text
	}
	for ; end > 0; end-- {
		line := e.lines[end-1]
		if comment := strings.Index(line, "#"); strings.TrimSpace(line) != "" &&
			(comment < 0 || comment > column || strings.TrimSpace(line[:comment]) != "") {
			break
		}
	}
	return end
}
