package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
)

func TestTheRecipeForCIShipsWhatWasReviewed(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(steps) != 3 {
		t.Fatalf("the recipe has %d steps", len(steps))
	}
	review, save, ship := steps[0][1], steps[1][1], steps[2][1]
	hosts, repository := sshtest.Start(t, "web-1"), gittest.New(t)
	s := &session{Server: servertest.Start(t, func(config *server.Config) { config.GitPaths = []string{repository.Folder} }), folder: t.TempDir()}
	s.write(".token", servertest.AdminToken)
	s.Apply(hosts.SecretYAML())
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(s.folder, "rollcall")) // see TestMain
	}
	if err != nil {
		t.Fatal(err)
	}
	step := func(script string, succeeds bool, text string) {
		t.Helper()
		shell := exec.CommandContext(t.Context(), "sh", "-euc", script)
		shell.Dir = repository.Folder
		shell.Env = append(os.Environ(), "PATH="+s.folder+":"+os.Getenv("PATH"), "ROLLCALL_URL="+s.BaseURL, "ROLLCALL_TOKEN="+servertest.AdminToken)
		if output, err := shell.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(output), text) {
			t.Fatalf("%s: %v; want %q in:\n%s", script, err, text, output)
		}
	}
	push := func(release string) string {
		return repository.Commit(release, map[string]string{"site.yml": "- {hosts: all, gather_facts: false, tasks: [{raw: echo " + release + " > release}]}"})
	}
	repository.Commit("Describe the fleet", map[string]string{
		".gitignore":      "plan.json",
		"fleet/site.yaml": documenttest.YAML(document.KindPlaybook, "site", "git: {url: "+repository.Folder+"}, path: site.yml, watch: [site.yml]"),
		"fleet/web.yaml":  documenttest.YAML(document.KindNodeSet, "web", "playbooks: [site], nodes: "+hosts.NodesYAML()),
	})
	plan := "plan -f " + filepath.Join(repository.Folder, "fleet")

	first := push("one")
	step(review, true, "web-1")
	step(save, true, "")
	s.rollcall(plan+" --detailed-exitcode", 0, "Pending in NodeSet web: 1 machine.")
	s.rollcall(plan+" --pending", exitChanges)
	step(ship, true, "Runs site at commit "+first[:10])
	s.Do("GET /nodesets/web/rollouts/1", "").Want(http.StatusOK, `"commit":"`+first, `"plan":"`)
	repository.Commit("Explain", map[string]string{"README.md": "Hello"})
	s.rollcall(plan+" --pending", 0)

	push("two")
	s.rollcall(plan+" --detailed-exitcode", exitChanges, "1 without site at commit")
	step(review, true, "web-1")
	s.rollcall("fetch site", 0, "site is at commit")
	s.rollcall(plan+" --detailed-exitcode", exitChanges)
	step(save, true, "")
	third := push("three")
	s.rollcall("rollout web --wait", 1, "was reviewed with")
	step(ship, false, "not commit "+third[:10])
	if got := hosts.Read("web-1", "release"); got != "one\n" {
		t.Errorf("after the refusals, the host has %q", got)
	}
	s.rollcall("rollout web --commit=", 1, "--commit is empty")
	s.rollcall("rollout web --commit main", 1, "not the ID of a commit")
	s.rollcall("rollout web --wait --commit "+third, 0, "1 done")
	if got := hosts.Read("web-1", "release"); got != "three\n" {
		t.Errorf("the host has %q", got)
	}
}

func TestApplyWaitsAndFailsAgainUntilItsChangeIsLive(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.write("vars.yaml", documenttest.YAML(document.KindVarSet, "common", "vars: {a: 1}"),
		"web.yaml", documenttest.YAML(document.KindNodeSet, "web", "triggers: {configChange: true}, template: {varsFrom: [{varSet: common}]}, nodes: {a: {}}"))
	s.rollcall("freeze --reason audit --until 1h", 0, "froze the fleet until 2", "audit")
	s.rollcall("apply -f ~/vars.yaml -f ~/web.yaml", 0)
	s.rollcall("apply -f ~/web.yaml --wait --timeout 1ms", exitTimedOut, "No changes.", "Rollout 1 of NodeSet web goes on")
	s.rollcall("rollout cancel web", 0)
	s.rollcall("freeze lift", 0, "not frozen")
	s.rollcall("apply -f ~/web.yaml --wait", exitRolloutFailed, "not live on 1 machine", "rollcall rollout web --wait")
	s.rollcall("apply -f ~/vars.yaml --wait", exitRolloutFailed, "not live on 1 machine")
	s.rollcall("rollout web --wait", 0, "Earlier attempt: rollout 1, cancelled")
	s.rollcall("apply -f ~/web.yaml --wait", 0)
}

func TestJobsAndHoldsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s, hosts := newSession(t), sshtest.Start(t, "web-1", "web-2", "web-3")
	s.Apply(hosts.SecretYAML(), documenttest.YAML(document.KindNodeSet, "web", "nodes: "+hosts.NodesYAML()),
		documenttest.YAML(document.KindPlaybook, "note", `inline: "[{hosts: all, gather_facts: false, tasks: [{raw: 'echo {{ a }} {{ b + 1 }} > note'}]}]"`))
	s.write("vars.yml", "a: first\nb: 1\n")
	s.rollcall("hold web-2 --reason fan -o json", 0, `"fan"`)
	s.rollcall("job web note --limit web:!web-1 -e @~/vars.yml -e a=last --wait", 0, "* skip web-2", "1 done, 1 skipped")
	if got := fmt.Sprintf("%s|%s|%s", hosts.Read("web-1", "note"), hosts.Read("web-2", "note"), hosts.Read("web-3", "note")); got != "||last 2\n" {
		t.Errorf("the hosts have %q", got)
	}
	s.rollcall("release web-2", 0, "web-2 is released.")
	s.rollcall("job web note --check --dry-run --limit web-*", 0, "run web-1, web-2, web-3")
	s.rollcall("job web note --limit db", 1, `no machine "db"`)
	s.rollcall("job web note --limit=", 1, "--limit is empty")
	s.rollcall("job web note -e oops", 1, "NAME=TEXT")
	s.rollcall("job web", 1, "Name a playbook")
	s.rollcall("correct-drift web --wait", 0, "Nothing calls for a rollout.")
	s.rollcall("freeze status -o json", 0, `"frozen": false`)
	s.rollcall("hold", 1, "name a machine")
}

func TestScalingAndReplacingFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Apply(vcsimtest.Start(t).CloudYAML(), documenttest.YAML(document.KindNodeSet, "web",
		`pool: {cloud: lab, zones: [east-a], machineType: small, image: {name: ubuntu, version: "24.04"}, min: 0, max: 2, replicas: 0}`))
	s.rollcall("scale web", 1, "how many VMs")
	s.rollcall("scale web 1 --wait", 0, "+ create", "1 done")
	name := strings.Fields(strings.Split(s.rollcall("get machines", 0), "\n")[1])[0]
	s.rollcall("replace "+name+" --dry-run", 0, "! replace "+name)
}
