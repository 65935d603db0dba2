package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

// EditTree opens a document, and returns a tree of it to change and give to WithTree.
// The comments between keys are not in that tree, where the parser would attach
// them by guesswork: they are copied from the text. The error says what is in the way.
func EditTree(text string) (*Editor, *yaml.Node, error) {
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"
	if i := strings.IndexAny(text, yamlnode.OtherBreaks); i >= 0 {
		return nil, nil, fmt.Errorf("line %d holds an unusual line break", strings.Count(text[:i], "\n")+1)
	}
	root, err := yamlnode.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, nil, errors.New("it is not a mapping of fields")
	}
	e := &Editor{root: root, lines: splitLines(text)}
	e.markBetween()
	tree, err := yamlnode.Parse(e.withoutBetween())
	if err != nil || !yamlnode.Same(root, tree) {
		return nil, nil, errors.New("a value in it ends with lines that look like comments")
	}
	copyLines(tree, root)
	return e, tree, nil
}

// copyLines numbers the nodes of a tree as those of its twin.
func copyLines(node, twin *yaml.Node) {
	node.Line = twin.Line
	for i, child := range node.Content {
		copyLines(child, twin.Content[i])
	}
}

func (e *Editor) markBetween() {
	inScalar := e.blockScalarLines()
	e.between = make([]bool, len(e.lines))
	markAbove := func(line int) {
		for i := line - 1; i >= 0 && !inScalar[i]; i-- {
			if content := strings.TrimSpace(e.lines[i]); content != "" && content[0] != '#' {
				break
			}
			e.between[i] = true
		}
	}
	var visit func(mapping *yaml.Node)
	visit = func(mapping *yaml.Node) {
		for i := 0; yamlnode.IsBlockMapping(mapping) && i < len(mapping.Content); i += 2 {
			markAbove(mapping.Content[i].Line - 1)
			visit(mapping.Content[i+1])
		}
	}
	visit(e.root)
	markAbove(len(e.lines))
}

// blockScalarLines marks the text under each | and >, which may look like comments.
func (e *Editor) blockScalarLines() []bool {
	marked := make([]bool, len(e.lines))
	yamlnode.Walk(e.root, func(node *yaml.Node) {
		if !isBlockText(node) {
			return
		}
		least := -1
		for i := node.Line; i < len(e.lines) && node.Value != ""; i++ {
			indent := strings.IndexFunc(e.lines[i], func(r rune) bool { return r != ' ' && r != '\n' })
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

func (e *Editor) withoutBetween() string {
	var text strings.Builder
	for i, line := range e.lines {
		if !e.between[i] {
			text.WriteString(line)
		}
	}
	return text.String()
}

// WithTree returns the document as the tree from EditTree now has it, unless its layout cannot hold that.
func (e *Editor) WithTree(edited *yaml.Node) (text string, ok bool) {
	var out strings.Builder
	switch whole := e.whole(); {
	case yamlnode.Same(e.root, edited):
		e.copy(&out, 0, len(e.lines))
	case yamlnode.IsBlockMapping(e.root):
		e.writeMapping(&out, whole, edited)
		e.copy(&out, whole.To, len(e.lines))
	default:
		yamlnode.Unflow(edited)
		out.WriteString(yamlnode.EncodeTyped(edited))
	}
	written, err := yamlnode.Parse(out.String())
	return out.String(), err == nil && sameContent(written, edited)
}

func (e *Editor) copy(out *strings.Builder, from, to int) {
	for _, line := range e.lines[from:to] {
		out.WriteString(line)
	}
}

// writeMapping writes the lines of an entry that holds a mapping as they are once edited.
func (e *Editor) writeMapping(out *strings.Builder, original KeyLines, edited *yaml.Node) {
	entries := e.entries(original)
	e.copy(out, original.from, entries[0].Above)
	passed := 0
	passAbove := func(until int) { // a removed key leaves its comment
		for ; passed < until; passed++ {
			e.copy(out, entries[passed].Above, entries[passed].from)
		}
	}
	for pair := range slices.Chunk(edited.Content, 2) {
		key, value := pair[0], pair[1]
		i, existed := slices.BinarySearchFunc(entries, key.Line, func(at KeyLines, line int) int { return at.Key.Line - line })
		if existed {
			passAbove(i + 1)
		}
		switch unmoved := existed && yamlnode.Same(entries[i].Key, key); {
		case unmoved && yamlnode.Same(entries[i].value, value):
			e.copy(out, entries[i].from, entries[i].To)
		case unmoved && yamlnode.IsBlockMapping(entries[i].value) && yamlnode.IsBlockMapping(value):
			e.writeMapping(out, entries[i], value)
		default:
			writeEntry(out, key, value, strings.Repeat(" ", entries[0].Key.Column-1))
		}
	}
	passAbove(len(entries))
}

func writeEntry(out *strings.Builder, key, value *yaml.Node, indent string) {
	entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
	yamlnode.Unflow(entry)
	for line := range strings.Lines(yamlnode.EncodeTyped(entry)) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
}

// sameContent reports whether two nodes hold the same texts in the same places.
func sameContent(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameContent)
}
