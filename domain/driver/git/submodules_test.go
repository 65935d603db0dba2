package git_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/outbound"
)

func TestSubmodulesAreFilesOfTheCommitAndOutlastTheirRepositories(t *testing.T) {
	t.Parallel()
	origin, role, inner := gittest.New(t), gittest.New(t), gittest.New(t)
	role.Link("files", "../"+filepath.Base(inner.Folder), inner.Commit("Inner", map[string]string{"motd": "hello"}))
	origin.Link("roles/web server", role.Folder, role.Commit("Role", map[string]string{"tasks/main.yml": "- ping:"}))
	role.Commit("Not linked yet", map[string]string{"tasks/main.yml": "- fail:"})
	origin.Link("theme", "/no/such/repository", strings.Repeat("1", 40))
	origin.Git("config", "--file", ".gitmodules", "submodule.theme.update", "none")
	pinned := origin.Commit("Site", map[string]string{"site.yml": "plays"})
	mirrors, repository := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{filepath.Dir(origin.Folder)}}, at(origin.Folder, "", nil)
	wantCommit(t, mirrors, repository, pinned)
	if snapshot := must(mirrors.Read(t.Context(), repository, pinned, "site.yml")); !snapshot.Submodules || snapshot.Texts["roles/web server/tasks/main.yml"] != "- ping:" {
		t.Errorf("the snapshot is %+v", snapshot)
	}

	origin.Link("roles/web server", role.Folder, strings.Repeat("2", 40))
	unpushed := origin.Commit("Forget to push the role", nil)
	wantRefusal(t, mirrors, repository, fault.Invalid, "submodule roles/web server: "+role.Folder+" has no commit 2222222222")
	without := repository
	without.SkipSubmodules = true
	wantCommit(t, mirrors, without, unpushed)

	mirrors.AllowedPaths = nil
	if err := mirrors.Prune(t.Context(), map[string][]string{origin.Folder: {pinned}}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if err := mirrors.Checkout(t.Context(), repository, pinned, folder); err != nil {
		t.Fatal(err)
	}
	if got := string(must(os.ReadFile(filepath.Join(folder, "roles/web server/files/motd")))); got != "hello" {
		t.Errorf("checked out %q", got)
	}
}

func TestASubmoduleObeysTheRulesOfItsRepository(t *testing.T) {
	t.Parallel()
	origin, role := gittest.New(t), gittest.New(t)
	root, commit := filepath.Dir(origin.Folder), role.Commit("Role", map[string]string{"a": "b"})
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	serve := func(signedIn *atomic.Bool) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "token" {
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			signedIn.Store(true)
			backend.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL + "/"
	}
	var leaked atomic.Bool
	home, other, name := serve(new(atomic.Bool)), serve(&leaked), filepath.Base(role.Folder)
	mirrors := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{root}, Guard: must(outbound.Allowing([]string{"127.0.0.1"}))}
	repository := at(home+filepath.Base(origin.Folder), "", map[string]string{"password": "token"})
	for url, want := range map[string]string{other + name: "signing in failed", role.Folder: "cannot name a path on the server"} {
		origin.Link("role", url, commit)
		origin.Commit("Link", nil)
		wantRefusal(t, mirrors, repository, fault.Invalid, want)
	}
	if leaked.Load() {
		t.Error("another server was given the password")
	}
	origin.Link("role", "../"+name, commit)
	wantCommit(t, mirrors, repository, origin.Commit("Link beside", nil))
}

func TestAnOldGitIsNamed(t *testing.T) {
	origin, programs := gittest.New(t), t.TempDir()
	commit := origin.Commit("First", nil)
	if err := os.WriteFile(filepath.Join(programs, "git"), []byte("#!/bin/sh\necho git version 2.30.2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	mirrors, path := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}}, os.Getenv("PATH")
	t.Setenv("PATH", programs)
	wantRefusal(t, mirrors, at(origin.Folder, "", nil), fault.Invalid, "git version 2.30.2, and Rollcall needs Git 2.32")
	t.Setenv("PATH", path)
	wantCommit(t, mirrors, at(origin.Folder, "", nil), commit)
}
