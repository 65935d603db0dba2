package source

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
)

// Path leads from a document's root to one of its fields. A step into a list is "[N]".
type Path []string

// String gives the path as people write it: spec.subnets[0].cidr.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		if _, isIndex := indexOf(step); i > 0 && !isIndex {
			text.WriteByte('.')
		}
		text.WriteString(step)
	}
	return text.String()
}

func indexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

func indexOf(step string) (int, bool) {
	digits, found := strings.CutPrefix(step, "[")
	i, err := strconv.Atoi(strings.TrimSuffix(digits, "]"))
	return i, found && err == nil && i >= 0
}

// Origin is where a document came from. A reader of a foreign format supplies
// its own, so that problems point into the file that the person has.
type Origin interface {
	Position(Path) fault.Position
}

// Place is a field of a document, which need not exist.
type Place struct {
	origin Origin
	path   Path
}

// TopOf returns the root of a document.
func TopOf(origin Origin) Place { return Place{origin: origin} }

// Field returns the place under the given keys.
func (p Place) Field(keys ...string) Place { return Place{p.origin, slices.Concat(p.path, keys)} }

// Index returns the place of a list's item.
func (p Place) Index(i int) Place { return p.Field(indexStep(i)) }

// Locate implements fault.Locator.
func (p Place) Locate() fault.Position { return p.origin.Position(p.path) }

// Position implements Origin. A field that is absent has the line of its nearest parent.
func (t *Tree) Position(path Path) fault.Position {
	label, _ := t.walk(path)
	return t.position(label, path)
}

// Unparsed returns an origin that keeps only the tree's text, and parses that
// again if a problem must be placed in it.
func (t *Tree) Unparsed() Origin {
	if t.Text == "" {
		return t
	}
	text := Tree{File: t.File, Text: t.Text, linesBefore: t.linesBefore}
	return Late(func() Origin { return text.parse().Tree })
}

// Late returns an origin that is found only once it is asked for a position.
func Late(find func() Origin) Origin { return lateOrigin(sync.OnceValue(find)) }

type lateOrigin func() Origin

func (o lateOrigin) Position(path Path) fault.Position { return o().Position(path) }

func (t *Tree) position(node *yaml.Node, path Path) fault.Position {
	return fault.Position{File: t.File, Line: t.linesBefore + node.Line, Field: path.String()}
}

// walk returns the last key or item that it found on the path, and the value at its end or nil.
func (t *Tree) walk(path Path) (label, node *yaml.Node) {
	label, node = t.Root, t.Root
	for _, step := range path {
		key, child := childOf(resolve(node), step)
		if child == nil {
			return label, nil
		}
		label, node = key, child
	}
	return label, resolve(node)
}

func childOf(parent *yaml.Node, step string) (label, child *yaml.Node) {
	if i, ok := indexOf(step); ok && parent.Kind == yaml.SequenceNode && i < len(parent.Content) {
		return parent.Content[i], parent.Content[i]
	}
	if parent.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(merged(parent), 2) {
			if pair[0].Value == step {
				return pair[0], pair[1]
			}
		}
	}
	return nil, nil
}

// Scalar returns the text at a path, or "".
func (t *Tree) Scalar(path ...string) string {
	if _, node := t.walk(path); node != nil && node.Kind == yaml.ScalarNode && !isNull(node) {
		return node.Value
	}
	return ""
}

// Items returns the items of the list at a path, each as a document of its own.
func (t *Tree) Items(path ...string) []*Tree {
	_, list := t.walk(path)
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]*Tree, len(list.Content))
	for i, item := range list.Content {
		items[i] = &Tree{File: t.File, Root: resolve(item), InList: true, linesBefore: t.linesBefore}
	}
	return items
}

// Has reports whether a path is written, even if its value is null.
func (t *Tree) Has(path ...string) bool {
	_, node := t.walk(path)
	return node != nil
}
