package form_test

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/form"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const web = `# The shop.
apiVersion: rollcall/v1
kind: NodeSet
metadata:   {name: web}

spec:
    template:
        # Ask the platform team first.
        vars:
            http_port: 8080 # behind the balancer

            # Order matters.
            ntp:
              - one # nearest
              - two
            motd: |
              hello
              # not a comment
            at: {start: 12:30, note: }
        ssh: {user: deploy}

    nodes:
        # The oldest.
        web-1: {address: 192.0.2.10} # rack a
        web-2:
            address: 192.0.2.11
    playbooks: [site]
# The end.
`

// browser is a form as it would be submitted.
type browser struct {
	url.Values
	fields map[string]form.Field
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func load(t failer, kind document.Kind, text string) browser {
	t.Helper()
	sections, err := form.Read(text, form.Of(kind, true))
	if err != nil {
		t.Fatal(err)
	}
	b := browser{url.Values{}, map[string]form.Field{}}
	for _, section := range sections {
		for _, field := range section.Fields {
			b.fields[field.Path] = field
			b.Set(field.Path, field.Value)
			for i, row := range field.Rows {
				b.addRow(field.Path, strconv.Itoa(i), row.Cells...)
			}
		}
	}
	return b
}

func (b browser) addRow(table, index string, cells ...string) {
	indexName, cellNames := b.fields[table].InputNames()
	b.Add(indexName, index)
	cells = append(cells, make([]string, len(cellNames))...)
	for i, name := range cellNames {
		b.Add(name, strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(cells[i]))
	}
}

func (b browser) setCell(table string, row, column int, typed string) {
	_, names := b.fields[table].InputNames()
	b.Values[names[column]][row] = typed
}

func (b browser) removeRow(table string, row int) {
	index, names := b.fields[table].InputNames()
	for _, name := range append(names, index) {
		b.Values[name] = slices.Delete(b.Values[name], row, row+1)
	}
}

func (b browser) submit(t failer, kind document.Kind, text string) string {
	t.Helper()
	written, err := form.Write(text, form.Of(kind, true), b.Values)
	if err != nil {
		t.Fatal(err)
	}
	return written
}

func decode(t failer, text string) *document.Document {
	t.Helper()
	var report fault.Report
	var doc *document.Document
	for _, tree := range source.Read(source.File{Name: "edited", Content: []byte(text)}, &report) {
		doc, _ = document.Decode(tree, document.DefaultEnvironment, &report)
	}
	if report.Failed() {
		t.Fatal(report.Err(), "\n", text)
	}
	return doc
}

const vars, nodes = "spec.template.vars", "spec.nodes"

func TestAnEditChangesOnlyItsOwnLines(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		edit     func(browser)
		old, new string
	}{
		"nothing":       {func(browser) {}, "", ""},
		"a value":       {func(b browser) { b.setCell(vars, 0, 1, "9090") }, "8080 #", "9090 #"},
		"a name":        {func(b browser) { b.setCell(vars, 0, 0, "port") }, "http_port:", "port:"},
		"a list":        {func(b browser) { b.setCell(vars, 1, 1, "[one, three]") }, "- two", "- three"},
		"several lines": {func(b browser) { b.setCell(vars, 2, 1, "bye\r\n# not a comment\r\n") }, "hello", "bye"},
		"inside braces": {func(b browser) { b.setCell(nodes, 0, 2, "2222") }, "10} #", "10, ssh: {port: 2222}} #"},
		"a new row":     {func(b browser) { b.addRow(nodes, "", "web-3", "web3.example.test") }, "    playbooks", "        web-3:\n          address: web3.example.test\n    playbooks"},
		"an empty row":  {func(b browser) { b.addRow(nodes, "") }, "", ""},
		"a removed row": {func(b browser) { b.removeRow(nodes, 0) }, "        web-1: {address: 192.0.2.10} # rack a\n", ""},
		"a new section": {func(b browser) { b.Set("spec.rollout.batchSize", " 25% ") }, "# The end", "    rollout:\n      batchSize: 25%\n# The end"},
		"a last field":  {func(b browser) { b.Set("spec.template.ssh.user", "") }, "        ssh: {user: deploy}\n", ""},
		"a list item":   {func(b browser) { b.addRow("spec.playbooks", "", "more") }, "[site]", "[site, more]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := load(t, document.KindNodeSet, web)
			test.edit(b)
			got := b.submit(t, document.KindNodeSet, web)
			if diff := cmp.Diff(strings.Replace(web, test.old, test.new, 1), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			decode(t, got)
		})
	}
}

func TestRewrittenNeighboursKeepTheirTypes(t *testing.T) {
	t.Parallel()
	b := load(t, document.KindNodeSet, web)
	b.setCell(vars, 3, 0, "when")
	before, _ := decode(t, web).Spec.(*document.NodeSet).Template.Vars.Get("at")
	after, _ := decode(t, b.submit(t, document.KindNodeSet, web)).Spec.(*document.NodeSet).Template.Vars.Get("when")
	if !after.Equal(before) {
		t.Errorf("the value became %s, want %s", after, before)
	}
}

func typeValue(t failer, typed string) (value.Value, string) {
	t.Helper()
	text := form.Starters(document.KindVarSet)[0].Text(document.KindVarSet, "common")
	b := load(t, document.KindVarSet, text)
	b.addRow("spec.vars", "", "x", typed)
	text = b.submit(t, document.KindVarSet, text)
	got, _ := decode(t, text).Spec.(*document.VarSet).Vars.Get("x")
	return got, load(t, document.KindVarSet, text).fields["spec.vars"].Rows[0].Cells[1]
}

func TestTypedValues(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"8080": `8080`, `"8080"`: `"8080"`, "yes": `true`, "": `""`, "null": `null`, "[a, 1]": `["a",1]`, "{a: 1}": `{"a":1}`,
		"#ff0000": `"#ff0000"`, "Note: hello": `"Note: hello"`, "{{ other }}/x": `"{{ other }}/x"`, "a # b": `"a # b"`,
		"*.example.test": `"*.example.test"`, "- x": `"- x"`, "!important": `"!important"`, "[ok] done": `"[ok] done"`,
		"one\ntwo": `"one\ntwo"`, "0 3 * * *": `"0 3 * * *"`, "Größe": `"Größe"`, "---": `"---"`, "=": `"="`, "'a' or 'b'": `"'a' or 'b'"`,
	} {
		got, shown := typeValue(t, typed)
		if string(got.AppendJSON(nil)) != want {
			t.Errorf("typing %q gave %s, want %s", typed, got.AppendJSON(nil), want)
		}
		if shown != typed {
			t.Errorf("%q is shown as %q", typed, shown)
		}
	}
}

func TestAQuotedValueIsNoAssignment(t *testing.T) {
	t.Parallel()
	b := load(t, document.KindNodeSet, web)
	b.setCell(nodes, 0, 4, `base="ou=people,dc=example", port=389`)
	if got := b.submit(t, document.KindNodeSet, web); !strings.Contains(got, `vars: {base: "ou=people,dc=example", port: 389}`) {
		t.Errorf("got\n%s", got)
	}
}

func TestPairsKeepTheirValuesWhole(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"dns=1.1.1.1,8.8.8.8":       `{"dns":"1.1.1.1,8.8.8.8"}`,
		"motd: hello, world":        `{"motd":"hello, world"}`,
		"x: {{ y }}/path, z: 1":     `{"x":"{{ y }}/path","z":1}`,
		"x: {{ y }}":                `{"x":"{{ y }}"}`,
		"base=ou=people,dc=example": `{"base":"ou=people,dc=example"}`,
		"a=1,b=#fff, c=":            `{"a":1,"b":"#fff","c":""}`,
		"a: [1, 2]\r\n\r\nb=x, y,":  `{"a":[1,2],"b":"x, y"}`,
	} {
		b := load(t, document.KindNodeSet, web)
		b.setCell(nodes, 0, 4, typed)
		own := decode(t, b.submit(t, document.KindNodeSet, web)).Spec.(*document.NodeSet).Nodes[0].Value.Vars
		if got := string(value.Mapping(own).AppendJSON(nil)); got != want {
			t.Errorf("%q gave %s, want %s", typed, got, want)
		}
	}
}

func TestEachHostHasATableOfVariables(t *testing.T) {
	t.Parallel()
	text := strings.Replace(web, "192.0.2.11\n", "192.0.2.11\n            vars:\n                old: 1\n                kept: 2 # why\n", 1)
	b := load(t, document.KindNodeSet, text)
	if rows := b.fields[nodes].Rows[1].Tables[4].Rows; len(rows) != 2 || rows[1].Path != "spec.nodes.web-2.vars.kept" {
		t.Fatalf("web-2 has the rows %v", rows)
	}
	b.addRow(nodes, "", "web-3")
	index, cells := b.fields[nodes].TableIn(4).InputNames()
	b.Values[index] = []string{form.NextTable, "", "", form.NextTable, "1", form.NextTable, ""}
	b.Values[cells[0]] = []string{"motd", "dns=1.1.1.1,8.8.8.8", "kept", "x"}
	b.Values[cells[1]] = []string{"hello, world", "", "3", "{{ y }}/path"}
	want := strings.NewReplacer(
		"192.0.2.10}", "192.0.2.10, vars: {motd: 'hello, world', dns: '1.1.1.1,8.8.8.8'}}", "                old: 1\n", "", "kept: 2", "kept: 3",
		"    playbooks", "        web-3:\n          vars:\n            x: '{{ y }}/path'\n    playbooks",
	).Replace(text)
	if diff := cmp.Diff(want, b.submit(t, document.KindNodeSet, text)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASecretIsKeptExactly(t *testing.T) {
	t.Parallel()
	text := form.Starters(document.KindSecret)[0].Text(document.KindSecret, "database")
	rapid.Check(t, func(t *rapid.T) {
		typed := rapid.StringMatching(`[ \n\t#:'"{}!*|>a1é-]{0,8}[a1~][ \n#:]{0,3}`).Draw(t, "typed")
		b := load(t, document.KindSecret, text)
		b.setCell("spec.values", 0, 1, typed)
		if got, _ := decode(t, b.submit(t, document.KindSecret, text)).Spec.(*document.Secret).Values.Get("password"); got != typed {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPastedHosts(t *testing.T) {
	t.Parallel()
	const want = "  nodes:\n    a: {address: 192.0.2.1, ssh: {port: 2222}}\n    b: {address: '2001:db8::2'}\n"
	text := form.Starters(document.KindNodeSet)[0].Text(document.KindNodeSet, "web")
	paste := func(pasted string) (string, error) {
		b := load(t, document.KindNodeSet, text)
		b.Set(b.fields[nodes].PasteName(), pasted)
		written, err := form.Write(text, form.Of(document.KindNodeSet, true), b.Values)
		return strings.TrimPrefix(written, text), err
	}
	for name, pasted := range map[string]string{
		"typed":       "a 192.0.2.1 2222\n\nb 2001:db8::2",
		"spreadsheet": "\ufeffName\tAddress\tPort\r\na\t192.0.2.1\t2222\r\nb\t2001:db8::2\t\r\n\t\t\r\n",
		"CSV":         "\"host\";\"ip\"\n\"a\";\"192.0.2.1:2222\"\nb, 2001:db8::2",
		"hosts file":  "# lab\n192.0.2.1:2222 a\n2001:db8::2 b # spare",
		"inventory":   "[web]\na ansible_host=192.0.2.1 ansible_port=2222\nb ansible_host='2001:db8::2'",
	} {
		if got, err := paste(pasted); err != nil || got != want {
			t.Errorf("%s gave %v and\n%s", name, err, got)
		}
	}
	if got, _ := paste(`a role="front end" port=80`); !strings.Contains(got, `a: {vars: {role: "front end", port: 80}}`) {
		t.Errorf("variables gave\n%s", got)
	}
	if _, err := paste("a 192.0.2.1 spare"); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), `"spare"`) {
		t.Errorf("a word too many gave %v", err)
	}
}

