package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/rollout"
)

// One reader follows every guide on one demo, since starting that is the dearest part.
func TestTheTutorialAndTheHowTosDoWhatTheyShow(t *testing.T) {
	t.Parallel()
	hosts, clone, origin := sshtest.Start(t, "app-1", "app-2"), gittest.New(t), filepath.Join(t.TempDir(), "infra.git")
	clone.Commit("Start", map[string]string{
		"site.yml": "- {hosts: app, gather_facts: false, tasks: [{name: Set the port, lineinfile: {path: app.conf, regexp: ^port, line: 'port = {{ http_port }}'}}]}\n",
		"inventories/production/hosts": fmt.Sprintf("[app]\napp-1:%d\napp-2:%d\n[app:vars]\nansible_host=%s\nansible_python_interpreter={{ansible_playbook_python}}\n",
			hosts.Host("app-1").Port, hosts.Host("app-2").Port, sshhost.Address),
		"inventories/production/group_vars/app.yml": "http_port: 80\n",
	})
	clone.Git("clone", "--bare", ".", origin)
	clone.Git("remote", "add", "origin", origin)
	hosts.Write("app-1", "app.conf", "port = 80\n")
	hosts.Write("app-2", "app.conf", "port = 80\n")

	r := newReader(t, clone.Folder, "ROLLCALL_ALLOW_GIT_PATH="+origin)
	r.standIns["git@git.example.test:ops/infra.git"] = origin
	r.write("fleet_key", hosts.PrivateKey)
	r.write("deploy_key", hosts.PrivateKey)
	r.follow("tutorial", "undo", "drift", "canary")
	token := r.api.Do("POST /tokens", "{name: pager, scope: ['runner:default/web']}").Want(http.StatusCreated)
	r.write("oncall.token", servertest.Decode[struct{ Token string }](token).Token)
	r.follow("on-call", "promote", "build-a-pool", "connect", "review")

	// The demo keeps its hosts, and its reader's edits, across a restart.
	r.stopDemo()
	r.startDemo("listening on")
	set := r.api.Do("GET /nodesets/db", "").Want(http.StatusOK, `"canary":1`).Body
	r.api.Do("PUT /nodesets/db", strings.Replace(set, `"db_role":"primary"`, `"db_role":"standby"`, 1)).Want(http.StatusOK)
	wantStates(t, r.api.RollOut("db", rollout.Succeeded), "db-1=done")
	written, err := os.ReadFile(filepath.Join(r.folder, "rollcall-demo/demo/hosts/db-1/database.conf"))
	if !strings.Contains(string(written), "role = standby") {
		t.Errorf("the host has %q; %v", written, err)
	}
}

// awaitSamples waits for the rollouts that the demo starts with, as the tutorial has its reader do.
func awaitSamples(t *testing.T, api *servertest.Client) {
	t.Helper()
	for _, set := range []string{"web", "db", "checkout"} {
		api.Await(set, 1, rollout.Succeeded)
	}
	wantStates(t, api.Await("checkout", 2, rollout.Failed), "checkout-1=failed checkout-2=pending checkout-3=pending")
	wantStates(t, api.Await("checkout", 3, rollout.Succeeded), "checkout-1=done")
	waiting := api.Await("proxy", 1, rollout.Waiting)
	if got := waiting.Rehearsal.Summary; got != "5 machines would change, 1 machine has drifted, 1 task cannot be foreseen." {
		t.Errorf("the rehearsal of proxy says: %s", got)
	}
	if waiting.Reason != "Waiting until someone approves it." {
		t.Errorf("proxy says: %s", waiting.Reason)
	}
}

func wantStates(t *testing.T, r rollout.Rollout, want string) {
	t.Helper()
	if got := servertest.States(r); got != want {
		t.Fatalf("rollout %d of %s has %s, want %s", r.Version, r.NodeSet, got, want)
	}
}
