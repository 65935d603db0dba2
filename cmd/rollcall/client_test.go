package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// session is someone at a shell, with a folder of their own and a server.
type session struct {
	*servertest.Server
	folder string
}

func newSession(t *testing.T) *session {
	s := &session{Server: servertest.Start(t), folder: t.TempDir()}
	s.write(".token", servertest.AdminToken+"\n")
	return s
}

// write takes names and contents in turn.
func (s *session) write(files ...string) {
	s.T.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(s.folder, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			s.T.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			s.T.Fatal(err)
		}
	}
}

// rollcall runs a command, in which ~ is the folder. It must exit with the status and
// print each text, to either stream. It returns the standard output.
func (s *session) rollcall(arguments string, status int, texts ...string) string {
	s.T.Helper()
	var stdout, stderr bytes.Buffer
	args := strings.Fields(arguments + " --token-file ~/.token")
	if !strings.Contains(arguments, "--url") {
		args = append(args, "--url", s.BaseURL)
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "~", s.folder)
	}
	got := run(s.T.Context(), args, strings.NewReader(""), &stdout, &stderr)
	output := strings.ReplaceAll(stdout.String()+stderr.String(), s.folder, "~")
	if got != status {
		s.T.Fatalf("rollcall %s exited with %d, want %d:\n%s", arguments, got, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			s.T.Errorf("rollcall %s did not print %q:\n%s", arguments, text, output)
		}
	}
	return stdout.String()
}

func (s *session) plan(arguments string) (plan fleet.Plan) {
	s.T.Helper()
	if err := json.Unmarshal([]byte(s.rollcall("plan -o json "+arguments, 0)), &plan); err != nil {
		s.T.Fatal(err)
	}
	return plan
}

func TestAdoptingAnInventory(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.write("inv/hosts", "[web]\na\nb\n[db]\nc\n[site:children]\nweb\n[site:vars]\nzone=eu\n", "inv/group_vars/web/main.yml", "port: 80\n")
	s.rollcall("plan -f ~/inv --detailed-exitcode", exitChanges, "+ create c, a, b", "3 to create")
	s.Do("GET /machines/a", "").Want(http.StatusNotFound)
	s.rollcall("apply -f ~/inv", 0, "rollcall rollout inventory --wait")
	s.rollcall("apply -f ~/inv/hosts --environment staging", 0, "+ create Group web in staging")
	s.rollcall("rollout baseline inventory", 0, "Recorded 3 machines")
	s.Do("GET /machines/a", "").Want(http.StatusOK, `"state":"ready"`, `"upToDate":true`)
	s.Do("GET /machines/a?environment=staging", "").Want(http.StatusOK, `"upToDate":false`)
	s.Do("POST /nodesets/missing/baseline", "").Want(http.StatusNotFound)
	s.rollcall("plan -f ~/inv --detailed-exitcode", 0, "No changes.")

	// What is added to the node set here outlasts the next import.
	edited := strings.Replace(s.rollcall("get nodeset inventory", 0), "spec:\n", "spec:\n  # Slowly.\n  rollout: {batchSize: 1}\n", 1)
	s.Apply(edited)
	s.rollcall("plan -f ~/inv --detailed-exitcode", 0, "No changes.")
	s.write("inv/host_vars/b.yml", "port: 81\n")
	s.rollcall("apply -f ~/inv --color always", 0, "\x1b[33m~ reconfigure\x1b[0m b\n", "vars.port", "1 to reconfigure")
	s.rollcall("get nodesets/inventory", 0, "# Slowly.", "port: 81")
	s.rollcall("get pending inventory", 0, "(2 untouched)", "vars.port: 80 → 81")
	s.rollcall("get vars b", 0, "zone  Group site (vars)")

	// A group that has left the inventory no longer reaches its children.
	s.write("inv/hosts", "[web]\na\nb\n")
	s.rollcall("apply -f ~/inv", 0, "- delete Group site", "vars.zone: \"eu\" → (none)", "- remove c")
	s.Do("GET /groups/site?environment=staging", "").Want(http.StatusOK)
	s.rollcall("delete machine c", 0, "Deleted machine c.")
	s.rollcall("get environments", 0, "staging")
}

