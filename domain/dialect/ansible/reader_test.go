package ansible_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/source"
)

func TestBadInventoriesAreRefusedWithPlaceAndCause(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"[web]\na\nw[9:1]\n":                                  `body:3: "w[9:1]" cannot be read: the range is reversed`,
		"web:\n  hosts:\n    w[f:a]:\n":                       "body:3: \"w[f:a]\" cannot be read: the range is reversed",
		"[web]\nw[1:999999999]\n":                             "body:2: \"w[1:999999999]\" cannot be read: it makes more than the limit",
		"[web]\nw[1:99999999999999999999]\n":                  "more than the limit",
		"[web]\nw[1:999][1:999][1:999]\n":                     "more than the limit",
		"[web]\nw[1:99999] a=" + strings.Repeat("x", 9999):    "ranges expand the inventory past the limit",
		"[web]\nw[01:100]\n":                                  "ends of equal length",
		"[web]\nw[1-3]\n":                                     "a range is [start:end]",
		"[web]\nw[1:3:0]\n":                                   "a range is [start:end]",
		"[a]\nh\n[a:children]\nb\n[b:children]\na\n":          "groups contain each other (a > b > a)",
		"a: {hosts: {h: }, children: {a: }}":                  "groups contain each other (a > a)",
		"[a]\nh\n[a:children]\nall\n":                         "body:4: the group all contains every other",
		"[web]\na\n[wbe:vars]\nx=1\n":                         "body:3: there is no group wbe",
		"[web]\na\n[site:children]\ndb\n":                     "body:4: there is no group db",
		"[web]\na\n[web:var]\nx=1\n":                          `body:3: a section cannot be of the type "var"; did you mean "vars"?`,
		"[web servers]\na\n":                                  "body:1: this is no section header",
		"[web]\na x = 1\n":                                    "body:2: word 2 is not name=value",
		"[web]\na x='1\n":                                     "body:2: a quote is not closed",
		"[web]\na\nx=1\n":                                     "body:3: expected a host",
		"[web]\n-oProxyCommand\n":                             "body:2: -oProxyCommand:",
		"[web]\na\n[web:vars]\nansible_group_priority=high\n": "body:4: the ansible_group_priority of web is not a whole number",
		"null\n": "there are no documents here", "Forbidden": "body:1: this is not a document",
		"<html>\n</html>":                   "this is not a document",
		"[web]\n":                           "this inventory has no hosts",
		"web:\n  hosts:\n    a: 5\n":        "body:3: expected variables",
		"web:\n  hosts:\n    - a: {x: 1}\n": "body:3: expected a name",
		"plugin: amazon.aws.aws_ec2\nregions: [eu-west-1]\n": "--list",
		"#!/bin/sh\necho '{}'\n":                             "--list",
		"- hosts: all\n  tasks: []\n":                        "this is a playbook",
		"$ANSIBLE_VAULT;1.1;AES256\n6162\n":                  "encrypted with Ansible Vault",
		"[web]\ncaf\xe9\n":                                   "body:2: this is not UTF-8",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			mentions(t, fmt.Sprint(text(input).report.Err()), want)
		})
	}
}

func TestSurprisesAreWarnedOf(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"[web]\na version=1.10\n":                 "body:2: version: Ansible reads 1.10 as the number 1.1",
		"[web]\na password=ab#cd\n":               `body:2: Ansible ends this line at the "#"`,
		"[web]\na ansible_password=x\n":           "body:2: the ansible_password of a is stored in the clear",
		"[web]\nweb x=1\n":                        "a group is also called web",
		"a\n[ungrouped:vars]\nx=1\n":              "is called ungrouped_hosts here",
		"web:\n  hosts:\n    a:\n    a: {x: 1}\n": "body:4: a is also on line 3",
		"web:\n  hosts: {a: }\n  var: {x: 1}\n":   `did you mean "vars"?`,
		"web:\n  hosts: {a: {ports: {80: x}}}\n":  `here it is the text "80"`,
		"[web]\na\nw[9:1]\n":                      "the range is reversed",
	} {
		result := read(dialect.Options{Lenient: true}, source.File{Name: "body", Content: []byte(input)})
		must(t, result.report.Err())
		mentions(t, result.warnings(), want)
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	t.Parallel()
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for _, clean := range []string{
		"# Hosts\n[web]\nweb-1 note=é\n\n[web:vars]\nport=80\n",
		"# Hosts\nweb:\n  hosts:\n    web-1: {note: é}\n  vars:\n    port: 80\n",
		`{"web": {"hosts": ["web-1"]},` + "\n" + `"_meta": {"hostvars": {"web-1": {"note": "é", "port": 80}}}}`,
	} {
		wide, err := utf16.NewEncoder().String(clean)
		must(t, err)
		for variant, saved := range map[string]string{
			"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\uFEFF" + clean,
			"UTF-16": wide, "padded": "\n\n" + strings.ReplaceAll(clean, "\n", "  \n"), "unended": strings.TrimSpace(clean),
		} {
			got := text(saved).listing(t)
			if fmt.Sprint(got) != "{map[web-1:map[note:é port:80]] map[web:[web-1]]}" {
				t.Errorf("%s of %q gave %v", variant, clean, got)
			}
		}
	}
	for _, unusual := range []string{"# caf\xe9\n[web]\nweb-1\n", "web-1", "; Ours: all\nalpha\nbeta\n", "alpha x=1"} {
		text(unusual).listing(t)
	}
}

