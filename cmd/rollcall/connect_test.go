package main

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fleet"
)

const stagingRelease = inStaging + "group_vars/web/main.yml"

// forge serves the repositories among a test's temporary folders, to whoever has its key.
type forge struct {
	base, key string
	setDown   func(bool)
}

func (f forge) urlOf(repository *gittest.Repository) string {
	return f.base + "/" + filepath.Base(repository.Folder)
}

func sshForge(t *testing.T, root string) forge {
	hosts := sshtest.Start(t, "git")
	return forge{fmt.Sprintf("ssh://git@%s:%d%s", sshhost.Address, hosts.Host("git").Port, root), hosts.PrivateKey, hosts.Host("git").SetDown}
}

func httpForge(t *testing.T, root string) forge {
	const token = "forge-token"
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, given, _ := r.BasicAuth(); {
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case given != token:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return forge{server.URL, token + "\n", down.Store}
}

// TestAConnectedRepositoryLeavesTheSameFilesAsAnsible connects the shop over SSH, and then to a second server over HTTP.
func TestAConnectedRepositoryLeavesTheSameFilesAsAnsible(t *testing.T) {
	t.Parallel()
	s := openShop(t, os.Getenv("PATH"))
	private, root := s.addOutsideRoles(), filepath.Dir(s.ours.repository.Folder)

	overSSH := sshForge(t, root)
	s.connect(overSSH, private)
	s.play("production")
	s.play("staging")
	s.wantLeft("Connect", "private role on lb-1", "submodule on stage-1", "payment: pay-production-first")
	s.compare("Connect", wholeShop)
	s.release("r1", "r2")
	s.losesNothing(overSSH)
	s.says(0, []string{"repository", "plan", "shop", "proposal", "--rehearse", "-o", "markdown"}, "### Plan", "Rehearsed", "workers: 16")
	s.compare("Rehearse", "")
	s.api.Do("DELETE /repositories/shop", "").Want(http.StatusNoContent)

	overHTTP := httpForge(t, root)
	s.serve()
	s.connect(overHTTP, private)
	s.rollcall("production", "rollout", "baseline", "inventory")
	s.rollcall("staging", "rollout", "baseline", "inventory")
	s.losesNothing(overHTTP)
	s.release("r2", "r3")
}

// addOutsideRoles gives the balancers a role from a submodule, and one from a repository of its own, which it returns.
// Bare Ansible gets both as files.
func (s *shop) addOutsideRoles() *gittest.Repository {
	role := func(name, text string) (*gittest.Repository, string) {
		tasks := "- raw: echo " + text + " on {{ inventory_hostname }} > " + name + "\n"
		s.bare.repository.Commit("Add a role", map[string]string{"roles/" + name + "/tasks/main.yml": tasks})
		repository := gittest.New(s.t)
		return repository, repository.Commit("Start", map[string]string{"meta/main.yml": "{}", "tasks/main.yml": tasks})
	}
	private, _ := role("audit", "private role")
	submodule, commit := role("motd", "submodule")
	s.ours.repository.Link("roles/motd", "../"+filepath.Base(submodule.Folder), commit)
	s.commit("Use the roles", map[string]string{"site.yml": s.texts["site.yml"] + "    - audit\n    - motd\n"})
	return private
}

func (s *shop) connect(f forge, private *gittest.Repository) {
	s.ours.repository.Commit("Name the private role", map[string]string{"requirements.yml": fmt.Sprintf("- {name: audit, scm: git, src: %q}\n", f.urlOf(private))})
	s.must(os.WriteFile(s.path("deploy-key"), []byte(f.key), 0o600))
	s.must(os.WriteFile(s.path("fleet-key"), []byte(s.ours.PrivateKey), 0o600))
	connect := []string{"connect", f.urlOf(s.ours.repository), "--name", "shop"}
	s.says(1, connect, "signing in failed")
	connect = append(connect, "--key", s.path("deploy-key"))
	s.says(1, connect, "Environment staging: inventories/staging", "Requirements: requirements.yml", "give --ssh-key", "give --vault-password-file")
	connect = append(connect, "--ssh-key", s.path("fleet-key"), "--vault-password-file")
	s.says(1, append(connect, s.path("deploy-key")), inStaging+"group_vars/web/vault.yml: the vault password does not open")
	s.says(0, append(connect, s.path("password")), "5 to create", "rollcall rehearse inventory --environment production")
}

// says runs a command, and wants its exit status and some texts.
func (s *shop) says(status int, arguments []string, texts ...string) {
	s.t.Helper()
	command := s.command(s.folder, append([]string{"ROLLCALL_URL=" + s.api.BaseURL, "rollcall"}, arguments...)...)
	output, _ := command.CombinedOutput() // the status is compared below
	for _, text := range texts {
		if command.ProcessState.ExitCode() != status || !strings.Contains(string(output), text) {
			s.t.Fatalf("rollcall %v: %v; want the status %d and %q in:\n%s", arguments, command.ProcessState, status, text, output)
		}
	}
}

// release pushes to staging, and has only the webhook tell the server.
func (s *shop) release(old, release string) {
	s.api.Apply(documenttest.YAML(document.KindSecret, "hook", "values: {secret: hush}"))
	source := s.api.Do("GET /repositories/shop/source", "").Want(http.StatusOK).Body
	s.api.Do("PUT /repositories/shop", source+"  webhookSecret: hook\n").Want(http.StatusOK)
	s.api.Do("POST /repositories/shop/sync", "").Want(http.StatusOK)

	s.commit("Release "+release, map[string]string{stagingRelease: strings.Replace(s.texts[stagingRelease], old, release, 1)})
	s.api.As("").Do("POST /repositories/shop/push", "{}", "X-Gitlab-Token", "hush").Want(http.StatusAccepted)
	servertest.Eventually(s.t, "the push to be saved", func() bool { return s.status().Subject == "Release "+release })
	s.api.Do("GET /groups/web/versions?environment=staging", "").Want(http.StatusOK, s.status().Commit, "test@example.test")
	s.play("staging")
	s.wantLeft("Release", "stage-1 "+release)
	s.compare("Release "+release, "stage-1")
}

func (s *shop) status() fleet.RepositoryStatus {
	return servertest.Get[fleet.RepositoryStatus](s.api, "/repositories/shop/status")
}

// losesNothing goes through a branch's plan, a broken push, a forced one and an outage. After them, no machine has anything to do.
func (s *shop) losesNothing(f forge) {
	origin, good := s.ours.repository, s.status().Commit
	origin.Git("checkout", "-B", "proposal")
	origin.Commit("Propose", map[string]string{stagingRelease: s.texts[stagingRelease] + "workers: 16\n"})
	origin.Git("checkout", "main")
	s.says(0, []string{"repository", "plan", "shop", "proposal"}, "Propose", "stage-1", "workers", "16")
	s.api.Do("DELETE /groups/web?environment=staging", "").Want(http.StatusConflict, "Repository shop")

	origin.Commit("Break", map[string]string{stagingRelease: "release: r9\nport: a: b\n", "roles/app/files/banner.txt": "Broken"})
	s.api.Do("POST /repositories/shop/sync", "").Want(http.StatusUnprocessableEntity, `"file":"`+stagingRelease+`","line":2`)
	s.says(1, []string{"repository", "status", "shop"}, good[:10], stagingRelease+":2")
	s.says(1, []string{"rollout", "inventory", "--wait", "--environment", "production"}, "cannot save its newest commit", stagingRelease+":2")
	s.compare("Break", "", "--no-fetch")

	origin.Git("reset", "--hard", good)
	origin.Git("commit", "--amend", "--message", "Rewrite")
	s.says(0, []string{"repository", "sync", "shop"}, "Saved")
	f.setDown(true)
	s.says(1, []string{"repository", "sync", "shop"}, "cannot be read")
	if status := s.status(); status.Subject != "Rewrite" || !strings.Contains(status.Error, "cannot be read") {
		s.t.Errorf("in an outage, the status is %+v", status)
	}
	f.setDown(false)
	s.compare("Rewrite", "")
	if problem := s.status().Error; problem != "" {
		s.t.Errorf("after the outage, the error is still %s", problem)
	}
}
