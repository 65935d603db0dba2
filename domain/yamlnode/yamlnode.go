// Package yamlnode searches and writes YAML nodes as they were written: it
// follows no alias and no merge key. The editor of text builds on it.
package yamlnode

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/value"
)

// OtherBreaks end a line for the parser, but not for a person's editor.
const OtherBreaks = "\r\u0085\u2028\u2029"

// Parse returns the root of a text that is one document without aliases.
func Parse(text string) (*yaml.Node, error) {
	root, err := ParseWithAliases(text)
	if err != nil {
		return nil, err
	}
	Walk(root, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode {
			err = errors.New("it repeats values through aliases")
		}
	})
	return root, err
}

// ParseWithAliases returns the root of a text that is one document.
func ParseWithAliases(text string) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&document) != nil {
		return nil, errors.New("it is not valid YAML")
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("it holds more than one document")
	}
	return document.Content[0], nil
}

// IsBlockMapping reports whether each key of a node has lines of its own.
func IsBlockMapping(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 && len(node.Content) > 0
}

// Same reports whether two nodes are written alike, but for comments and the layout of collections.
func Same(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Value != b.Value || a.Style&^yaml.FlowStyle != b.Style&^yaml.FlowStyle {
		return false
	}
	return (a.Style&yaml.TaggedStyle == 0 || a.Tag == b.Tag) && slices.EqualFunc(a.Content, b.Content, Same)
}

// KeyIndex returns where a key is in a mapping's Content, or -1. Its value comes next.
func KeyIndex(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// Walk visits a node, and then all that it holds.
func Walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		Walk(child, visit)
	}
}

// Encode returns a node as text, indented by two spaces.
func Encode(node *yaml.Node) (string, error) {
	spellNulls(node, false)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
		return "", err
	}
	return text.String(), nil
}

// EncodeTyped is Encode for nodes that hold what a person typed, which may be any character.
func EncodeTyped(node *yaml.Node) string {
	Walk(node, func(node *yaml.Node) {
		if strings.ContainsAny(node.Value, OtherBreaks) { // only double quotes can escape them
			node.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
		}
	})
	text, _ := Encode(node) // nodes that are complete always encode
	return text
}

// spellNulls writes out an omitted value inside brackets, which the encoder would turn into empty text.
func spellNulls(node *yaml.Node, inBrackets bool) {
	if inBrackets && node.Kind == yaml.ScalarNode && node.Value == "" && node.Tag == "!!null" {
		node.Value = "null"
	}
	for _, child := range node.Content {
		spellNulls(child, inBrackets || node.Style&yaml.FlowStyle != 0)
	}
}

// IsTextIfPlain reports whether Ansible takes a scalar for text even without quotes.
func IsTextIfPlain(content string) bool {
	typed, err := value.Resolve(content)
	return err == nil && typed.Kind() == value.KindString && content != "=" && content != "<<"
}

// ChangesInFlow reports whether the quotes that the encoder gives a plain scalar
// inside brackets would make text of it, as they do of 12:30 and of nothing.
func ChangesInFlow(scalar *yaml.Node) bool {
	return scalar.Tag != "!!str" && scalar.Value == "" || strings.Contains(scalar.Value, ":") && !IsTextIfPlain(scalar.Value)
}

// Unflow makes blocks of the collections that hold something which brackets cannot, and reports whether any does.
func Unflow(node *yaml.Node) (needsBlock bool) {
	if node.Kind == yaml.ScalarNode {
		return node.Style&yaml.LiteralStyle != 0 || node.Style == 0 && ChangesInFlow(node)
	}
	for i, child := range node.Content {
		needsBlock = Unflow(child) || needsBlock
		if node.Kind == yaml.MappingNode && i%2 == 1 && len(child.Content) > 0 && child.Style&yaml.FlowStyle == 0 && child.LineComment != "" {
			node.Content[i-1].LineComment, child.LineComment = child.LineComment, "" // the encoder drops a block's own
		}
	}
	if needsBlock {
		node.Style &^= yaml.FlowStyle
	}
	return needsBlock
}
