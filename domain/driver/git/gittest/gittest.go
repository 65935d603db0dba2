// Package gittest gives tests Git repositories.
package gittest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repository is a repository in a temporary folder, on the branch main.
type Repository struct {
	Folder string
	t      testing.TB
}

// New returns a repository without commits.
func New(t testing.TB) *Repository {
	t.Helper()
	r := &Repository{Folder: t.TempDir(), t: t}
	r.Git("init", "--initial-branch=main")
	return r
}

// Commit writes files, by path, and returns the ID of the commit that has them.
func (r *Repository) Commit(subject string, files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			r.t.Fatal(err)
		}
	}
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message", subject)
	return r.Git("rev-parse", "HEAD")
}

// Link stages a submodule, which the next commit has.
func (r *Repository) Link(path, url, commit string) {
	r.t.Helper()
	if err := os.MkdirAll(filepath.Join(r.Folder, path), 0o700); err != nil {
		r.t.Fatal(err)
	}
	r.Git("config", "--file", ".gitmodules", "submodule."+path+".path", path)
	r.Git("config", "--file", ".gitmodules", "submodule."+path+".url", url)
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
}

// Git runs git in the repository, and returns its output.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.test"}, args...)...)
	command.Dir, command.Env = r.Folder, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output))
}
