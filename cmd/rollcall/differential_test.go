package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	inProduction = "inventories/production/"
	inStaging    = "inventories/staging/"
	wholeShop    = "db-1 lb-1 stage-1 web-1 web-2"
)

// shopEdit is one commit to testdata/shop. It replaces a text in a file, or adds to the file's end if old is empty.
type shopEdit struct {
	subject, file, old, new string
	// outOfDate is the machines that Rollcall must run, and no others.
	outOfDate string
	// leaves is a text that the commit brings to some host, which shows that it is no idle one.
	leaves string
}

var shopEdits = []shopEdit{
	{"Explain", "README.md", "", "Ask before you deploy.\n", "", ""},
	{"Set a variable that no other host reads", inProduction + "host_vars/web-1.yml", "", "workers: 8\n", "web-1", "workers: 8"},
	{"Move one web server's port", inProduction + "host_vars/web-1.yml", "", "http_port: 8081\n", "lb-1 web-1", "web-1 127.0.0.1:8081"},
	{"Move the port of those that have none of their own", inProduction + "group_vars/web/main.yml", "8080", "9090", "lb-1 web-2", "web-2 127.0.0.1:9090"},
	{"Override a role's default", inProduction + "group_vars/db.yml", "", "max_connections: 250\n", "db-1", "max_connections = 250"},
	{"Respell a value", inProduction + "host_vars/web-2.yml", "workers: 4", "{workers: 4} # one for each core", "", ""},
	{"Release to staging", inStaging + "group_vars/web/main.yml", "r1", "r2", "stage-1", "stage-1 r2"},
	{"Release to production", inProduction + "group_vars/web/main.yml", "r1", "r2", "web-1 web-2", "web-1 r2\nweb-2 r2"},
	{"Replace a key in a vault file", inProduction + "group_vars/web/vault.yml", "pay-production-first", "pay-rotated", "web-1 web-2", "payment: pay-rotated"},
	{"Put a host in another group", inProduction + "hosts", "[canary]\n", "[canary]\nweb-2\n", "web-2", "groups: canary, shop, web"},
	{"Change a filter plugin", "filter_plugins/units.py", `"%dMB" % count`, `"%dkB" % (count * 1024)`, wholeShop, "131072kB"},
	{"Replace the password beside an inventory", inStaging + "credentials/db", "db-staging-first", "db-rotated", "stage-1", "password = db-rotated"},
	{"Write a runbook", "docs/runbook.md", "", "Restart the application first.\n", "", ""},
	{"Add a web server", inProduction + "hosts", "\n[lb]", "web-3 ansible_port=PORT_OF_web-3\n\n[lb]", "lb-1 web-3", "server web-3"},
	{"Retire a web server", inProduction + "hosts", "web-3 ansible_port=PORT_OF_web-3\n", "", "lb-1", "web-2 127.0.0.1:9090\nbackend"},
	{"Change a file that a lookup reads", "roles/app/files/banner.txt", "Welcome", "Welcome back", wholeShop, "Welcome back"},
}

// TestSameFilesAsAnsible has bare Ansible run in full on one fleet, and Rollcall run what it finds out of date on another.
func TestSameFilesAsAnsible(t *testing.T) {
	t.Parallel()
	newer, err := filepath.EvalSymlinks("../../.tools/ansible-2.20/bin")
	if err == nil {
		newer, err = filepath.Abs(newer)
	}
	if err != nil {
		t.Fatalf("%v; make test installs it", err)
	}
	for name, path := range map[string]string{"system": os.Getenv("PATH"), "newer": newer + ":" + os.Getenv("PATH")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, path)
			s.adopt()
			for _, edit := range shopEdits {
				s.follow(edit)
			}
			s.backUp()
		})
	}
}

