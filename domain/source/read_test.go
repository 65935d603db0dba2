package source_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

type sample struct {
	Name    string                 `json:"name"`
	Port    int                    `json:"port"`
	Enabled *bool                  `json:"enabled"`
	Address netip.Addr             `json:"address"`
	Tags    []string               `json:"tags"`
	Labels  map[string]string      `json:"labels"`
	Nodes   source.Ordered[sample] `json:"nodes"`
	Vars    value.Map              `json:"vars"`
	Old     source.Dropped         `json:"old"`
}

func decode(text string, options source.Options) (samples []sample, _ *fault.Report) {
	var report fault.Report
	for _, tree := range source.Read(source.File{Name: "f", Content: []byte(text)}, &report) {
		var decoded sample
		tree.Decode(&decoded, &report, options)
		samples = append(samples, decoded)
	}
	return samples, &report
}

func TestEverySpellingReadsAlike(t *testing.T) {
	const clean = "name: é\nvars:\n  text: |\n    a\n    b\n  n: 1.5\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":   clean,
		"CRLF":    strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":      strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":     "\ufeff" + clean,
		"UTF-16":  utf16,
		"markers": "---\n---\n# empty\n---\n" + clean + "...\n",
		"JSON":    "{\n\t\"name\": \"\\u00e9\", \"vars\": {\"text\": \"a\\nb\\n\", \"n\": 15e-1}}",
		"list":    `- {name: é, vars: {text: "a\nb\n", n: 1.5}}`,
		"merged":  `{name: é, vars: {<<: [{text: "a\nb\n"}, {text: lost, n: 0}], n: 1.5}}`,
	} {
		got, report := decode(text, source.Options{})
		if len(got) != 1 || got[0].Name != "é" || value.Mapping(got[0].Vars).String() != `{"text":"a\nb\n","n":1.5}` || report.Failed() {
			t.Errorf("%s: got %v, error %v", name, got, report.Err())
		}
	}
}

func TestTags(t *testing.T) {
	got, report := decode(`vars: {a: !unsafe "{{ a }}", b: !unsafe [x, 1], c: !vault x, d: !!str 1, e: !!float 1}`, source.Options{})
	documenttest.WantError(t, report, "")
	const want = `{"a":{"__ansible_unsafe":"{{ a }}"},"b":[{"__ansible_unsafe":"x"},1],"c":{"__ansible_vault":"x"},"d":"1","e":1.0}`
	if text := value.Mapping(got[0].Vars).String(); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func aliasBomb() string {
	bomb := "vars:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return bomb
}

var refusals = []struct{ text, want string }{
	{"name: a\n---\n\nprot: 1", `f:4: prot: unknown field; did you mean "port"?`},
	{"name: a\r---\r\rprot: 1", "f:4: prot: unknown field"},
	{"{\n\"name\": \"a\",\n\"port\": \"x\"}", "f:3: port: expected a whole number"},
	{"nodes:\n  a:\n    tags: [x, {}]", "f:3: nodes.a.tags[1]: expected text"},
	{"enabled: maybe\naddress: 1.2.3", "The input has 2 errors"},
	{"name: a\nname: b", "f:2: name: this key is also on line 1"},
	{"vars: {a: {{ b }}}", `put a value that starts with "{{" in quotes`},
	{"vars: {a: !foo b}", "cannot have that YAML tag"},
	{"name: !vault x", "takes no YAML tag"},
	{"vars: {<<: 1}", "only mappings can be merged"},
	{"a: [\n---\nb: 'c", "The input has 2 errors"},
	{"  name: a\nport: 1", "this is not valid YAML"},
	{`{"name": "a" "port": 1}`, "this is not valid YAML or JSON"},
	{"name: a\n\tport: 1", "f:2: this is not valid YAML"},
	{"\nname: *hunter2", "f:2: this is not valid YAML: an alias names no anchor above it"},
	{"\nname: \xe9", "f:2: this is not UTF-8"},
	{"vars: &a {b: *a}", "inside the value that it names"},
	{aliasBomb(), "aliases expand this file"},
	{strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100"},
}

func TestRefusals(t *testing.T) {
	for _, test := range refusals {
		_, report := decode(test.text, source.Options{})
		documenttest.WantError(t, report, test.want)
		if strings.Contains(fmt.Sprint(report.Err()), "hunter2") {
			t.Errorf("the error repeats what may be a password: %v", report.Err())
		}
	}
	var report fault.Report
	source.Read(source.File{Content: make([]byte, source.MaxSize+1)}, &report)
	documenttest.WantError(t, &report, "larger than the limit of 128 MiB")
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"prot: 1":               "f:1: prot: this field is not known, and was not carried over",
		"old: 1":                "f:1: old: Rollcall has no use for this field",
		"vars: {version: 1.10}": "Ansible reads 1.10 as the number 1.1",
		"vars: {mode: '0644'}":  "",
	} {
		_, report := decode(text, source.Options{Foreign: true})
		documenttest.WantError(t, report, "")
		documenttest.WantWarning(t, report, want)
	}
}

func TestEachDocumentKeepsItsText(t *testing.T) {
	var texts []string
	for _, tree := range source.Read(source.File{Content: []byte("# top\n---\na: 1 # one\n---\n# two\nb: |\n  ---\n")}, new(fault.Report)) {
		texts = append(texts, tree.Text)
	}
	if got, want := strings.Join(texts, "|"), "# top\n---\na: 1 # one\n|# two\nb: |\n  ---\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, test := range refusals {
		f.Add(test.text)
	}
	f.Add("labels: &l {a: b}\nnodes: {x: {labels: *l, enabled: on, address: '::1', vars: {<<: *l}}}")
	f.Fuzz(func(t *testing.T, text string) {
		samples, report := decode(text, source.Options{})
		for _, decoded := range samples {
			var stored value.Value
			want := value.Mapping(decoded.Vars)
			if err := stored.UnmarshalJSON(want.AppendJSON(nil)); !report.Failed() && (err != nil || !stored.Equal(want)) {
				t.Errorf("%s is stored as %s (%v)", want, stored, err)
			}
		}
	})
}
