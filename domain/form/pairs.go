package form

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

var (
	// pairStart matches "name=" or "name: ".
	pairStart = regexp.MustCompile(`^\s*([\w./-]+)\s*(=|:\s|:$)\s*`)
	quoted    = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|(?:'[^']*')+)`)
)

func showPairs(mapping *yaml.Node) string {
	pairs := flow(yaml.MappingNode, bare(mapping).Content...)
	if len(pairs.Content) > 0 && strings.Contains(pairs.Content[0].Value, "=") { // which would pass for an assignment
		pairs.Content[0].Style = yaml.DoubleQuotedStyle
	}
	return strings.TrimSuffix(strings.TrimPrefix(oneLine(pairs), "{"), "}")
}

// parsePairs leaves what it cannot read as text, for the document to refuse.
func parsePairs(typed string) *yaml.Node {
	if start := pairStart.FindStringSubmatch(typed); start == nil || start[2] != "=" {
		node, err := yamlnode.Parse("{" + typed + "}")
		if err == nil && node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle && !hasComments(node) && !hasStrayKeys(node) {
			return bare(node)
		}
	}
	pairs := flow(yaml.MappingNode)
	for line := range strings.Lines(typed) {
		for rest := strings.TrimRight(line, ", \t\n"); rest != ""; {
			start := pairStart.FindStringSubmatch(rest)
			if start == nil {
				return text(typed)
			}
			var content string
			content, rest = cutValue(rest[len(start[0]):], start[2][0])
			pairs.Content = append(pairs.Content, text(start[1]), parseValue(content))
		}
	}
	return pairs
}

// cutValue ends a value at a comma only if a name follows, with the same sign after it.
// A value that has that sign itself, as ou=people,dc=example does, takes a space after the comma too.
func cutValue(typed string, sign byte) (content, rest string) {
	hasSign := false
	for i := len(quoted.FindString(typed)); i < len(typed); i++ {
		if hasSign = hasSign || typed[i] == sign; typed[i] != ',' {
			continue
		}
		if next := pairStart.FindStringSubmatch(typed[i+1:]); next != nil && next[2][0] == sign && (!hasSign || next[0][0] == ' ') {
			return typed[:i], typed[i+1:]
		}
	}
	return typed, ""
}

// hasStrayKeys finds what YAML makes of text with a comma, or of Jinja: a key without a value, or a mapping as a key.
func hasStrayKeys(node *yaml.Node) (found bool) {
	yamlnode.Walk(node, func(node *yaml.Node) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			found = found || key.Kind != yaml.ScalarNode || value.Tag == "!!null" && value.Value == ""
		}
	})
	return found
}
