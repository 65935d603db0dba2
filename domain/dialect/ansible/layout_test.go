package ansible_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/document"
)

const (
	hostsINI  = "[web]\nweb-1\n"
	hostsYAML = "all:\n  hosts:\n    web-1:\n"
	onePlay   = "---\n- name: All\n  hosts: all\n"
)

func surveyOf(t *testing.T, files map[string]string) document.Layout {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	layout, err := ansible.Survey(tree)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestASurveyFindsTheEnvironmentsOfEachUsualLayout(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]map[string]string{
		"default=[hosts]":         {"hosts": "web-1\nweb-2\n", "tox.ini": "[tox]\n", "roles/a/tests/inventory": "localhost\n", "molecule/a/hosts": hostsINI},
		"default=[inventory.yml]": {"inventory.yml": hostsYAML, "group_vars/all.yml": "x:\n  hosts: []\n", "docker-compose.yml": "a:\n  hosts:\n"},
		"default=[inventory]":     {"inventory/web.ini": hostsINI, "inventory/db.yml": hostsYAML, "inventory/group_vars/all.yml": ""},
		"default=[fleet.ini]":     {"ansible.cfg": "[defaults]\r\ninventory = ./fleet.ini ; ours\r\n", "fleet.ini": hostsINI, "other.ini": hostsINI},
		"default=[servers]":       {"ansible.cfg": "[defaults]\ninventory: servers/\n", "servers/all.ini": hostsINI},

		"production=[production] staging=[staging]":             {"production": hostsINI, "staging": hostsINI},
		"dev=[inventory/dev.yml] prod=[inventory/prod.yml]":     {"inventory/dev.yml": hostsYAML, "inventory/prod.yml": hostsYAML},
		"eu-west=[inventories/EU_West] test=[inventories/test]": {"inventories/EU_West/hosts": hostsINI, "inventories/test/a/b.yml": hostsYAML},
		"prod=[ops/environments/prod]":                          {"ops/ansible.cfg": "", "ops/environments/prod/hosts": hostsINI, "ops/environments/prod/files/hosts": hostsINI},
		"production=[production] qa=[qa]":                       {"production/hosts": hostsINI, "qa/main.yml": hostsYAML, "qa/group_vars/all.yml": ""},
		"staging=[inventories/staging rollcall.yaml]":           {"inventories/staging/hosts.ini": hostsINI, "rollcall.yaml": ""},
	} {
		files["site.yml"] = onePlay
		var found []string
		for _, set := range surveyOf(t, files).Sets {
			found = append(found, fmt.Sprintf("%s=%v", set.Environment, set.Paths))
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	}
}

func TestASurveyFindsWhatElseThereIs(t *testing.T) {
	t.Parallel()
	got := surveyOf(t, map[string]string{
		"ansible.cfg": "", "playbooks/site.yml": "- import_playbook: web.yml\n", "playbooks/web.yml": onePlay, "roles/a/tests/test.yml": onePlay,
		"collections/requirements.yml": "", "roles/a/meta/requirements.yml": "", "inventory/netbox.yml": "plugin: netbox\n", "bin/deploy": "#!/bin/sh\n",
		"group_vars/all/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\r\n00\r\n", "roles/a/vars/main.yml": "a: !vault |\n  $ANSIBLE_VAULT;1.2;AES256;prod\n  00\n",
		"README.md": "$ANSIBLE_VAULT is what such files start with.\n",
	})
	want := document.Layout{
		Config: "ansible.cfg", Playbooks: []string{"playbooks/site.yml", "playbooks/web.yml"}, Main: "playbooks/site.yml",
		Requirements: []string{"collections/requirements.yml"}, Dynamic: []string{"inventory/netbox.yml"},
		Vaults: []string{"group_vars/all/vault.yml", "roles/a/vars/main.yml"}, VaultIDs: []string{"default", "prod"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
