package value_test

import (
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

func TestResolve(t *testing.T) {
	for _, test := range []struct {
		written, want string
		loses         bool
	}{
		{"", "null", false}, {"~", "null", false}, {"yes", "true", false}, {"OFF", "false", false},
		{"y", `"y"`, false}, {"tRue", `"tRue"`, false}, {"=", `"="`, false}, {"2024-01-01", `"2024-01-01"`, false},
		{"0", "0", false}, {"-0", "0", false}, {"+12", "12", false}, {"1_000", "1000", false},
		{"0644", "420", true}, {"0x1F", "31", false}, {"0b101", "5", false},
		{"0o17", `"0o17"`, false}, {"089", `"089"`, false}, {"0b_", `"0b_"`, false},
		{"12:30:45", "45045", true}, {"52:54:00:12:34:56", "41135085296", true}, {"52:54:00:ab:34:56", `"52:54:00:ab:34:56"`, false},
		{"18446744073709551617", "18446744073709551617", false},
		{"1.5", "1.5", false}, {"1.10", "1.1", true}, {".5", "0.5", false}, {"1:30.5", "90.5", true},
		{"1e3", `"1e3"`, false}, {"1.0e+3", "1000.0", false}, {"1.0e+16", "1.0e+16", false}, {"1.2.3", `"1.2.3"`, false},
	} {
		got, err := value.Resolve(test.written)
		if err != nil || got.String() != test.want || value.Loses(test.written, got) != test.loses {
			t.Errorf("%q: got %s (loses %t, error %v), want %s (loses %t)", test.written, got, value.Loses(test.written, got), err, test.want, test.loses)
		}
	}
	for _, written := range []string{".inf", "-.INF", ".nan", "1.0e+999", strings.Repeat("9", 5000)} {
		if got, err := value.Resolve(written); err == nil {
			t.Errorf("%.20q: got %.20s, want an error", written, got)
		}
	}
}

func fromJSON(t *testing.T, text string) (v value.Value) {
	t.Helper()
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestAppendYAML(t *testing.T) {
	got := fromJSON(t, `{"plain": "a/b", "yes": "0644", "float": 1e6, "lines": "a\n\n b\n", "none": {}, "list": [[1, null], {"a": "="}],
		"raw": {"__ansible_unsafe": "{{ x }}"}, "digits": {"__ansible_unsafe": "0777"}, "vault": {"__ansible_vault": "$V\n61\n"}}`).AppendYAML(nil)
	const want = `plain: a/b
"yes": "0644"
float: 1000000.0
lines: |
  a

   b
none: {}
list:
  - - 1
    - null
  - "a": "="
raw: !unsafe "{{ x }}"
digits: "0777"
vault: !vault |
  $V
  61
`
	if string(got) != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestEqualIgnoresOnlyTheOrderOfKeys(t *testing.T) {
	base := fromJSON(t, `{"a": [1, 2], "b": "x"}`)
	for other, want := range map[string]bool{
		`{"b": "x", "a": [1, 2]}`:                       true,
		`{"a": [2, 1], "b": "x"}`:                       false,
		`{"a": [1.0, 2], "b": "x"}`:                     false,
		`{"a": [1, 2], "b": {"__ansible_unsafe": "x"}}`: false,
	} {
		if got := base.Equal(fromJSON(t, other)); got != want {
			t.Errorf("%s: got %t", other, got)
		}
	}
}

func TestLiteralMarksOnlyTemplates(t *testing.T) {
	for text, want := range map[string]value.Kind{"p{w}": value.KindString, "{{ 7*7 }}": value.KindUnsafe, "a{%": value.KindUnsafe, "{#": value.KindUnsafe} {
		if got := value.Literal(text).Kind(); got != want {
			t.Errorf("%q: got kind %d, want %d", text, got, want)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"0x_f", "-1:2:3.4_", "1.e+5", "+0b1", "no"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		first, err := value.Resolve(written)
		if err != nil {
			return
		}
		if again, err := value.Resolve(first.Text()); err != nil || !again.Equal(first) {
			t.Errorf("%q is %s, whose own text is %s (%v)", written, first, again, err)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{
		`{"<<": {"a": 1}, "": [[], {}, [[-0.0]]], "n": 123456789012345678901234567890}`,
		`["yes", "a\n", " a\n", "a \n", "\u2028\u0085\ufeff\u0000", "😀", "--- a\n", "#\n", 1e-7, {"__ansible_vault": "a"}]`,
		`{"` + strings.Repeat("k", 1100) + `": {"a": 1}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want value.Value
		if want.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		document := value.Mapping(value.Map{{Name: "v", Value: want}})
		if got := fromJSON(t, string(document.AppendJSON(nil))); !got.Equal(document) {
			t.Errorf("through JSON, %s becomes %s", document, got)
		}
		if strings.Contains(text, "unsafe") { // text that could be typed drops the mark
			return
		}
		var report fault.Report
		var got value.Value
		for _, tree := range source.Read(source.File{Content: document.AppendYAML(nil)}, &report) {
			tree.Decode(&got, &report, source.Options{})
		}
		if err := report.Err(); err != nil {
			if !strings.Contains(err.Error(), "is also on line") && !strings.Contains(err.Error(), "nested more than") {
				t.Errorf("%s is written as YAML that is refused: %v", document, err)
			}
		} else if !got.Equal(document) {
			t.Errorf("through YAML, %s becomes %s", document, got)
		}
	})
}
