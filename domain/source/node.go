package source

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/value"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// isPlain reports whether a node is a scalar with neither quotes nor a tag.
func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func isNull(node *yaml.Node) bool {
	if !isPlain(node) || len(node.Value) > len("null") {
		return tagOf(node) == "!!null"
	}
	typed, err := value.Resolve(node.Value)
	return err == nil && typed.Kind() == value.KindNull
}

func isMergeKey(node *yaml.Node) bool {
	return node.Value == "<<" && (isPlain(node) || tagOf(node) == "!!merge")
}

// tagOf returns the tag that the author wrote, if any.
func tagOf(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return node.Tag
}

// merged returns a mapping's keys and values in turn, with "<<" expanded as
// Ansible does it: merged keys come first, and the mapping's own values win.
// A "<<" that names no mapping is left in place.
func merged(mapping *yaml.Node) []*yaml.Node {
	if !slices.ContainsFunc(mapping.Content, isMergeKey) {
		return mapping.Content
	}
	var inherited, own []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		parents := mergeParents(pair[0], resolve(pair[1]))
		if parents == nil {
			own = append(own, pair...)
		}
		for _, parent := range slices.Backward(parents) {
			inherited = append(inherited, merged(resolve(parent))...)
		}
	}
	var content []*yaml.Node
	overridable := map[string]int{}
	for pair := range slices.Chunk(slices.Concat(inherited, own), 2) {
		isInherited := len(inherited) > 0
		inherited = inherited[min(2, len(inherited)):]
		at, found := overridable[pair[0].Value]
		if found {
			copy(content[at:], pair)
		} else {
			at, content = len(content), append(content, pair...)
		}
		if overridable[pair[0].Value] = at; !isInherited {
			delete(overridable, pair[0].Value) // so that a key written twice still shows as such
		}
	}
	return content
}

func mergeParents(key, named *yaml.Node) []*yaml.Node {
	notMapping := func(node *yaml.Node) bool { return resolve(node).Kind != yaml.MappingNode }
	switch {
	case !isMergeKey(key):
		return nil
	case named.Kind == yaml.MappingNode:
		return []*yaml.Node{named}
	case named.Kind == yaml.SequenceNode && !slices.ContainsFunc(named.Content, notMapping):
		return named.Content
	}
	return nil
}

// shapeOf names a node's shape for an error. It never repeats a value, which may be a secret.
func shapeOf(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// AppendCanonical appends what a node means to Ansible, without its spelling.
// Aliases are not expanded. Fingerprints hash these bytes, so they must never change.
func AppendCanonical(out []byte, node *yaml.Node) []byte {
	if node.Anchor != "" {
		out = value.String(node.Anchor).AppendCanonical(append(out, '&'))
	}
	switch node.Kind {
	case yaml.AliasNode:
		return value.String(node.Value).AppendCanonical(append(out, '*'))
	case yaml.ScalarNode:
		typed, err := typeScalar(node)
		if err != nil {
			typed = value.Strings([]string{tagOf(node), node.Value})
		}
		return append(typed.AppendCanonical(out), ',')
	case yaml.MappingNode:
		out = append(out, tagOf(node)+"{"...)
	default:
		out = append(out, tagOf(node)+"["...)
	}
	for _, child := range node.Content {
		out = AppendCanonical(out, child)
	}
	return append(out, ';')
}
