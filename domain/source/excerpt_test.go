package source_test

import (
	"slices"
	"strings"
	"testing"

	"rollcall/domain/source"
	"rollcall/domain/value"
)

// An excerpt is refused, or else editing it changes one entry of the whole and nothing more.
func FuzzExcerpt(f *testing.F) {
	for _, text := range []string{
		"kind: x\nspec:\n  nodes: # all\n    a: {port: 1}\n\n    # spare\n    b:\n      motd: |+\n        hi\n\n    c: 3\n  more: [1]\n",
		"base: &b {x: 1}\nspec:\n nodes:\n  a: *b\n  'b': &c [1,\n   2]\n  c: *c\n",
		"base: &b {b: 1}\nspec:\n  nodes:\n    a: 1\n    <<: *b\n",
		"spec:\n  nodes: &all\n    a: 1\n    b: 2\ncopy: *all\n",
		"spec:\n  nodes:\n    {a: 1,\n    b: 2}\n",
		"spec:\n  nodes:\n    a: |\n      one\n    b: 2\n      # two\n    c: \"x\n      y\"\n",
		"spec:\n  nodes:\n    a: |+\n      one\n    b: 2\n\nend: 1\n",
	} {
		for index := range uint8(4) {
			f.Add(text, index, index%2 == 1)
		}
	}
	f.Fuzz(func(t *testing.T, text string, chosen uint8, remove bool) {
		before, text, ok := meaning(text)
		nodes := nodesOf(before)
		if !ok || len(nodes) == 0 || strings.Contains(text, "__ansible") {
			return
		}
		index, name := len(nodes)-1, "new"
		if _, taken := nodes.Get(name); taken || int(chosen) < len(nodes) {
			index = int(chosen) % len(nodes)
			name = nodes[index].Name
		}
		excerpt, ok := source.NewExcerpt(text, source.Path{"spec", "nodes"}, index, len(nodes))
		if !ok {
			return
		}
		if whole, _ := excerpt.Rejoin(excerpt.Text()); whole != text {
			t.Fatalf("unedited, %q became %q", text, whole)
		}
		editor, err := source.Edit(excerpt.Text())
		if err != nil {
			return
		}
		var edited string
		if remove {
			edited, err = editor.Without("spec", "nodes", name)
			nodes = slices.DeleteFunc(nodes, func(node value.Member) bool { return node.Name == name })
		} else {
			edited, err = editor.With("7", "spec", "nodes", name)
			nodes.Set(name, value.Int(7))
		}
		whole, confined := excerpt.Rejoin(edited)
		if _, _, readable := meaning(edited); err != nil || !confined || !readable {
			return
		}
		after, _, ok := meaning(whole)
		if !ok || !withNodes(after, nodesOf(after)).Equal(withNodes(before, nodes)) {
			t.Errorf("%q became %q, want %s", text, whole, withNodes(before, nodes))
		}
	})
}

func nodesOf(document value.Map) value.Map {
	spec, _ := document.Get("spec")
	if nodes, _ := spec.Members().Get("nodes"); nodes.Kind() == value.KindMap {
		return slices.Clone(nodes.Members())
	}
	return nil
}

func withNodes(document, nodes value.Map) value.Value {
	spec, _ := document.Get("spec")
	document, members := slices.Clone(document), slices.Clone(spec.Members())
	members.Set("nodes", value.Mapping(nodes))
	document.Set("spec", value.Mapping(members))
	return value.Mapping(document)
}
