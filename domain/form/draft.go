package form

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/yamlnode"
)

// draft is a text with a tree to edit. The comments between keys are not in the
// tree, where the parser would attach them by guesswork: they are copied from the text.
type draft struct {
	lines []string
	// between marks the comments and empty lines above a key, or at the end.
	between        []bool
	original, root *yaml.Node
}

var errAlias = errors.New("it repeats values through aliases")

// otherBreaks end a line for the parser, but not for an editor.
const otherBreaks = "\r\u0085\u2028\u2029"

func parse(text string) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&document) != nil {
		return nil, errors.New("it is not valid YAML")
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("it holds more than one document")
	}
	var err error
	yamlnode.Walk(&document, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode {
			err = errAlias
		}
	})
	return document.Content[0], err
}

func open(text string) (*draft, error) {
	d := &draft{}
	if err := d.load(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"); err != nil {
		return nil, fault.New(fault.Invalid, "This text cannot be shown as a form, because %v. Edit it as YAML.", err)
	}
	return d, nil
}

func (d *draft) load(text string) (err error) {
	if i := strings.IndexAny(text, otherBreaks); i >= 0 {
		return fmt.Errorf("line %d holds an unusual line break", strings.Count(text[:i], "\n")+1)
	}
	if d.original, err = parse(text); err != nil {
		return err
	}
	if d.original.Kind != yaml.MappingNode {
		return errors.New("it is not a mapping of fields")
	}
	d.lines = slices.Collect(strings.Lines(text))
	d.markBetween()
	if d.root, err = parse(d.withoutBetween()); err != nil || !same(d.original, d.root) {
		return errors.New("a value in it ends with lines that look like comments")
	}
	copyLines(d.root, d.original)
	return nil
}

// copyLines numbers the nodes of a tree as those of its twin.
func copyLines(node, twin *yaml.Node) {
	node.Line = twin.Line
	for i, child := range node.Content {
		copyLines(child, twin.Content[i])
	}
}

func (d *draft) markBetween() {
	inScalar := d.blockScalarLines()
	d.between = make([]bool, len(d.lines))
	markAbove := func(line int) {
		for i := line - 1; i >= 0 && !inScalar[i]; i-- {
			if content := strings.TrimSpace(d.lines[i]); content != "" && content[0] != '#' {
				break
			}
			d.between[i] = true
		}
	}
	var visit func(mapping *yaml.Node)
	visit = func(mapping *yaml.Node) {
		for i := 0; isBlockMapping(mapping) && i < len(mapping.Content); i += 2 {
			markAbove(mapping.Content[i].Line - 1)
			visit(mapping.Content[i+1])
		}
	}
	visit(d.original)
	markAbove(len(d.lines))
}

// blockScalarLines marks the text under each | and >, which may look like comments.
func (d *draft) blockScalarLines() []bool {
	marked := make([]bool, len(d.lines))
	yamlnode.Walk(d.original, func(node *yaml.Node) {
		if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
			return
		}
		least := -1
		for i := node.Line; i < len(d.lines) && node.Value != ""; i++ {
			indent := strings.IndexFunc(d.lines[i], func(r rune) bool { return r != ' ' && r != '\n' })
			if least < 0 {
				least = indent
			}
			if indent >= 0 && indent < least {
				break
			}
			marked[i] = indent >= 0 || strings.HasSuffix(node.Value, "\n\n")
		}
	})
	return marked
}

func (d *draft) withoutBetween() string {
	var text strings.Builder
	for i, line := range d.lines {
		if !d.between[i] {
			text.WriteString(line)
		}
	}
	return text.String()
}

// entry is the lines of a key in a block mapping: what stands above it, then its own.
type entry struct {
	key, value      *yaml.Node
	above, from, to int
}

func (d *draft) startOfBetween(line int) int {
	for line > 0 && d.between[line-1] {
		line--
	}
	return line
}

func (d *draft) entries(mapping *yaml.Node, end int) []entry {
	entries := make([]entry, len(mapping.Content)/2)
	for i := range slices.Backward(entries) {
		key := mapping.Content[2*i]
		entries[i] = entry{key, mapping.Content[2*i+1], d.startOfBetween(key.Line - 1), key.Line - 1, end}
		end = entries[i].above
	}
	return entries
}

// text returns the edited document, once it is sure that this reads as the edited tree.
func (d *draft) text() (string, error) {
	var out strings.Builder
	switch end := d.startOfBetween(len(d.lines)); {
	case same(d.original, d.root):
		d.copy(&out, 0, len(d.lines))
	case isBlockMapping(d.original):
		d.writeMapping(&out, d.original, d.root, 0, end)
		d.copy(&out, end, len(d.lines))
	default:
		unflow(d.root)
		out.WriteString(encode(d.root))
	}
	if written, err := parse(out.String()); err != nil || !sameContent(written, d.root) {
		return "", fault.New(fault.Invalid, "This change cannot be written into the text as that is laid out. Go back, and make it as YAML.")
	}
	return out.String(), nil
}

func (d *draft) copy(out *strings.Builder, from, to int) {
	for _, line := range d.lines[from:to] {
		out.WriteString(line)
	}
}

// writeMapping writes the lines from start to end, which hold the original, as they are once edited.
func (d *draft) writeMapping(out *strings.Builder, original, edited *yaml.Node, start, end int) {
	entries := d.entries(original, end)
	d.copy(out, start, entries[0].above)
	passed := 0
	passAbove := func(until int) { // a removed key leaves its comment
		for ; passed < until; passed++ {
			d.copy(out, entries[passed].above, entries[passed].from)
		}
	}
	for pair := range slices.Chunk(edited.Content, 2) {
		key, value := pair[0], pair[1]
		i, existed := slices.BinarySearchFunc(entries, key.Line, func(e entry, line int) int { return e.key.Line - line })
		if existed {
			passAbove(i + 1)
		}
		switch unmoved := existed && same(entries[i].key, key); {
		case unmoved && same(entries[i].value, value):
			d.copy(out, entries[i].from, entries[i].to)
		case unmoved && isBlockMapping(entries[i].value) && isBlockMapping(value):
			d.writeMapping(out, entries[i].value, value, entries[i].from, entries[i].to)
		default:
			writeEntry(out, key, value, strings.Repeat(" ", entries[0].key.Column-1))
		}
	}
	passAbove(len(entries))
}

func writeEntry(out *strings.Builder, key, value *yaml.Node, indent string) {
	entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
	unflow(entry)
	for line := range strings.Lines(encode(entry)) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
}

// unflow makes blocks of the collections that hold something which brackets cannot, and reports whether any does.
func unflow(node *yaml.Node) (needsBlock bool) {
	if node.Kind == yaml.ScalarNode {
		return node.Style&yaml.LiteralStyle != 0 || node.Style == 0 && changesInFlow(node)
	}
	for i, child := range node.Content {
		needsBlock = unflow(child) || needsBlock
		if node.Kind == yaml.MappingNode && i%2 == 1 && len(child.Content) > 0 && child.Style&yaml.FlowStyle == 0 && child.LineComment != "" {
			node.Content[i-1].LineComment, child.LineComment = child.LineComment, "" // the encoder drops a block's own
		}
	}
	if needsBlock {
		node.Style &^= yaml.FlowStyle
	}
	return needsBlock
}
