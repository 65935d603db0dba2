package merge

import (
	"hash/maphash"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

// prints holds a hash of what each node means, however it is spelt, and through its aliases.
type prints map[*yaml.Node]uint64

var seed = maphash.MakeSeed()

func (p prints) print(node *yaml.Node) uint64 {
	if node == nil {
		return 0
	}
	node = resolved(node)
	sum, known := p[node]
	if !known {
		sum = maphash.String(seed, meaning(node))
		for _, child := range node.Content {
			sum = maphash.Comparable(seed, [2]uint64{sum, p.print(child)})
		}
		p[node] = sum
	}
	return sum
}

func (p prints) same(a, b *yaml.Node) bool { return p.print(a) == p.print(b) }

func (p prints) setOf(list *yaml.Node) map[uint64]bool {
	set := map[uint64]bool{}
	for _, item := range list.Content {
		set[p.print(item)] = true
	}
	return set
}

func (p prints) repeats(list *yaml.Node) bool { return len(p.setOf(list)) < len(list.Content) }

func (p prints) shareAnItem(a, b *yaml.Node) bool {
	if a.Kind != yaml.SequenceNode || b.Kind != yaml.SequenceNode {
		return false
	}
	items := p.setOf(a)
	return slices.ContainsFunc(b.Content, func(item *yaml.Node) bool { return items[p.print(item)] })
}

// meaning is that of a node by itself, without what it holds.
func meaning(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.AliasNode:
		return "alias " + node.Value
	case isNull(node):
		return "null"
	case isText(node):
		return "text " + node.Value
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		return "plain " + node.Value
	}
	return node.ShortTag() + " " + node.Value
}

// agree reports whether two nodes say the same, with the same aliases.
func agree(a, b *yaml.Node) bool {
	return meaning(a) == meaning(b) && slices.EqualFunc(a.Content, b.Content, agree)
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func isText(node *yaml.Node) bool {
	if node == nil || node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle != 0 {
		return false
	}
	return node.Style != 0 || yamlnode.IsTextIfPlain(node.Value)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// field returns what stands at a path, or nil.
func field(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		i := yamlnode.KeyIndex(resolved(node), name)
		if i < 0 {
			return nil
		}
		node = resolved(node).Content[i+1]
	}
	return node
}

// expanded returns a copy without aliases, anchors or comments.
func expanded(node *yaml.Node) *yaml.Node {
	node = resolved(node)
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, expanded(child))
	}
	return copied
}

// encode returns a node as YAML, and leaves the node as it is.
func encode(node *yaml.Node) string {
	node = cloned(node)
	yamlnode.Unflow(node)
	return yamlnode.EncodeTyped(node)
}

func cloned(node *yaml.Node) *yaml.Node {
	copied := *node
	if copied.Content = nil; copied.Tag == "!!merge" {
		copied.Tag = "" // which the encoder would spell out
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, cloned(child))
	}
	return &copied
}

// shown returns a value as a clash shows it, which is never empty.
func shown(node *yaml.Node) string {
	if isNull(node) {
		return "null"
	}
	return strings.TrimSuffix(encode(expanded(node)), "\n")
}
