package revision_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

func TestAnInlinePlaybookActsInCheckModeUnlessSeenNotTo(t *testing.T) {
	t.Parallel()
	files := []revision.File{{Path: "more.yml", Content: "- ping:"}, {Path: "key.yml", Secret: &inventory.SecretRef{}}}
	for play, want := range map[string]bool{
		`tasks: [{command: x, when: not ansible_check_mode}]`:                false,
		`tasks: [{command: x, check_mode: yes}, {ping: , check_mode: true}]`: false,
		`vars: {roles: [admin]}, tasks: [{unarchive: {include: [a]}}]`:       false,
		`tasks: [{include_tasks: "{{ rollcall_files }}/more.yml"}]`:          false,
		`check_mode: no`: true,
		`tasks: [{block: [{command: x, check_mode: false}]}]`:         true,
		`handlers: [{command: x, "check_mode": "{{ careful }}"}]`:     true,
		`tasks: [{command: x, "check\x5fmode": off}]`:                 true,
		`vars: {a: &key check_mode}, tasks: [{command: x, *key : 0}]`: true,
		`tasks: [{command: x, 1: 2, <<: {check_mode: false}}]`:        true,
		`tasks: [{command: x, check_mode: true, check_mode: false}]`:  true,
		`roles: [web]`: true,
		`tasks: [{ansible.builtin.import_role: {name: a.b.c}}]`:                     true,
		`tasks: [{action: include_tasks /srv/x.yml}]`:                               true,
		`tasks: [{include_tasks: "{{ rollcall_files }}/key.yml"}]`:                  true,
		`tasks: [{block: [], rescue: [{include_tasks: {file: "{{ anything }}"}}]}]`: true,
	} {
		if got := (revision.Playbook{Text: "- {hosts: all, " + play + "}", Files: files}).ActsInCheckMode(); got != want {
			t.Errorf("%s: got %t", play, got)
		}
	}
	for name, playbook := range map[string]revision.Playbook{
		"a collection's":       {Collection: "a.b.c"},
		"with requirements":    {Text: "- hosts: all", Options: document.PlaybookOptions{Requirements: "roles: [a.b]"}},
		"in an unread commit":  {Git: &revision.Pin{Commit: "abc"}},
		"with tasks in a file": {Git: &revision.Pin{ObeysCheckMode: true}, Files: []revision.File{{Path: "x", Content: `[{"check_mode":false}]`}}},
	} {
		if !playbook.ActsInCheckMode() {
			t.Errorf("a playbook %s passes for harmless", name)
		}
	}
}

func TestACommitActsInCheckModeUnlessSeenNotTo(t *testing.T) {
	t.Parallel()
	const tasks, vault, link = "roles/web/tasks/main.yml", "$ANSIBLE_VAULT;1.1;AES256\n3132", "-> "
	for _, test := range []struct {
		file, text string
		want       bool
	}{
		{"README.md", "check_mode: false", false},
		{"group_vars/all.yml", vault, false},
		{"requirements.yml", "# none yet", false},
		{tasks, `- include_tasks: "{{ ansible_os_family }}.yml"`, false},
		{tasks, "- import_tasks: Debian.yml", false},
		{"roles/web/tasks/Ubuntu.yml", link + "Debian.yml", false},
		{tasks, "- {command: x, check_mode: no}", true},
		{"roles/web/handlers/main.json", `[{"check\u005fmode":false}]`, true},
		{tasks, "- include_tasks: {file: Debian.yml, apply: {check_mode: false}}", true},
		{tasks, vault, true},
		{tasks, "- include_tasks: notes.txt", true},
		{tasks, "- include_tasks: /srv/Debian.yml", true},
		{tasks, "- include_role: name=elsewhere", true},
		{tasks, link + "../../../../outside.yml", true},
		{"roles/web/meta/main.yml", "dependencies: [{role: elsewhere}]", true},
		{"roles/requirements.yml", "- src: a.b", true},
		{"library/mine.py", "", true},
		{"site.yml", "- import_playbook: a.b.c", true},
		{"site.yml", "- {hosts: all, roles: [{role: web, check_mode: false}]}", true},
	} {
		texts := map[string]string{"site.yml": "- {hosts: all, roles: [web]}", tasks: "- ping:", "roles/web/tasks/Debian.yml": "- ping:", "notes.txt": ""}
		texts[test.file] = test.text
		snapshot := revision.Snapshot{Commit: "abc", Files: map[string]string{}, Texts: map[string]string{}, Playbook: texts["site.yml"]}
		for file, text := range texts {
			text, isLink := strings.CutPrefix(text, link)
			snapshot.Files[file] = map[bool]string{false: "100644", true: "120000"}[isLink]
			if revision.MayHoldTasks(file) {
				snapshot.Texts[file] = text
			}
		}
		commit := snapshot.Judge(&document.Playbook{Git: &document.Git{}, Path: "site.yml"})
		if got := (revision.Playbook{Git: &revision.Pin{ObeysCheckMode: commit.ObeysCheckMode}}).ActsInCheckMode(); got != test.want {
			t.Errorf("%s with %q: got %t", test.file, test.text, got)
		}
	}
}