func TestSharedValuesStayShared(t *testing.T) {
	t.Parallel()
	for _, input := range []string{
		"[web]\na\nb\n[db]\nc\n[all:vars]\nzone=eu\n[web:vars]\nport=80\n",
		`{"web": {"hosts": ["a", "b"]}, "db": ["c"], "_meta": {"hostvars": {"a": {"zone": "eu", "port": 80}, "b": {"zone": "eu", "port": 80}, "c": {"zone": "eu"}}}}`,
	} {
		var texts []string
		for _, doc := range text(input).docs {
			rendered, err := doc.Render()
			must(t, err)
			texts = append(texts, rendered)
		}
		all := strings.Join(texts, "")
		if strings.Count(all, "zone: eu") != 1 || strings.Count(all, "port: 80") != 1 {
			t.Errorf("want each value once in:\n%s", all)
		}
	}
}

func TestANodeSetsOwnInventoryHasTheEmptyGroups(t *testing.T) {
	t.Parallel()
	inv := text("[web]\na\n[spare:children]\nidle\n[idle]\n").inventory(t)
	inv.Groups = nil
	mentions(t, export(t, "yaml", inv), "spare:", "idle:")
}

func TestTheNodeSetsNameChangesNoGroup(t *testing.T) {
	t.Parallel()
	two := source.File{Name: "hosts", Content: []byte("[web]\na\n[inventory]\nb\n")}
	if result := read(dialect.Options{}, two); result.docs[document.KindNodeSet.Key("", "inventory-2")] == nil {
		t.Errorf("got %v, want a node set inventory-2", slices.Collect(maps.Keys(result.docs)))
	}
	mentions(t, fmt.Sprint(read(dialect.Options{Name: "web"}, two).report.Err()), "hosts:1: a node set is also a group")
	one := read(dialect.Options{Name: "web"}, source.File{Name: "hosts", Content: []byte("[db]\na\n[web]\nb\na\n")})
	if got := one.listing(t).Groups["web"]; !slices.Equal(got, []string{"b", "a"}) {
		t.Errorf("web = %v, want b, a", got)
	}
}

func TestProgramsInAFolderAreNeverRun(t *testing.T) {
	t.Parallel()
	folder := files{"hosts.ini": "[web]\na\n", "aws_ec2.yml": "plugin: aws_ec2\n", "requirements.yml": "collections: [a.b]\n"}.write(t)
	marker := filepath.Join(t.TempDir(), "ran")
	must(t, os.WriteFile(filepath.Join(folder, "cloud"), []byte("#!/bin/sh\ntouch "+marker+"\n"), 0o700)) //nolint:gosec // the point of the test
	result := load(t, dialect.Options{}, folder)
	if hosts := result.listing(t).Hosts; len(hosts) != 1 {
		t.Errorf("hosts = %v, want a", hosts)
	}
	mentions(t, result.warnings(), "cloud: this is a program", "aws_ec2.yml:1: this configures an inventory plugin", "--list", "passes over *.ini", "requirements.yml:1")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the script ran")
	}
}

func TestARepositorysEnvironmentsStayApart(t *testing.T) {
	t.Parallel()
	clutter := files{
		"site.yml": "---\n- name: Site\n  hosts: all\n", "ansible.cfg": "[defaults]\nforks = 5\n", "LICENSE": "All rights reserved.\n", "tox.ini": "[tox]\nenvlist = py3\n",
		"roles/web/tasks/main.yml": "- debug: {}\n", "roles/web/tests/inventory": "localhost\n", "vars/db.yml": "db:\n  hosts: [x]\n  port: 1\n",
		"files/app.yaml": "apiVersion: v1\nkind: ConfigMap\n", "requirements.yml": "roles: [{{ broken\n", "deploy.sh": "#!/bin/sh\n",
		"files/users.csv": "name,shell\nroot,sh\n",
	}
	for name, layout := range map[string]files{
		"folders": {
			"inventories/staging/hosts": "[web]\nnode1\n", "inventories/staging/group_vars/web.yml": "tier: staging\n",
			"inventories/production/hosts.yml": "web: {hosts: {node1: }}\n", "inventories/production/group_vars/web.yml": "tier: production\n",
		},
		"files": {
			"staging": "[web]\nnode1\n[staging:children]\nweb\n", "group_vars/staging": "tier: staging\n",
			"production": "[web]\nnode1\n[production:children]\nweb\n", "group_vars/production": "tier: production\n",
		},
	} {
		maps.Copy(layout, clutter)
		folder := layout.write(t)
		result := load(t, dialect.Options{}, folder)
		must(t, result.report.Err())
		got := map[string]any{}
		for environment, inv := range result.inventories {
			got[environment] = listingOf(t, inv).Hosts["node1"]["tier"]
		}
		if diff := cmp.Diff(map[string]any{"staging": "staging", "production": "production"}, got); diff != "" || len(result.report.Warnings()) != 1 {
			t.Errorf("%s: %s\n%s", name, diff, result.warnings())
		}
		if one := load(t, dialect.Options{Environment: "staging"}, folder); len(one.inventories) != 1 || one.inventories["staging"] == nil {
			t.Errorf("%s: got %v, want only staging", name, one.inventories)
		}
		mentions(t, fmt.Sprint(load(t, dialect.Options{Environment: "qa"}, folder).report.Err()), "none is called qa")
	}
}

