package form_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/form"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const small = "spec:\n  template:\n    vars:\n      a: 1 # one\n    labels: {b: c}\n  # d\n  nodes:\n    e: {}\n"

// control is a field, or the cell of a new row.
type control struct {
	path  string
	enter func(b browser, typed string)
	shown func(b browser) string
}

func field(path string) control {
	return control{path, func(b browser, typed string) { b.Set(path, typed) }, func(b browser) string { return b.fields[path].Value }}
}

var controls = []control{
	{vars, func(b browser, typed string) { b.addRow(vars, "", "added", typed) }, func(b browser) string {
		rows := b.fields[vars].Rows
		return rows[len(rows)-1].Cells[1]
	}},
	field("spec.template.labels"), field("spec.template.groups"), field("spec.template.ssh.user"), field("spec.rollout.batchSize"),
	{nodes, func(b browser, typed string) { b.Set(b.fields[nodes].PasteName(), typed) }, nil},
}

// However a document is laid out, it comes back from an untouched form as it was. An edit
// is refused, or else changes its own field alone, to what it would in any other document.
func FuzzEditedForm(f *testing.F) {
	for i, typed := range []string{"[a, {b: 12:30}]", "team=shop, tier=1", "a; b", "yes", "25%", "a 192.0.2.1:22 role='front end'"} {
		f.Add(small, uint8(i), typed)
	}
	for _, typed := range []string{"one\r\n# two\r\n", "!unsafe '{{ a }}'", "a\u2028b\nc", "\xff", `"8080"`, `"\n"`, `"a\rb"`} {
		f.Add(small, uint8(0), typed)
	}
	for _, typed := range []string{"1:0", "} #", "? a=b"} {
		f.Add(small, uint8(1), typed)
	}
	f.Add(small, uint8(2), ",")
	f.Add("spec: {template: {ssh: deploy}}", uint8(3), " ")
	for _, text := range []string{
		"{spec: {template: {vars: {a: 1}}}}",
		"spec:\r\n  a: |\r\n    b\r\n\r\n    # c\r\n  d: 1\r\n",
		"spec:\n  a: 1\n...\n",
		`spec: {template: {vars: {a: "b\r\nc"}, ssh: {user: "d\re"}}}`,
		"---\nspec:\n  a: |+\n    b\n\n# c\n",
		"spec:\n  template:\n    vars:\n      a: \"b\n      # c\"\n      d: 1\n",
		"a: \"b\u2028c\u2028d\"\nspec:\n  e: 1\n",
		"a: 1\rb: 2\rspec:\r  c: 3\r",
		"? a\n: 1\n? spec\n: template: {}\n",
		"spec:\n  template: {vars: {a: , b: 12:30}}\n",
		"spec:\n  template:\n    vars:\n      a: |2\n          b\n        # c\n",
	} {
		f.Add(text, uint8(0), "x")
	}
	sections := form.Of(document.KindNodeSet, true)
	f.Fuzz(func(t *testing.T, text string, chosen uint8, typed string) {
		if _, err := form.Read(text, sections); err != nil {
			return
		}
		text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"
		b := load(t, document.KindNodeSet, text)
		if got := b.submit(t, document.KindNodeSet, text); got != text {
			t.Fatalf("untouched, %q became %q", text, got)
		}
		control := controls[int(chosen)%len(controls)]
		if control.path == nodes {
			checkFolding(t, text)
		}
		before, readable := meaning(text)
		if _, shown := b.fields[control.path]; !shown || !readable || strings.Contains(text, "added") {
			return
		}
		control.enter(b, typed)
		edited, err := form.Write(text, sections, b.Values)
		if err != nil {
			if !fault.Is(err, fault.Invalid) || text == small && control.path != nodes && utf8.ValidString(typed) {
				t.Fatalf("%q was refused: %v", typed, err)
			}
			return
		}
		load(t, document.KindNodeSet, edited)
		if control.shown == nil { // pasted hosts may repeat a name, which the document's own checks report
			if after, ok := meaning(edited); ok && !without(after, nodes).Equal(without(before, nodes)) {
				t.Errorf("%q became %q", text, edited)
			}
			return
		}
		want, shown, valid := typeAlone(t, control, typed)
		if !valid {
			return
		}
		if again, _, _ := typeAlone(t, control, shown); !again.Equal(want) && (control.path == vars || !strings.ContainsAny(typed, "\r\n")) {
			t.Errorf("%q is %s, but is shown as %q, which is %s", typed, want, shown, again)
		}
		path := control.target()
		if at(before, path).Kind() != value.KindNull {
			want = value.Value{} // what is typed may be what was shown, which changes nothing
		}
		after, ok := meaning(edited)
		if !ok || !without(after, path).Equal(without(before, path)) || want.Kind() != value.KindNull && !at(after, path).Equal(want) {
			t.Errorf("%q became %q, want only %s set to %s", text, edited, path, want)
		}
	})
}

// checkFolding gives a document enough nodes to be folded, and expects them all back.
func checkFolding(t *testing.T, text string) {
	t.Helper()
	const heading = "  nodes:\n"
	saved := strings.Replace(text, heading, heading+strings.Repeat("    spare: {}\n", form.MostRows), 1)
	folded := form.Fold(saved, "e")
	if whole, err := form.Unfold(folded, saved); form.Folds(saved) == 0 && (err != nil || whole.Text != saved) {
		t.Errorf("%q is folded to %q, and comes back as %q (%v)", saved, folded, whole.Text, err)
	}
}

func (c control) target() string {
	if c.path == vars {
		return vars + ".added"
	}
	return c.path
}

// typeAlone returns what a text comes to in an empty document, and how the form then shows it.
func typeAlone(t *testing.T, c control, typed string) (got value.Value, shown string, valid bool) {
	t.Helper()
	const empty = "spec:\n"
	b := load(t, document.KindNodeSet, empty)
	c.enter(b, typed)
	text := b.submit(t, document.KindNodeSet, empty)
	whole, valid := meaning(text)
	return at(whole, c.target()), c.shown(load(t, document.KindNodeSet, text)), valid
}

// meaning leaves out merge keys and Ansible's wrappers, under which a value has no path of its own.
func meaning(text string) (value.Value, bool) {
	var report fault.Report
	var members value.Map
	trees := source.Read(source.File{Content: []byte(text)}, &report)
	for _, tree := range trees {
		tree.Decode(&members, &report, source.Options{})
	}
	return value.Mapping(members), len(trees) == 1 && !report.Failed() && !strings.Contains(text, "<<") && !strings.Contains(text, "__ansible")
}

func at(v value.Value, path string) value.Value {
	for name := range strings.SplitSeq(path, ".") {
		v, _ = v.Members().Get(name)
	}
	return v
}

// without also removes the parents on the path that hold nothing else.
func without(v value.Value, path string) value.Value {
	if v.Kind() != value.KindMap {
		return value.Mapping(nil)
	}
	name, rest, _ := strings.Cut(path, ".")
	child, _ := v.Members().Get(name)
	others := slices.DeleteFunc(slices.Clone(v.Members()), func(member value.Member) bool { return member.Name == name })
	if child = without(child, rest); rest != "" && len(child.Members()) > 0 {
		others.Add(name, child)
	}
	return value.Mapping(others)
}