// adopt takes over production, which Ansible has configured already, and rolls out staging from nothing.
func (s *shop) adopt() {
	s.play("production")
	s.play("staging")
	for path, file := range s.bare.files() {
		if host, name, _ := strings.Cut(path, "/"); host != "stage-1" {
			s.ours.Write(host, name, file.Text)
			s.must(os.Chmod(filepath.Join(s.ours.Host(host).Folder, name), file.Mode))
		}
	}
	s.importInventory("production")
	s.importInventory("staging")
	s.rollcall("production", "rollout", "baseline", "inventory")
	s.compare("Adopt", "stage-1")
	s.wantLeft("Adopt", "password = db-production-first", "# stage-1 of staging, on ", "payment_key_is_text: True", "- mail-staging-second")
}

func (s *shop) follow(edit shopEdit) {
	if edit.leaves != "" && s.bare.has(edit.leaves) {
		s.t.Fatalf("%s: a host has %q already", edit.subject, edit.leaves)
	}
	text := s.texts[edit.file] + edit.new
	if edit.old != "" {
		text = strings.Replace(s.texts[edit.file], edit.old, edit.new, 1)
	}
	s.commit(edit.subject, map[string]string{edit.file: text})
	for _, environment := range []string{"production", "staging"} {
		switch {
		case strings.HasPrefix(edit.file, "inventories/"+environment):
			s.play(environment)
			s.importInventory(environment)
		case !strings.HasPrefix(edit.file, "inventories/") && !strings.HasSuffix(edit.file, ".md"):
			s.play(environment)
		}
	}
	s.wantLeft(edit.subject, edit.leaves)
	s.compare(edit.subject, edit.outOfDate)
}

// backUp runs a task that only its tag reaches.
func (s *shop) backUp() {
	s.play("staging", "--tags", "backup")
	s.api.Do("POST /nodesets/inventory/runs?environment=staging", `{"playbook": "site", "tags": ["backup"]}`).Want(http.StatusCreated)
	s.rollcall("staging", "rollout", "status", "inventory", fmt.Sprint(s.newest("staging").Version), "--wait")
	if s.bare.Read("stage-1", "backup") == "" {
		s.t.Fatal("Ansible made no backup")
	}
	s.compare("Back up", "")
}

// compare rolls out both environments, and then wants every file to be the same on both fleets.
func (s *shop) compare(subject, outOfDate string, flags ...string) {
	ran := map[string]bool{}
	for _, environment := range []string{"production", "staging"} {
		before := s.newest(environment).Version
		s.rollcall(environment, append([]string{"rollout", "inventory", "--wait"}, flags...)...)
		if newest := s.newest(environment); newest.Version != before {
			for _, machine := range newest.Machines {
				ran[machine.Name] = true
			}
		}
		for _, machine := range servertest.Get[paging.Page[fleet.Machine]](s.api, "/machines?environment="+environment).Items {
			if !machine.UpToDate && machine.State != fleet.Retiring {
				s.t.Errorf("%s: %s is still out of date", subject, machine.Name)
			}
		}
	}
	if got := strings.Join(slices.Sorted(maps.Keys(ran)), " "); got != outOfDate {
		s.t.Errorf("%s: Rollcall ran %q, want %q", subject, got, outOfDate)
	}
	if diff := cmp.Diff(s.bare.files(), s.ours.files()); diff != "" {
		s.t.Fatalf("%s: the hosts differ (-Ansible +Rollcall):\n%s", subject, diff)
	}
}

func (s *shop) wantLeft(subject string, texts ...string) {
	for _, text := range texts {
		if !s.bare.has(text) {
			s.t.Fatalf("%s: Ansible left %q on no host: %v", subject, text, s.bare.files())
		}
	}
}

// newest returns an environment's last rollout or job, or a zero one.
func (s *shop) newest(environment string) rollout.Rollout {
	all := servertest.Get[paging.Page[rollout.Rollout]](s.api, "/nodesets/inventory/rollouts?limit=1&environment="+environment)
	if len(all.Items) == 0 {
		return rollout.Rollout{}
	}
	return servertest.Get[rollout.Rollout](s.api, fmt.Sprintf("/nodesets/inventory/rollouts/%d?environment=%s", all.Items[0].Version, environment))
}