func TestErrorsNameTheUsersOwnFilesAndSaveNothing(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.write("good.yaml", documenttest.YAML(document.KindVarSet, "good", ""), "инв/hosts", "[web]\na\nw[9:1]\n", "инв/group_vars/web.yml", "a: 1\nb: [\n")
	if stdout := s.rollcall("apply -f ~/good.yaml -f ~/инв", 1, "error: ~/инв/hosts:3: ", "reversed", "error: ~/инв/group_vars/web.yml:2: "); stdout != "" {
		t.Errorf("printed %q", stdout)
	}
	s.write("cycle", "[a]\nh\n[a:children]\nb\n[b:children]\na\n")
	s.rollcall("apply -f ~/good.yaml -f ~/cycle", 1, "error: ~/cycle:4: groups contain each other")
	s.rollcall("apply -f ~/good.yaml -o jsno", 1, `did you mean "json"?`)
	s.rollcall("apply -f ~/good.yaml --plan=", 1, "--plan is empty")
	s.Do("POST /apply", "--x\r\nContent-Disposition: form-data; name=file; filename=hosts\r\n\r\n[web]\na\n", "Content-Type", "multipart/form-data; boundary=x").
		Want(http.StatusUnprocessableEntity, "not whole")
	s.Do("GET /varsets/good", "").Want(http.StatusNotFound)

	reviewed := s.plan("-f ~/good.yaml").ID
	s.write("other.yaml", documenttest.YAML(document.KindVarSet, "good", "vars: {a: 1}"))
	s.rollcall("apply -f ~/other.yaml --plan "+reviewed, 1, "no longer the one that was reviewed")
	s.rollcall("apply -f ~/good.yaml --plan "+reviewed, 0)
	s.rollcall("get varsest", 1, `did you mean "varsets"?`)
	s.rollcall("delete varset good", 0)
	s.rollcall("get varset good", 1, "good")

	proxy := httptest.NewServer(http.RedirectHandler(s.BaseURL, http.StatusFound))
	s.rollcall("apply -f ~/good.yaml --url "+proxy.URL, 1, "redirects to")
	proxy.Close()
	s.rollcall("get nodesets --url nowhere", 1, "set ROLLCALL_URL")
	s.write(".token", "wrong")
	s.rollcall("get nodesets", 1, "token")
}

func TestCSVInAndOut(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.write("hosts.csv", "Our hosts\r\nHost;IP;label:note;Motd\r\nweb-1;192.0.2.1;=1+1;\x1b[2J\r\n")
	s.rollcall("apply -f ~/hosts.csv", 0, "IS READ AS", "the variable motd, as text  \\x1b[2J", "+ create web-1")
	s.rollcall("get machines -o csv -q set:hosts", 0, "web-1,hosts,192.0.2.1,new,false,'=1+1\n")
	s.rollcall("get machines", 0, "web-1  hosts     192.0.2.1  new    false       note==1+1")
	s.rollcall("get machines -o json", 0, `"total": 1`, `"nodeSet": "hosts"`)
}