func TestASubnetFromItsFields(t *testing.T) {
	t.Parallel()
	text := form.Starters(document.KindNetwork)[0].Text(document.KindNetwork, "lan")
	b := load(t, document.KindNetwork, text)
	b.addRow("spec.subnets", "", "main", "192.0.2.0/24", "", "20", "", "", "192.0.2.10 - 192.0.2.19; 192.0.2.30 to 192.0.2.39", "198.51.100.0/24 via 192.0.2.2")
	subnet := decode(t, b.submit(t, document.KindNetwork, text)).Spec.(*document.Network).Subnets[0]
	if got, want := fmt.Sprint(*subnet.VLAN, subnet.Ranges, subnet.Routes), "20 [{192.0.2.10 192.0.2.19} {192.0.2.30 192.0.2.39}] [{198.51.100.0/24 192.0.2.2}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A field that the document does not know would make its form impossible to save.
func TestEveryFieldExistsInItsDocument(t *testing.T) {
	t.Parallel()
	for _, kind := range document.Kinds() {
		for _, starter := range form.Starters(kind) {
			text := starter.Text(kind, "x")
			b := load(t, kind, text)
			for path, field := range b.fields {
				b.Set(path, "1")
				b.addRow(path, "", slices.Repeat([]string{"1"}, len(field.Columns))...)
			}
			var report fault.Report
			document.Decode(source.Read(source.File{Content: []byte(b.submit(t, kind, text))}, &report)[0], "", &report)
			if err := report.Err(); err != nil && strings.Contains(err.Error(), "unknown field") {
				t.Errorf("%s: %v", kind, err)
			}
		}
	}
}

func TestTextsThatAreNoForm(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a: [": "not valid YAML", "a: &x 1\nb: *x": "aliases", "- a": "not a mapping", "a: 1\n---\nb: 2": "more than one", "": "not valid YAML",
		"a: 1\nb: \"c\u2028d\"": "line 2 holds an unusual line break", "a: |2\n    b\n  # c": "look like comments",
	} {
		if _, err := form.Read(text, nil); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q in it", text, err, want)
		}
	}
}

