package playscan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func isYAML(file string) bool {
	return slices.Contains([]string{".yml", ".yaml", ".json"}, path.Ext(file))
}

// shortName returns a module's name without its collection, if that is one of Ansible's own.
func shortName(key string) string {
	if parts := strings.Split(key, "."); len(parts) == 3 && parts[0] == "ansible" {
		return parts[2]
	}
	return key
}

// fieldsOf returns a copy of a mapping, or an empty one.
func fieldsOf(content any) map[string]any {
	fields := map[string]any{}
	switch mapping := content.(type) {
	case map[string]any:
		for key, field := range mapping {
			fields[shortName(key)] = field
		}
	case map[any]any:
		for key, field := range mapping {
			fields[shortName(fmt.Sprint(key))] = field
		}
	}
	return fields
}

type field struct {
	key   string
	value any
}

func sortedFields(content any) (sorted []field) {
	fields := fieldsOf(content)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		sorted = append(sorted, field{key, fields[key]})
	}
	return sorted
}

func textOf(content any) string {
	text, _ := content.(string)
	return text
}

// textsOf returns a text, or those in a list.
func textsOf(content any) (texts []string) {
	if text, isText := content.(string); isText {
		return []string{text}
	}
	items, _ := content.([]any)
	for _, item := range items {
		texts = append(texts, textsOf(item)...)
	}
	return texts
}

// assigned returns arguments that are written as key=value.
func assigned(text string) map[string]string {
	arguments := map[string]string{}
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		arguments[match[1]] = strings.Trim(match[2], `"'`)
	}
	return arguments
}

// argument returns a module's argument, be it written as x, as key=x or as {key: x}.
func argument(given any, keys ...string) string {
	for _, key := range keys {
		if text := textOf(fieldsOf(given)[key]) + assigned(textOf(given))[key]; text != "" {
			return text
		}
	}
	return strings.TrimSpace(assignment.ReplaceAllString(textOf(given), ""))
}

// parse returns nil for a file that is encrypted or not YAML.
func (s *scanner) parse(file string) any {
	if content, known := s.parsed[file]; known {
		return content
	}
	var root yaml.Node
	var content any
	if text := s.files[file].Text; !strings.HasPrefix(text, "$ANSIBLE_VAULT") && yaml.Unmarshal([]byte(text), &root) == nil {
		content = []any{}
		if root.Kind != 0 && prepare(&root).Decode(&content) != nil {
			content = nil
		} else if content == nil {
			content = []any{}
		}
	}
	s.parsed[file] = content
	return content
}

// prepare drops what Ansible does not template, and all but the last of a repeated key, as Ansible does.
func prepare(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode && (node.Tag == "!unsafe" || node.Tag == "!vault") {
		node.Value = ""
	}
	if node.Kind == yaml.MappingNode {
		seen := map[string]bool{}
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			key := node.Content[i].Value
			if seen[key] {
				node.Content = slices.Delete(node.Content, i, i+2)
			}
			seen[key] = true
		}
	}
	for _, child := range node.Content {
		prepare(child)
	}
	return node
}