func TestApplyTakesAnExportBack(t *testing.T) {
	t.Parallel()
	from, to := newSession(t), newSession(t)
	fleetText, err := os.ReadFile("testdata/hosts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	from.Apply(string(fleetText))
	from.Do("POST /apply?environment=staging", "# Kept.\napiVersion: rollcall/v1\nkind: NodeSet\nmetadata:\n  name: web\nspec: {nodes: {web-1: }}\n").Want(http.StatusOK)
	from.Apply(documenttest.YAML(document.KindGroup, `"../Db"`, "vars: {a: 1}"), documenttest.YAML(document.KindGroup, `"../db"`, "vars: {a: 2}"))

	from.rollcall("export ~/masked", 0, "Wrote 8 documents", "secret values are masked")
	from.rollcall("plan -f ~/masked --detailed-exitcode", 0, "No changes.")
	if plan := servertest.Decode[fleet.Plan](from.Do("POST /plan", from.Do("GET /export", "").Body).Want(http.StatusOK)); len(plan.Documents) > 0 {
		t.Errorf("the archive itself changes %v", plan.Documents)
	}
	to.rollcall("apply -f "+from.folder+"/masked", 1, "masked")

	from.write("whole/varsets/old.yaml", documenttest.YAML(document.KindVarSet, "old", ""))
	from.rollcall("export ~/whole --reveal", 0, "old.yaml is not on the server")
	to.rollcall("apply -f "+from.folder+"/whole", 0)
	to.rollcall("get nodeset web --environment staging", 0, "# Kept.", "  environment: staging\n")
	if want, got := from.rollcall("get inventory --reveal", 0, "not-a-real-password"), to.rollcall("get inventory --reveal", 0); got != want {
		t.Errorf("the inventory was:\n%s\nand is:\n%s", want, got)
	}
	to.rollcall("get groups -o yaml", 0, "a: 1", "---\n", "a: 2")
	to.As("").Do("GET /export", "").Want(http.StatusUnauthorized)
	to.As("").Do("GET /schema.json", "").Want(http.StatusOK, `"NodeSet"`)
}

func TestWaitingGivesTheOutcomeAsAnExitStatus(t *testing.T) {
	t.Parallel()
	s, hosts := newSession(t), sshtest.Start(t, "web-1")
	fleetWith := func(status int, rest string) string {
		return strings.Join([]string{
			hosts.SecretYAML(),
			documenttest.YAML(document.KindPlaybook, "site", `inline: "[{hosts: all, gather_facts: false, tasks: [{raw: 'exit {{ status }}'}]}]"`),
			documenttest.YAML(document.KindNodeSet, "web", fmt.Sprintf("playbooks: [site], template: {vars: {status: %d}}, nodes: %s%s", status, hosts.NodesYAML(), rest)),
		}, "\n---\n")
	}
	s.write("fleet.yaml", fleetWith(0, ", triggers: {configChange: true}"))
	s.rollcall("apply -f ~/fleet.yaml --wait", 0, "saving starts a rollout", "[####################] 1/1 succeeded")

	s.Apply(fleetWith(1, ""))
	s.Do("PUT /freeze", `{"reason": "audit"}`).Want(http.StatusOK)
	s.rollcall("rollout web --wait --timeout 1ms", exitTimedOut, "Rollout 2 of NodeSet web goes on")
	s.rollcall("rollout baseline web", 1, "under way")
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	var ended rollout.Rollout
	if err := json.Unmarshal([]byte(s.rollcall("rollout status web --wait -o json", exitRolloutFailed, "1 failed")), &ended); err != nil || ended.Phase != rollout.Failed {
		t.Errorf("got %s, %v", ended.Phase, err)
	}
	s.rollcall("rollout status web 2", 0, "web-1 failed: ")
	s.rollcall("rollout log web --machine web-1", 0, "web-1 failed")
	s.rollcall("rollout pause web", 1)
	s.rollcall("rollout rollback web --wait", 0, "Rollout 3 of NodeSet web: succeeded, 1 done.")
	s.rollcall("get rollouts web", 0, "2        failed")
}

func TestRolloutAndRollbackPrintWhatTheyCarryOut(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	release := func(name, nodes string) {
		s.Apply(documenttest.YAML(document.KindNodeSet, "web", "template: {vars: {release: "+name+"}}, nodes: {"+nodes+"}"))
	}
	release("one", "a: {}, b: {}, c: {}")
	s.rollcall("rollout web --wait", 0, "+ create a, b, c")
	s.rollcall("rollout rollback web --dry-run", 1)
	release("two", "a: {}, b: {}")
	s.Do("PUT /machines/b/hold", `{"reason": "new fan"}`).Want(http.StatusNoContent)
	s.rollcall("get pending web", 0, "* skip b", "new fan")

	shown := s.rollcall("rollout web --dry-run", 0, "~ reconfigure a\n", `"one" → "two"`, "* skip b", "new fan", "This does not remove c.")
	s.rollcall("rollout web --dry-run -o json", 0, `"ships": "saved"`)
	s.rollcall("rollout web --dry-run --force=false", 1, "leave out --force=false")
	s.Do("GET /nodesets/web/rollouts/2", "").Want(http.StatusNotFound)
	if result := s.rollcall("rollout web --wait", 0, shown); !strings.HasPrefix(result, "Rollout 2 of NodeSet web: succeeded, 1 done, 1 skipped.") {
		t.Errorf("the result is %q", result)
	}

	shown = s.rollcall("rollout rollback web --dry-run", 0, `"two" → "one"`)
	s.Do("GET /nodesets/web/rollouts/3", "").Want(http.StatusNotFound)
	s.rollcall("rollout rollback web --wait", 0, shown, "Rollout 3 of NodeSet web: succeeded")
}

func TestCompletionOffersTheServersNames(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "nodes: {web-1: }"))
	for line, want := range map[string]string{"get": "nodesets\n", "get vars": "web-1\n", "rollout cancel": "web\n", "delete NodeSet": "web\n"} {
		var offers bytes.Buffer
		args := append(strings.Fields("__complete "+line), "--url", s.BaseURL, "--token-file", filepath.Join(s.folder, ".token"), "")
		if run(t.Context(), args, nil, &offers, new(bytes.Buffer)); !strings.Contains(offers.String(), want) {
			t.Errorf("after %q: got %q, want %q", line, &offers, want)
		}
	}
}