func manyNodes(count int) string {
	var text strings.Builder
	text.WriteString("apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: web}\nspec:\n  nodes:\n")
	for i := range count {
		fmt.Fprintf(&text, "    n%d: {} # node\n", i)
	}
	return text.String() + "  playbooks: [site]\n"
}

func TestRowsPastTheLimitAreLeftAlone(t *testing.T) {
	t.Parallel()
	text := manyNodes(form.MostRows + 2)
	b := load(t, document.KindNodeSet, text)
	b.removeRow(nodes, 0)
	b.addRow(nodes, "", "new")
	want := strings.NewReplacer("    n0: {} # node\n", "", "  playbooks", "    new: {}\n  playbooks").Replace(text)
	if diff := cmp.Diff(want, b.submit(t, document.KindNodeSet, text)); diff != "" || b.fields[nodes].More != 2 {
		t.Errorf("%d more rows (-want +got):\n%s", b.fields[nodes].More, diff)
	}
}

func TestFoldedNodesComeBack(t *testing.T) {
	t.Parallel()
	saved := manyNodes(1500)
	folded := form.Fold(saved, "n700")
	b := load(t, document.KindNodeSet, folded)
	if rows := b.fields[nodes].Rows; len(rows) != 2 || rows[0].Cells[0] != "n700" || form.Folds(folded) != 2 {
		t.Fatalf("folded to\n%s", folded)
	}
	b.setCell(nodes, 0, 1, "192.0.2.7")
	b.addRow(nodes, "", "new")
	whole, err := form.Unfold(b.submit(t, document.KindNodeSet, folded), saved)
	want := strings.NewReplacer("n700: {}", "n700: {address: 192.0.2.7}", "  playbooks", "    new: {}\n  playbooks").Replace(saved)
	if diff := cmp.Diff(want, whole.Text); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if got := whole.EditedLine(706); got != 7 {
		t.Errorf("n700 is on line %d of the editor, want 7", got)
	}
	if _, err := form.Unfold(folded+folded, saved); !fault.Is(err, fault.Invalid) {
		t.Errorf("repeated folds gave %v", err)
	}
}

