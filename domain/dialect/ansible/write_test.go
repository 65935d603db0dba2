package ansible_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/ansible"
)

// awkward are values that some format would change if it wrote them bare.
const awkward = `{
	"yes": "yes", "flag": true, "mode": "0644", "octal": 420, "exponent": "1e3", "float": 1000000.0, "tiny": 1e-7, "equals": "=", "merge": "<<",
	"mac": "52:54:00:12:34:56", "clock": "12:30:45", "date": "2024-01-01", "bad_date": "2024-13-45", "tilde": "~", "nothing": null, "empty": "",
	"big": 9223372036854775807, "negative": -9007199254740993, "version": "1.10", "pair": "10,20", "python": "True", "none": "None", "address": "192.0.2.1",
	"lines": "one\ntwo\n", "ragged": "  one \n\ttwo\n\n", "separator": "a\u2028b\u0085c\r", "russian": "Привет, мир", "japanese": "日本語 😀",
	"quotes": "it's \"so\" \\ #1; a=b", "prefix": "r'x'", "spaces": " a ", "template": "{{ mode }}", "list": [1, "2", [null, false], {}], "mapping": {"on": "off", "1": {"=": "="}}
}`

// awkwardFleet has the values on a host, in a template and on a group. Its names
// start with a prefix, so that one launch of Ansible can read several fleets.
func awkwardFleet(prefix, secrets string) string {
	return strings.NewReplacer("PREFIX", prefix, "AWKWARD", awkward, "SECRETS", secrets).Replace(`[
		{"apiVersion": "rollcall/v1", "kind": "Secret", "metadata": {"name": "tokens"}, "spec": {"values": {"token": "{{ 7*7 }}"}}},
		{"apiVersion": "rollcall/v1", "kind": "Group", "metadata": {"name": "PREFIX_group"}, "spec": {"vars": AWKWARD}},
		{"apiVersion": "rollcall/v1", "kind": "NodeSet", "metadata": {"name": "PREFIX-a"}, "spec": {"nodes": {
			"PREFIX-own": {"vars": AWKWARD}, "PREFIX-grouped": {"groups": ["PREFIX_group"]}, "PREFIX-secret": {"varsFrom": [SECRETS]}}}},
		{"apiVersion": "rollcall/v1", "kind": "NodeSet", "metadata": {"name": "PREFIX-b"}, "spec": {"template": {"vars": AWKWARD}, "nodes": {"PREFIX-templated": {}}}}
	]`)
}

func TestAnsibleReadsBackWhatWentIn(t *testing.T) {
	t.Parallel()
	var values map[string]any
	decoder := json.NewDecoder(strings.NewReader(awkward))
	decoder.UseNumber()
	must(t, decoder.Decode(&values))

	folder, args, want := t.TempDir(), []string{"--list"}, map[string]map[string]any{}
	for _, name := range []string{"yaml", "json", "ini", "script"} {
		format, err := dialect.FormatNamed(name)
		must(t, err)
		secrets := ""
		if want[name+"-secret"] = (map[string]any{}); name != "ini" {
			secrets, want[name+"-secret"]["token"] = `{"secret": "tokens"}`, map[string]any{"__ansible_unsafe": "{{ 7*7 }}"}
		}
		written := export(t, name, text(awkwardFleet(name, secrets)).inventory(t))
		path := filepath.Join(folder, format.FileName)
		must(t, os.WriteFile(path, []byte(written), 0o600))
		if name == "script" {
			script := fmt.Sprintf("#!/bin/sh\ncat %q\n", path)
			path += ".sh"
			must(t, os.WriteFile(path, []byte(script), 0o700)) //nolint:gosec // Ansible runs it
		}
		args = append(args, "-i", path)
		for _, host := range []string{"-own", "-grouped", "-templated"} {
			want[name+host] = values
		}
		if diff := cmp.Diff(values, text(written).listing(t).Hosts[name+"-grouped"], sameNumber); diff != "" {
			t.Errorf("%s, imported again (-in +out):\n%s", name, diff)
		}
	}
	if diff := cmp.Diff(want, parseListing(t, runAnsible(t, "ansible-inventory", args...)).Hosts, sameNumber); diff != "" {
		t.Errorf("(-in +out):\n%s", diff)
	}
}

func TestAnsibleReadsAnExportAsItReadTheOriginal(t *testing.T) {
	t.Parallel()
	inv := load(t, dialect.Options{}, generate(100).write(t)).inventory(t)
	for _, name := range []string{"yaml", "json"} {
		got := parseListing(t, runAnsible(t, "ansible-inventory", "--list", "-i", files{"inventory." + name: export(t, name, inv)}.write(t)))
		if diff := cmp.Diff(listingOf(t, inv), got, sameNumber); diff != "" {
			t.Errorf("%s (-Rollcall +Ansible):\n%s", name, diff)
		}
	}
}

func TestINIRefusesByNameWhatItCannotCarry(t *testing.T) {
	t.Parallel()
	_, err := ansible.INI(text(`
web:
  vars: {"two words": 1, token: !vault "$ANSIBLE_VAULT;1.1;AES256"}
  hosts:
    web-1: {literal: [!unsafe "{{ x }}"]}
    "#web-2":
    "fe80::":
"a:b": {hosts: {web-1: }}
`).inventory(t))
	mentions(t, fmt.Sprint(err), "web.two words", "web.token: INI cannot carry a !vault value", "web-1.literal", "a:b: INI cannot carry a group", "fe80::: INI cannot carry a host", "use the yaml or json format")
}
