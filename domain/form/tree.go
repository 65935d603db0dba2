package form

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

// text returns a scalar that every reader takes for text.
func text(content string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: content}
	switch severalLines := strings.Contains(content, "\n"); {
	case severalLines && content[0] > ' ' && !strings.HasSuffix(content, "\n\n"): // else | needs indicators
		node.Style = yaml.LiteralStyle
	case severalLines || !yamlnode.IsTextIfPlain(content):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func flow(kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Style: yaml.FlowStyle, Content: content}
}

// find returns what stands at a dotted path, or nil.
func find(node *yaml.Node, path string) *yaml.Node {
	if path == "" {
		return node
	}
	name, rest, _ := strings.Cut(path, ".")
	if i := yamlnode.KeyIndex(node, name); i >= 0 {
		return find(node.Content[i+1], rest)
	}
	return nil
}

// put sets what stands at a dotted path. With nil it removes that, and the mappings that this leaves empty.
func put(parent *yaml.Node, path string, node *yaml.Node) {
	if path == "" {
		if node == nil {
			node = text("")
		}
		assign(parent, node)
		return
	}
	name, rest, _ := strings.Cut(path, ".")
	i := yamlnode.KeyIndex(parent, name)
	if node == nil && find(parent, path) == nil {
		return
	}
	if i < 0 {
		if parent.Kind != yaml.MappingNode {
			assign(parent, &yaml.Node{Kind: yaml.MappingNode})
		}
		i, parent.Content = len(parent.Content), append(parent.Content, text(name), &yaml.Node{})
	}
	child := parent.Content[i+1]
	if node != nil || rest != "" {
		put(child, rest, node)
	}
	if node == nil && (rest == "" || len(child.Content) == 0) {
		parent.Content = slices.Delete(parent.Content, i, i+2)
	}
}

// assign gives a node another's content. What both hold keeps its comments and layout.
func assign(node, from *yaml.Node) {
	if node.Kind != from.Kind || node.Kind == yaml.ScalarNode || len(node.Content) == 0 {
		node.Kind, node.Style, node.Tag, node.Value, node.Content = from.Kind, from.Style, from.Tag, from.Value, from.Content
		return
	}
	old := &yaml.Node{Kind: node.Kind, Content: slices.Clone(node.Content)}
	node.Tag, node.Content = from.Tag, from.Content
	node.Style = node.Style&^yaml.TaggedStyle | from.Style&yaml.TaggedStyle
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			if j := slices.IndexFunc(old.Content, func(item *yaml.Node) bool { return yamlnode.Same(item, child) }); j >= 0 {
				node.Content[i] = old.Content[j]
				old.Content = slices.Delete(old.Content, j, j+1)
			}
		} else if j := yamlnode.KeyIndex(old, child.Value); i%2 == 0 && j >= 0 {
			assign(old.Content[j+1], node.Content[i+1])
			copy(node.Content[i:], old.Content[j:j+2])
			old.Content = slices.Delete(old.Content, j, j+2)
		}
	}
}