func TestAFoldedEditKeepsItsChangesInView(t *testing.T) {
	t.Parallel()
	saved := manyNodes(1500)
	edited := strings.NewReplacer("n5: {}", "n5: {address: a}", "    n700: {} # node\n", "", "    n900:", "    new: {}\n    n900:").Replace(saved)
	folded := form.FoldEdit(edited, saved, "")
	if rows := load(t, document.KindNodeSet, folded).fields[nodes].Rows; len(rows) != 12 || rows[0].Cells[0] != "n5" || rows[1].Cells[0] != "new" {
		t.Errorf("folded to\n%s", folded)
	}
	if whole, err := form.Unfold(folded, saved); err != nil || whole.Text != edited {
		t.Errorf("%v, and it unfolds from\n%s", err, folded)
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	const base = "a: 1\nb: 1\nc: 1\n"
	for _, test := range []struct {
		mine, theirs, want string
		clashes            int
	}{
		{"a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n", "a: 2\nb: 3\nc: 1\n", 0},
		{base + "d: 2\n", base + "e: 3\n", base + "d: 2\ne: 3\n", 0},
		{"a: 2\nb: 1\nc: 1\n", "a: 2\nb: 1\nc: 1\n", "a: 2\nb: 1\nc: 1\n", 0},
		{"a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 3\n", "a: 2\nb: 1\nc: 3\n", 1},
	} {
		if got, clashes := form.Merge(base, test.mine, test.theirs); got != test.want || clashes != test.clashes {
			t.Errorf("%q and %q gave %q with %d clashes, want %q with %d", test.mine, test.theirs, got, clashes, test.want, test.clashes)
		}
	}
}
