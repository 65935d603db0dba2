package revision_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

func compilePlaybook(spec, secret string) (revision.Playbook, *fault.Report) {
	var report fault.Report
	docs := documenttest.Read(documenttest.YAML(document.KindPlaybook, "site", spec)+
		documenttest.YAML(document.KindSecret, "keys", "values: {id: "+secret+"}"), &report)
	input := revision.Input{Input: inventory.Input{Documents: docs, Digest: func(secret string) string { return fmt.Sprint(len(secret)) }}}
	return revision.CompilePlaybook(input, "site", fault.Position{}, &report), &report
}

func TestAPlaybooksDigestCoversWhatChangesItsEffect(t *testing.T) {
	t.Parallel()
	const base = "collection: a.b.c, tags: [x, y], files: [{secret: keys, folder: /etc/app}]"
	before, _ := compilePlaybook(base, "hush")
	for _, test := range []struct {
		spec, secret string
		differs      bool
	}{
		{strings.Replace(base, "x, y", "y, x", 1), "hush", false},
		{base + ", vaultSecret: keys", "hush", false},
		{base, "another", true},
		{strings.Replace(base, "a.b.c", "a.b.d", 1), "hush", true},
		{strings.Replace(base, "tags", "skipTags", 1), "hush", true},
		{strings.Replace(base, "/etc/app", "/etc/other", 1), "hush", true},
		{base + ", become: true", "hush", true},
		{base + ", extraVars: {a: 1}", "hush", true},
		{base + ", requirements: 'collections: [a.b]'", "hush", true},
	} {
		after, report := compilePlaybook(test.spec, test.secret)
		if report.Failed() || (after.Digest != before.Digest) != test.differs {
			t.Errorf("%+v: the digest went from %s to %s; %v", test, before.Digest, after.Digest, report.Err())
		}
	}
	if frozen := fmt.Sprintf("%+v %+v", before, before.Files[0].Secret); strings.Contains(frozen, "hush") {
		t.Errorf("a secret was frozen: %s", frozen)
	}
}

func TestMistakesInAPlaybookNameTheirField(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{
		"become: true":                                          "exactly one of inline, git and collection",
		"collection: site.yml":                                  "spec.collection",
		"collection: a.b.c, path: x":                            "spec.git",
		"git: {url: /srv/ops}":                                  "spec.path",
		"git: {url: /srv/ops}, path: ../":                       "spec.path",
		"git: {url: ops.git}, path: x":                          "spec.git.url",
		"git: {url: 'ext::sh x'}, path: x":                      "spec.git.url",
		"git: {url: 'https://me:pw@example.test/x'}, path: x":   "put it in a Secret",
		"git: {url: 'git@example.test:x', ref: --all}, path: x": "spec.git.ref",
		"git: {url: /srv/ops}, path: x, watch: ['[']":           "spec.watch[0]",
		"collection: a.b.c, files: [{secret: keys, folder: /}]": "spec.files[0].folder",
	} {
		if _, report := compilePlaybook(spec, "hush"); !strings.Contains(fmt.Sprint(report.Err()), want) {
			t.Errorf("%s: got %v, want %s", spec, report.Err(), want)
		}
	}
}

func TestOnlyWatchedPathsEnterACommitsDigest(t *testing.T) {
	t.Parallel()
	files := map[string]string{"ops/site.yml": "1", "roles/web/main.yml": "1", "roles/website/main.yml": "1", "vars/a.yml": "1", "ops/group_vars/all": "1"}
	watching := &document.Playbook{Git: &document.Git{}, Path: "./ops/site.yml", Watch: []string{"roles/web/", "vars/*.yml", "missing"}}
	skipping := &document.Playbook{Git: &document.Git{SkipVarsFolders: true}, Path: "ops/site.yml"}
	for file, want := range map[string][2]bool{
		"ops/site.yml": {true, true}, "roles/web/main.yml": {true, true}, "roles/web/new.yml": {true, true}, "vars/a.yml": {true, true},
		"roles/website/main.yml": {false, true}, "ops/group_vars/all": {false, false},
	} {
		changed := maps.Clone(files)
		changed[file] = "2"
		for i, spec := range []*document.Playbook{watching, skipping} {
			if differs := (revision.Snapshot{Files: files}).Judge(spec).Digest != (revision.Snapshot{Files: changed}).Judge(spec).Digest; differs != want[i] {
				t.Errorf("%s, watching %v: differs is %t", file, spec.Watch, differs)
			}
		}
	}
	snapshot := revision.Snapshot{Files: files}
	if got := snapshot.Judge(watching).Warnings; len(got) != 2 || !strings.Contains(got[0], "ops/group_vars") || !strings.Contains(got[1], "missing") {
		t.Errorf("the warnings are %q", got)
	}
	if got := snapshot.Judge(skipping).Warnings; len(got) > 0 {
		t.Errorf("the warnings are %q", got)
	}
}

func TestOnlyFactsOfOtherHostsCallForGathering(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"{{ hostvars[h].ansible_facts.fqdn }}":                             true,
		"{{ groups.db | map('extract', hostvars, 'ansible_user_id') }}":    true,
		"{{ hostvars[h]['ansible_' + interface].ipv4.address }}":           true,
		"{{ hostvars[h].ansible_host }} {{ ansible_managed }} ansible.cfg": false,
		"{{ ansible_facts.fqdn }}":                                         false,
	} {
		if got := revision.ReadsFacts(text); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
