package form

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/document"
	"rollcall/domain/value"
	"rollcall/domain/yamlnode"
)

// Type says how what is typed into a field is written in YAML.
type Type int

// The types.
const (
	// Text is one line. Without any, the field is removed.
	Text Type = iota
	// Key is the name of a row.
	Key
	// Number is written without quotes: 22, 25%, 30s.
	Number
	// Flag is "true", or empty.
	Flag
	// Lines is text that is kept exactly, with its spaces and line breaks.
	Lines
	// Script is Lines that hold YAML.
	Script
	// List is texts with commas between them.
	List
	// Value is a variable's value, typed as Ansible would: 8080, [a, b], some text.
	Value
	// Pairs are names with values, on one line or a line each: "port: 80, tls: true" or "port=80, tls=true".
	Pairs
	// Ranges are "FIRST-LAST", and Routes "DESTINATION via NEXTHOP", with commas between them.
	Ranges
	Routes
	// Hidden is Lines that hold a secret. A stored one is not in its control, and stays if that is left empty.
	Hidden
)

// TakesLines reports whether a control of the type can hold several lines.
func (t Type) TakesLines() bool {
	return t == Value || t == Lines || t == Script || t == Pairs || t == Hidden
}

// Hides reports whether a field's value only stands for a stored secret.
func (t Type) Hides(value string) bool { return t == Hidden && value == document.Mask }

// couple is how a list of mappings with two keys is written on one line.
type couple struct {
	first, second, joint string
	separator            *regexp.Regexp
}

var couples = map[Type]couple{
	Ranges: {"start", "end", "-", regexp.MustCompile(`\s*[-–]\s*|\s+to\s+`)},
	Routes: {"destination", "nexthop", " via ", regexp.MustCompile(`(?i)\s+(via\s+)?`)},
}

func (t Type) show(node *yaml.Node) string {
	switch {
	case node == nil:
		return ""
	case t == Value:
		return showValue(node)
	case t == Pairs && node.Kind == yaml.MappingNode:
		return showPairs(node)
	case node.Kind == yaml.SequenceNode:
		return t.showList(node)
	case t == Flag:
		if typed, _ := value.Resolve(strings.ToLower(node.Value)); typed.Equal(value.Bool(true)) {
			return "true"
		}
		return ""
	case node.Tag == "!!null" && t != Key:
		return ""
	}
	return node.Value
}

func (t Type) showList(list *yaml.Node) string {
	var items []string
	for _, item := range list.Content {
		if couple, is := couples[t]; is {
			items = append(items, Text.show(find(item, couple.first))+couple.joint+Text.show(find(item, couple.second)))
		} else {
			items = append(items, item.Value)
		}
	}
	return strings.Join(items, ", ")
}

// parse returns nil for a field that is to be removed.
func (t Type) parse(typed string) *yaml.Node {
	trimmed := strings.TrimSpace(typed)
	switch {
	case trimmed == "":
		return nil
	case t == Lines || t == Script || t == Hidden:
		return text(typed)
	case t == Number || t == Flag:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: trimmed}
	case t == Value:
		return parseValue(typed)
	case t == Pairs:
		return parsePairs(trimmed)
	case t == List || t == Ranges || t == Routes:
		return t.parseList(trimmed)
	}
	return text(trimmed)
}

func (t Type) parseList(typed string) *yaml.Node {
	list := flow(yaml.SequenceNode)
	for item := range strings.FieldsFuncSeq(typed, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		item = strings.TrimSpace(item)
		if couple, is := couples[t]; is && item != "" {
			parts := append(couple.separator.Split(item, 2), "")
			list.Content = append(list.Content, flow(yaml.MappingNode, text(couple.first), text(parts[0]), text(couple.second), text(parts[1])))
		} else if item != "" {
			list.Content = append(list.Content, text(item))
		}
	}
	if len(list.Content) == 0 {
		return nil
	}
	return list
}

// showValue leaves out the quotes of text that would be read as text without them.
func showValue(node *yaml.Node) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		return oneLine(node)
	case node.Style == 0 && node.Value == "":
		return "null"
	case node.Style&yaml.TaggedStyle != 0:
		return strings.TrimSuffix(yamlnode.EncodeTyped(bare(node)), "\n")
	case node.Style == 0 || node.Value == "":
		return node.Value
	}
	if read := Value.parse(Value.inControl(node.Value)); read != nil && read.Value == node.Value && read.Style&yaml.TaggedStyle == 0 && (read.Style != 0 || yamlnode.IsTextIfPlain(read.Value)) {
		return node.Value
	}
	return oneLine(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: node.Value})
}

// written matches how a value starts that is meant as YAML: a list, a mapping
// but no Jinja, quoted text, or text with one of Ansible's tags.
var written = regexp.MustCompile(`^(\[|\{[^{%#]|"|'|!vault\s|!unsafe\s)`)

// parseValue takes for text whatever is not plainly something else, such as "#fff" or "Note: hello".
func parseValue(typed string) *yaml.Node {
	trimmed := strings.TrimSpace(typed)
	node, err := yamlnode.Parse(typed + "\n")
	switch {
	case err != nil:
	case written.MatchString(trimmed) && !yamlnode.IsBlockMapping(node) && !hasComments(node):
		return bare(node)
	case node.Kind == yaml.ScalarNode && node.Style == 0 && node.Value == trimmed && !strings.Contains(typed, "\n"):
		return bare(node)
	}
	if !strings.Contains(typed, "\n") {
		typed = trimmed
	}
	return text(typed)
}

func hasComments(node *yaml.Node) bool {
	return node.LineComment != "" || slices.ContainsFunc(node.Content, hasComments)
}

// bare returns a copy of a node without comments or lines, which belong to the text that it came from.
func bare(node *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, bare(child))
	}
	return copied
}

func oneLine(node *yaml.Node) string {
	node = bare(node)
	yamlnode.Walk(node, func(node *yaml.Node) {
		if node.Kind != yaml.ScalarNode {
			node.Style |= yaml.FlowStyle
		} else if strings.Contains(node.Value, "\n") {
			node.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
		}
		for i, child := range node.Content {
			isKey := node.Kind == yaml.MappingNode && i%2 == 0 // and so text, however it looks
			if !isKey && child.Kind == yaml.ScalarNode && child.Style == 0 && yamlnode.ChangesInFlow(child) {
				typed, _ := value.Resolve(child.Value)
				child.Tag, child.Value = "", typed.String()
			}
		}
	})
	return strings.TrimSuffix(yamlnode.EncodeTyped(node), "\n")
}