func TestANodeSetWithoutNodesGetsThoseOfTheInventory(t *testing.T) {
	t.Parallel()
	result := load(t, dialect.Options{}, files{
		"hosts":         "[web]\na\n",
		"rollcall.yaml": "apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: inventory}\nspec:\n  # Everyone signs in alike.\n  template: {ssh: {user: deploy}}\n",
	}.write(t))
	if got := result.listing(t).Hosts["a"]["ansible_user"]; got != "deploy" {
		t.Errorf("ansible_user = %v, want deploy", got)
	}
	stored, err := result.docs[document.KindNodeSet.Key("", "inventory")].YAML()
	must(t, err)
	mentions(t, stored, "# Everyone signs in alike.", "  nodes:\n")
}

func TestAnEncryptedFileStaysEncrypted(t *testing.T) {
	t.Parallel()
	folder := files{
		"inventory/hosts":                    "[web]\na ansible_connection=local\n",
		"inventory/group_vars/web/vault.yml": "token: hunter2\nusers: [{password: sesame}]\nurl: '{{ inventory_hostname }}:{{ token }}'\nport: 5432\n",
		"password":                           "open\n",
	}.write(t)
	inventory, password := filepath.Join(folder, "inventory"), filepath.Join(folder, "password")
	runAnsible(t, "ansible-vault", "encrypt", "--vault-password-file", password, filepath.Join(inventory, "group_vars/web/vault.yml"))

	mentions(t, fmt.Sprint(load(t, dialect.Options{}, inventory).report.Err()), "group_vars/web/vault.yml: this file is encrypted", "--vault-password-file")
	mentions(t, fmt.Sprint(load(t, dialect.Options{VaultPassword: "wrong"}, inventory).report.Err()), "vault.yml: the vault password does not open")

	var exports [2]string
	for i := range exports {
		result := load(t, dialect.Options{VaultPassword: "open"}, inventory)
		mentions(t, result.warnings(), "vault.yml: port)")
		exports[i] = export(t, "json", result.inventory(t))
	}
	if exports[0] != exports[1] || strings.Contains(exports[0], "hunter") || strings.Contains(exports[0], "sesame") {
		t.Fatalf("want the same ciphertext twice, got:\n%s\n%s", exports[0], exports[1])
	}
	output := runAnsible(t, "ansible", "a", "-i", files{"inventory.json": exports[0]}.write(t), "--vault-password-file", password,
		"-m", "debug", "-a", "msg={{ token }}/{{ users[0].password }}/{{ url }}/{{ port + 1 }}")
	mentions(t, string(output), "hunter2/sesame/a:hunter2/5433")
}

// FuzzRead checks that no input crashes a reader, and that what is accepted is
// written in each format so that it reads back the same.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"ini-values/hosts", "ranges/hosts", "layers/hosts", "yaml-tags/inventory.yml"} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(content))
	}
	for _, word := range pythonWords {
		f.Add("[g]\nh\n[g:vars]\nx=" + word)
	}
	f.Add("[::]:0")
	f.Add(`{"web": {"hosts": ["a", "b"]}, "_meta": {"hostvars": {"a": {"x": 1}, "b": {"x": 1}}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		result := text(input)
		if result.report.Failed() || result.inventories[document.DefaultEnvironment] == nil {
			return
		}
		want := result.listing(t).Hosts
		for _, format := range dialect.Formats()[:4] {
			if _, refusal := format.Output(result.inventory(t)); refusal != nil {
				continue
			}
			written := export(t, format.Name, result.inventory(t))
			if diff := cmp.Diff(want, text(written).listing(t).Hosts); diff != "" {
				t.Errorf("%s:\n%s\n%s", format.Name, written, diff)
			}
		}
	})
}
