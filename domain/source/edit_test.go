package source_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const remove = "" // as a body

var edits = []struct{ name, text, path, body, want string }{
	{"replace", "# top\na:   1 # kept\nn:\n    x: 1 # goes\n    # of y\n    y:  2\n", "n x", "p: 3", "# top\na:   1 # kept\nn:\n    x:\n      p: 3\n    # of y\n    y:  2\n"},
	{"append", "n:\n  x: 1\n\n# of z\nz: 1", "n y", "{p: 3}", "n:\n  x: 1\n  y: {p: 3}\n\n# of z\nz: 1\n"},
	{"add parents", "a: 1\n", "s n 1", "{}", "a: 1\ns:\n  n:\n    \"1\": {}\n"},
	{"fill an empty parent", "n: {}\nz: 1\n", "n x", "{}", "n:\n  x: {}\nz: 1\n"},
	{"fill an empty document", "{}", "n", "{}", "n: {}\n"},
	{"open braces", "# top\nn: {x: {a: 1}, y: 2}\n", "n y", "{}", "# top\nn:\n  x: {a: 1}\n  y: {}\n"},
	{"keep an omitted value null", "n: {x: {a: , b}, y: 2}\n", "n y", "{}", "n:\n  x: {a: null, b: null}\n  y: {}\n"},
	{"keep comments above braces", "# top\n\nn: {x: 1}\n\n# end\n", "n x", "{}", "# top\n\nn:\n  x: {}\n\n# end\n"},
	{"leave an anchor alone", "a: &a {x: 1}\nn: *a\n", "n x", "{}", "a: &a {x: 1}\nn:\n  x: {}\n"},
	{"leave an alias alone", "n:\n  x: &a {p: 1}\n  y: *a\n", "n x", "{}", "n:\n  x: {}\n  y: {p: 1}\n"},
	{"keep what is merged in", "a: &a {n: {p: 1}}\nb:\n  <<: *a\n", "b n q", "{}", "a: &a {n: {p: 1}}\nb:\n  n:\n    p: 1\n    q: {}\n"},
	{"keep a block's hash lines", "n:\n  x: |\n    # text\n", "n y", "{}", "n:\n  x: |\n    # text\n  y: {}\n"},
	{"keep a block's empty lines", "n:\n  x: |+\n    a\n\n", "n y", "{}", "n:\n  x: |+\n    a\n\n  y: {}\n"},
	{"keep a block that ends the file without a newline", "n:\n  x: |\n    a", "n y", "{}", "n:\n  x: |-\n    a\n  y: {}\n"},
	{"keep a block's line of spaces", "n:\n  x: |\n    a\n      \n", "n y", "{}", "n:\n  x: |\n    a\n      \n  y: {}\n"},
	{"body with a marker", "a: 1\n", "n", "# c\n---\n---p: 1", "a: 1\nn:\n  # c\n\n  ---p: 1\n"},
	{"after a line separator", "a: \"x\u2028  y\"\nb: 1\nc: 2\n", "b", remove, "a: \"x\u2028  y\"\nc: 2\n"},
	{"remove", "n:\n  x:\n    p: 1\n    # of p\n  # of y\n  y: 2\n", "n x", remove, "n:\n  # of y\n  y: 2\n"},
	{"remove below a text that keeps empty lines", "n:\n  a: |+\n    one\n  x: 2\n\nc: 1\n", "n x", remove, "n:\n  a: |+\n    one\nc: 1\n"},
	{"remove above a line of spaces", "n:\n  a: |\n    one\n  x: 2\n      \nc: 1\n", "n x", remove, "n:\n  a: |\n    one\nc: 1\n"},
	{"put a text that keeps empty lines", "x: 1\n\nc: 1\n", "x", "a: |+\n  one\n", "x:\n  a: |+\n    one\nc: 1\n"},
	{"remove what is absent", "n: 1\nz: {}\n", "n x", remove, "n: 1\nz: {}\n"},
}

func edit(text, body string, path []string) (string, error) {
	editor, err := source.Edit(text)
	if err != nil {
		return "", err
	}
	if body == remove {
		return editor.Without(path...)
	}
	return editor.With(body, path...)
}

func TestEditor(t *testing.T) {
	for _, test := range edits {
		if got, err := edit(test.text, test.body, strings.Fields(test.path)); got != test.want || err != nil {
			t.Errorf("%s: got %q (%v), want %q", test.name, got, err, test.want)
		}
	}
}

func TestEditorGet(t *testing.T) {
	editor, err := source.Edit("n:\n    x:\n        p: 1 # why\n")
	if err != nil {
		t.Fatal(err)
	}
	if got, found, err := editor.Get("n", "x"); got != "p: 1 # why\n" || !found || err != nil {
		t.Errorf("got %q, %t, %v", got, found, err)
	}
	if _, found, _ := editor.Get("n", "y"); found {
		t.Error("found a key that is not there")
	}
}

// meaning returns what a text of one mapping stands for.
func meaning(text string) (members value.Map, own string, ok bool) {
	var report fault.Report
	trees := source.Read(source.File{Content: []byte(text)}, &report)
	if len(trees) != 1 {
		return nil, "", false
	}
	trees[0].Decode(&members, &report, source.Options{})
	return members, trees[0].Text, !report.Failed()
}

// An edit is refused, or else sets or removes its key and changes no other value.
func FuzzEditor(f *testing.F) {
	for _, test := range edits {
		f.Add(test.text, "n", "x", test.body == remove)
	}
	f.Fuzz(func(t *testing.T, text, parent, key string, removes bool) {
		before, text, ok := meaning(text)
		if !ok || strings.Contains(text+parent+key, "__ansible") || !utf8.ValidString(parent+" "+key) || len(parent+key) > 253 {
			return
		}
		old, _ := before.Get(parent)
		var members value.Map
		if old.Kind() == value.KindMap {
			members = slices.Clone(old.Members())
		}
		body := "7"
		if members.Set(key, value.Int(7)); removes {
			body, members = remove, slices.DeleteFunc(members, func(member value.Member) bool { return member.Name == key })
		}
		edited, err := edit(text, body, []string{parent, key})
		if err != nil || len(members) == 0 { // which leaves a parent that may be null
			return
		}
		before.Set(parent, value.Mapping(members))
		if after, _, ok := meaning(edited); !ok || !value.Mapping(after).Equal(value.Mapping(before)) {
			t.Errorf("%q became %q, want %s", text, edited, value.Mapping(before))
		}
	})
}
