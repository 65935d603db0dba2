package source

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Editor changes the keys of a YAML document and leaves the other lines as
// their author wrote them. Where a change falls inside {braces}, it first
// rewrites the mappings on the path as blocks, which keeps comments and order
// but not spacing.
type Editor struct {
	lines []string
	root  *yaml.Node
}

// Edit opens the text of one document.
func Edit(text string) (*Editor, error) {
	editor := &Editor{}
	return editor, editor.load(text)
}

func (e *Editor) load(text string) (err error) {
	if e.root, err = parseOne(text); err != nil {
		return fmt.Errorf("the edit leaves invalid YAML: %w", err)
	}
	if e.root == nil || e.root.Kind != yaml.MappingNode {
		return errors.New("the document is not a mapping")
	}
	e.lines = slices.Collect(strings.Lines(strings.TrimSuffix(text, "\n") + "\n"))
	return nil
}

// Get returns the YAML that stands under a key.
func (e *Editor) Get(path ...string) (string, bool, error) {
	_, node := (&Tree{Root: e.root}).walk(path)
	if node == nil {
		return "", false, nil
	}
	text, err := encode(node)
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
		key, err := encode(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: name})
		if err != nil {
			return "", err
		}
		entry.WriteString(indent + strings.TrimSpace(key) + ":\n")
		indent += "  "
	}
	head, body := entry.String(), strings.TrimSuffix(body, "\n")+"\n"
	if strings.HasPrefix(body, "{") && strings.Count(body, "\n") == 1 {
		return e.splice(span, strings.TrimSuffix(head, "\n")+" "+body), nil
	}
	for line := range strings.Lines(body) {
		if line != "\n" && !isMarker(line, "---") {
			entry.WriteString(indent)
		}
		entry.WriteString(strings.TrimPrefix(line, "---"))
	}
	return e.splice(span, entry.String()), nil
}

// Without returns the document less a key.
func (e *Editor) Without(path ...string) (string, error) {
	span, err := e.find(path)
	if err != nil {
		return "", err
	}
	return e.splice(span, ""), nil
}

// span is the lines of path[depth], or where they would go.
type span struct{ from, to, column, depth int }

func (e *Editor) splice(at span, text string) string {
	return strings.Join(e.lines[:at.from], "") + text + strings.Join(e.lines[at.to:], "")
}

func (e *Editor) find(path Path) (span, error) {
	if !e.blockify(path) {
		return e.locate(path), nil
	}
	text, err := encode(e.root)
	if err == nil {
		err = e.load(text)
	}
	if err != nil {
		return span{}, err
	}
	return e.locate(path), nil
}

// blockify turns the mappings on a path into blocks, and reports whether any was not.
func (e *Editor) blockify(path Path) (changed bool) {
	mapping := e.root
	for _, step := range path {
		if mapping.Kind == yaml.AliasNode {
			*mapping, changed = *mapping.Alias, true
			mapping.Anchor = ""
		}
		if len(mapping.Content) > 0 && mapping.Style&yaml.FlowStyle != 0 {
			mapping.Style, changed = 0, true
		}
		i := keyIndex(mapping, step)
		if i < 0 {
			break
		}
		mapping = mapping.Content[i+1]
	}
	return changed
}

func (e *Editor) locate(path Path) span {
	mapping, end := e.root, len(e.lines)
	for depth := 0; ; depth++ {
		column := mapping.Content[0].Column - 1
		i := keyIndex(mapping, path[depth])
		if i < 0 {
			end = e.trimmed(end, column)
			return span{from: end, to: end, column: column, depth: depth}
		}
		if i+2 < len(mapping.Content) {
			end = mapping.Content[i+2].Line - 1
		}
		key, child := mapping.Content[i], mapping.Content[i+1]
		if depth == len(path)-1 || child.Kind != yaml.MappingNode || len(child.Content) == 0 {
			return span{from: key.Line - 1, to: e.trimmed(end, column), column: column, depth: depth}
		}
		mapping = child
	}
}

// trimmed moves end up over blank lines, and over comments that belong to what follows.
func (e *Editor) trimmed(end, column int) int {
	for ; end > 0; end-- {
		line := e.lines[end-1]
		if comment := strings.Index(line, "#"); strings.TrimSpace(line) != "" &&
			(comment < 0 || comment > column || strings.TrimSpace(line[:comment]) != "") {
			break
		}
	}
	return end
}

func keyIndex(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func encode(node *yaml.Node) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
		return "", err
	}
	return text.String(), nil
}
