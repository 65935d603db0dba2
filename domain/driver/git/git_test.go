package git_test

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/document"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/outbound"
	"rollcall/domain/revision"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func at(url, ref string, credentials map[string]string) revision.Repository {
	return revision.Repository{Git: document.Git{URL: url, Ref: ref}, Credentials: credentials}
}

func wantCommit(t *testing.T, mirrors *git.Mirrors, repository revision.Repository, want string) {
	t.Helper()
	if got, err := mirrors.Resolve(t.Context(), repository); got != want {
		t.Errorf("%q resolves to %q, %v; want %s", repository.Ref, got, err, want)
	}
}

func wantRefusal(t *testing.T, mirrors *git.Mirrors, repository revision.Repository, code fault.Code, phrase string) {
	t.Helper()
	if _, err := mirrors.Resolve(t.Context(), repository); !fault.Is(err, code) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

func TestAFetchPastTheLimitStopsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	mirrors := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}, LargestFetch: 1 << 20}
	commitNoise := func(names ...string) string {
		files, noise := map[string]string{}, make([]byte, 700<<10)
		for _, name := range names {
			must(rand.Read(noise))
			files[name] = string(noise)
		}
		return origin.Commit("Noise", files)
	}
	wantCommit(t, mirrors, at(origin.Folder, "", nil), commitNoise("a"))
	commitNoise("b", "c")
	wantRefusal(t, mirrors, at(origin.Folder, "", nil), fault.Invalid, "larger than the limit of 1 MiB")
	if packs := must(filepath.Glob(mirrors.Folder + "/*/objects/pack/tmp_*")); len(packs) > 0 {
		t.Errorf("the mirror keeps %v", packs)
	}
	origin.Git("reset", "--hard", "HEAD~")
	wantCommit(t, mirrors, at(origin.Folder, "", nil), commitNoise("d"))
}

func TestRefsOfEveryKindResolve(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	first := origin.Commit("First", map[string]string{"site.yml": "one"})
	origin.Git("tag", "--annotate", "--message=Release", "v1")
	second := origin.Commit("Second", map[string]string{"site.yml": "two"})
	for ref, want := range map[string]string{"": second, "main": second, "refs/heads/main": second, "v1": first, first: first, first[:8]: first} {
		wantCommit(t, &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}}, at(origin.Folder, ref, nil), want)
	}
	mirrors := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}}
	wantRefusal(t, mirrors, at("file://"+origin.Folder, "master", nil), fault.NotFound, "no branch or tag master")
	wantRefusal(t, mirrors, at(origin.Folder, "abcdef12", nil), fault.NotFound, "no commit abcdef12")
}

func TestAPinnedCommitOutlastsItsRepository(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	pinned := origin.Commit("Add a role", map[string]string{
		"site.yml": "plays", "a.yml": "one\n\ntwo\n", "empty": "", "roles/größe/main.j2": "{% set db = hostvars.db %}\n{{ db.ansible_fqdn }}",
	})
	mirrors, repository := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}}, at(origin.Folder, "main", nil)
	wantCommit(t, mirrors, repository, pinned)
	snapshot := must(mirrors.Read(t.Context(), repository, pinned, "./site.yml"))
	if snapshot.Subject != "Add a role" || snapshot.Playbook != "plays" || !snapshot.ReadsFacts || snapshot.Files["roles/größe/main.j2"] == "" {
		t.Errorf("the snapshot is %+v", snapshot)
	}
	if want := map[string]string{"site.yml": "plays", "a.yml": "one\n\ntwo\n", "empty": ""}; !maps.Equal(snapshot.Texts, want) {
		t.Errorf("the texts are %q", snapshot.Texts)
	}
	wantFile := func(mirrors *git.Mirrors) {
		t.Helper()
		folder := t.TempDir()
		if err := mirrors.Checkout(t.Context(), repository, pinned, folder); err != nil {
			t.Fatal(err)
		}
		if got := string(must(os.ReadFile(filepath.Join(folder, "site.yml")))); got != "plays" {
			t.Errorf("checked out %q", got)
		}
	}
	origin.Commit("Move on", map[string]string{"site.yml": "newer"})
	wantFile(&git.Mirrors{Folder: t.TempDir(), AllowedPaths: mirrors.AllowedPaths}) // as on another server

	origin.Git("checkout", "--orphan", "rewritten")
	rewritten := origin.Commit("Start over", nil)
	origin.Git("branch", "--move", "--force", "main")
	wantCommit(t, mirrors, repository, rewritten)
	if err := os.RemoveAll(origin.Folder); err != nil {
		t.Fatal(err)
	}
	wantFile(mirrors)
}

func TestOnlyAllowedPathsAreRead(t *testing.T) {
	t.Parallel()
	origin, allowed := gittest.New(t), t.TempDir()
	origin.Commit("First", nil)
	if err := os.Symlink(origin.Folder, filepath.Join(allowed, "link")); err != nil {
		t.Fatal(err)
	}
	mirrors := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{allowed, origin.Folder[:len(origin.Folder)-1]}}
	for _, path := range []string{origin.Folder, allowed + "/link", allowed + "/../" + filepath.Base(origin.Folder), allowed + "/missing"} {
		wantRefusal(t, mirrors, at(path, "", nil), fault.Invalid, "--allow-git-path")
	}
}

func TestHTTPSTakesAPasswordAndAnAuthority(t *testing.T) {
	t.Parallel()
	const password = `t0k$n "quoted" \ %s`
	origin := gittest.New(t)
	commit := origin.Commit("First", nil)
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + origin.Folder, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "deploy" || given != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	mirrors, url := &git.Mirrors{Folder: t.TempDir()}, server.URL+"/.git"
	right := at(url, "", map[string]string{"caCertificate": authority, "username": "deploy", "password": password + "\n"})
	wantCommit(t, mirrors, right, commit)
	wantRefusal(t, mirrors, at(url, "", nil), fault.Invalid, "caCertificate")
	wantRefusal(t, mirrors, at(url, "", map[string]string{"caCertificate": authority}), fault.Invalid, "signing in failed")
	wantRefusal(t, mirrors, at(url, "", map[string]string{"caCertificate": authority, "password": "guess"}), fault.Invalid, "signing in failed")
	wantRefusal(t, &git.Mirrors{Folder: t.TempDir(), Guard: must(outbound.Allowing([]string{"git.example.test"}))}, right, fault.Forbidden, "allow list")
}

func TestSSHTakesAKeyAndPinsTheHost(t *testing.T) {
	t.Parallel()
	origin, hosts := gittest.New(t), sshtest.Start(t, "git")
	commit, host := origin.Commit("First", nil), hosts.Host("git")
	mirrors, url := &git.Mirrors{Folder: t.TempDir()}, fmt.Sprintf("ssh://git@%s:%d%s", sshhost.Address, host.Port, origin.Folder)
	credentials := map[string]string{"privateKey": strings.TrimSpace(hosts.PrivateKey)}
	wantCommit(t, mirrors, at(url, "", credentials), commit)
	wantRefusal(t, mirrors, at(url, "", nil), fault.Invalid, "signing in failed")
	if err := host.ReplaceKey(); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, mirrors, at(url, "", credentials), fault.Invalid, "host key")
	credentials["knownHosts"] = fmt.Sprintf("[%s]:%d %s", sshhost.Address, host.Port, must(host.Key()))
	wantCommit(t, mirrors, at(url, "", credentials), commit)
	host.SetDown(true)
	wantRefusal(t, mirrors, at(url, "", credentials), fault.Invalid, "check the address")
}
