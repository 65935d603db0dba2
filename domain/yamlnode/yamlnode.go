// Package yamlnode searches and writes YAML nodes as they were written: it
// follows no alias and no merge key. The editors of text build on it.
package yamlnode

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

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

// spellNulls writes out an omitted value inside brackets, which the encoder would turn into empty text.
func spellNulls(node *yaml.Node, inBrackets bool) {
	if inBrackets && node.Kind == yaml.ScalarNode && node.Value == "" && node.Tag == "!!null" {
		node.Value = "null"
	}
	for _, child := range node.Content {
		spellNulls(child, inBrackets || node.Style&yaml.FlowStyle != 0)
	}
}
