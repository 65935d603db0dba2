package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

// offline runs a command that needs no server, on the given standard input.
func offline(t *testing.T, stdin, arguments string) (status int, stdout, stderr string) {
	var out, problems bytes.Buffer
	status = run(t.Context(), strings.Fields(arguments), strings.NewReader(stdin), &out, &problems)
	return status, out.String(), problems.String()
}

func offlineOutput(t *testing.T, stdin, arguments string) string {
	t.Helper()
	status, stdout, stderr := offline(t, stdin, arguments)
	if status != 0 {
		t.Fatalf("rollcall %s: %s", arguments, stderr)
	}
	return stdout
}

func TestRenderAndConvert(t *testing.T) {
	t.Parallel()
	web := documenttest.YAML(document.KindNodeSet, "web", "nodes: {a: {vars: {v: 1.10}}}")
	staging := documenttest.YAML(document.KindNodeSet, "web, environment: staging", "nodes: {b: {}}")
	for _, test := range []struct{ stdin, arguments, stdout, stderr string }{
		{"", "render inventory -f testdata/hosts.yaml", "db_password: not-a-real-password", "Secret fleet-key does not exist"},
		{"", "render inventory -f testdata/hosts.yaml -o secret", "name: dataplanenodeset-web", ""},
		{web, "render inventory -f - -o ini", "[web]\na v=1.1\n", "warning: stdin:1: spec.nodes.a.vars.v: Ansible reads 1.10"},
		{web + staging, "render inventory -f - -o ini", "[web]\na", "--environment chooses another"},
		{web + staging, "render inventory -f - -o ini --environment default", "[web]\na", ""},
		{web, "convert -f - --environment staging", "environment: staging", ""},
		{web + web, "render inventory -f -", "", "also defined at stdin:1"},
		{web + "--- [", "render inventory -f -", "", "error: stdin:2: this is not valid YAML"},
		{web, "render inventory -f - -o jsno", "", `did you mean "json"?`},
		{"", "render inventory -f testdata/gone", "", "cannot read the input"},
		{"", "convert -f -", "", "no documents here"},
		{documenttest.YAML(document.KindNodeSet, "web", "nodes: {a: {vars: {v: !vault x}}}"), "render inventory -f - -o ini", "", "a.v: INI cannot carry a !vault value"},
	} {
		status, stdout, stderr := offline(t, test.stdin, test.arguments)
		refused := test.stdout == ""
		if (status == 1) != refused || (stdout == "") != refused || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
			t.Errorf("rollcall %s: exit %d, want %q and %q in:\n%s%s", test.arguments, status, test.stdout, test.stderr, stdout, stderr)
		}
	}
}

func TestConvertingChangesNoInventory(t *testing.T) {
	t.Parallel()
	expectations, _ := filepath.Glob("../../domain/dialect/dataplane/testdata/*/expected.json")
	if len(expectations) == 0 {
		t.Fatal("found no cases")
	}
	for _, expected := range expectations {
		input := filepath.Join(filepath.Dir(expected), "input.yaml")
		converted := offlineOutput(t, "", "convert -f "+input)
		if diff := cmp.Diff(offlineOutput(t, "", "render inventory -f "+input), offlineOutput(t, converted, "render inventory -f -")); diff != "" {
			t.Errorf("%s (-direct +converted):\n%s", input, diff)
		}
	}
}

func exactJSON(t *testing.T, text string) (decoded any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return decoded
}

func TestAnsibleReadsBackWhatWentIn(t *testing.T) {
	t.Parallel()
	const vars = `{"yes": "yes", "mode": "0644", "exp": "1e3", "equals": "=", "mac": "52:54:00:12:34:56", "date": "2024-13-45", "tilde": "~", "empty": "",
		"big": 9223372036854775807, "float": 1000000.0, "flag": false, "none": null, "lines": "a\n  b\n", "quotes": "it's \"x\" # \\", "name": "名前 😀",
		"nested": {"list": [1, "1", [], {}]}}`
	documents := documenttest.YAML(document.KindNodeSet, "shared", "template: {vars: "+vars+"}, nodes: {a: {}}") +
		documenttest.YAML(document.KindNodeSet, "own", "nodes: {b: {vars: "+vars+"}}")
	want := exactJSON(t, `{"hostvars": {"a": `+vars+`, "b": `+vars+`}}`)
	for _, format := range []string{"yaml", "json", "ini", "script"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			text, mode := offlineOutput(t, documents, "render inventory -f - -o "+format), os.FileMode(0o600)
			if format == "script" {
				text, mode = "#!/bin/sh\ncat <<'END'\n"+text+"END\n", 0o700
			}
			file := filepath.Join(t.TempDir(), "inventory."+format)
			if err := os.WriteFile(file, []byte(text), mode); err != nil {
				t.Fatal(err)
			}
			command := exec.CommandContext(t.Context(), "ansible-inventory", "-i", file, "--list")
			command.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
			listing, err := command.Output()
			if err != nil {
				t.Fatal(err)
			}
			got := exactJSON(t, string(listing)).(map[string]any)["_meta"].(map[string]any)
			delete(got, "profile") // since Ansible 2.19
			if diff := cmp.Diff(want, any(got)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
