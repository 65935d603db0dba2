package document_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rollcall/domain/document"
	"rollcall/domain/source"
)

func TestEditingOneNodeEqualsRewritingTheWhole(t *testing.T) {
	t.Parallel()
	entries := []string{
		"    %s: {}\n",
		"    %s:\n      address: 192.0.2.1 # ours\n\n",
		"    # above\n    %s: {vars: *shared}\n",
		"    %s:\n      vars:\n        motd: |\n          nodes:\n          # text\n",
		"    '%s': {vars: {a: 1,\n      b: 2}}\n# aside\n",
	}
	key, shortcuts := document.KindNodeSet.Key("", "web"), 0
	rapid.Check(t, func(t *rapid.T) {
		var nodes strings.Builder
		for i := range rapid.IntRange(0, 4).Draw(t, "nodes") {
			fmt.Fprintf(&nodes, rapid.SampledFrom(entries).Draw(t, "entry"), fmt.Sprint("n", i))
		}
		text := "apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: web}\nspec:\n  template:\n    vars: &shared {x: 1}\n  nodes: # all\n"
		text += nodes.String() + rapid.SampledFrom([]string{"", "  # last\n  playbooks: [site]\n", "    odd: &own {}\n    even: *own\n"}).Draw(t, "tail")
		name := rapid.SampledFrom([]string{"n0", "n1", "n3", "odd"}).Draw(t, "name")
		body := rapid.SampledFrom([]string{"", "{}", "vars:\n  y: 2\n"}).Draw(t, "body")
		rewrite := func(editor *source.Editor) (string, error) {
			if body == "" {
				return editor.Without("spec", "nodes", name)
			}
			return editor.With(body, "spec", "nodes", name)
		}
		stored, err := document.Parse(key, text)
		if err != nil {
			t.Fatal(err)
		}
		got, ok := stored.EditNode(name, rewrite)
		if !ok {
			return
		}
		shortcuts++
		editor, _ := source.Edit(text)
		wantText, _ := rewrite(editor)
		want, _ := document.Parse(key, wantText)
		if describe(got) != describe(want) {
			t.Fatalf("got\n%s\nwant\n%s", describe(got), describe(want))
		}
	})
	if shortcuts < 20 {
		t.Errorf("only %d edits took the short way", shortcuts)
	}
}

func describe(doc *document.Document) string {
	text, _ := doc.YAML()
	content, _ := doc.Render()
	return strings.Join([]string{text, content, fmt.Sprint(doc.At("spec", "nodes", "n1").Locate())}, "---\n")
}
