package repositories_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/revision"
)

// plumb feeds git some input, and returns the ID of the object that it makes.
func (l *lab) plumb(input string, args ...string) string {
	command := exec.CommandContext(l.T.Context(), "git", args...)
	command.Dir, command.Stdin = l.origin.Folder, strings.NewReader(input)
	id, err := command.Output()
	l.Must(err)
	return strings.TrimSpace(string(id))
}

// pushCopies commits a folder with 100 to the power of depth copies of a file, which take no room in Git.
func (l *lab) pushCopies(content string, depth int) {
	entry := "100644 blob " + l.plumb(content, "hash-object", "-w", "--stdin")
	for range depth {
		var listing strings.Builder
		for i := range 100 {
			fmt.Fprintf(&listing, "%s\t%d\n", entry, i)
		}
		entry = "040000 tree " + l.plumb(listing.String(), "mktree")
	}
	tree := l.plumb(l.origin.Git("ls-tree", l.status().Commit)+"\n"+entry+"\tcopies\n", "mktree")
	l.origin.Git("update-ref", "refs/heads/main", l.origin.Git("commit-tree", "-m", "Copy", tree))
}

func TestACommitPastTheLimitsIsRefused(t *testing.T) {
	l := newLab(t)
	l.follow(bothSets)
	l.pushCopies(strings.Repeat("x", 60<<10), 2)
	l.refuses("limit of 512 MiB", "copies/0/0")
	l.pushCopies("", 6)
	l.refuses("limit of 100000 files")
}

func TestALinkMustStayInTheRepository(t *testing.T) {
	l := newLab(t)
	link := func(name, target string) {
		l.Must(os.Symlink(target, filepath.Join(l.origin.Folder, name)))
		l.origin.Commit("Link", nil)
	}
	l.push("shared/all.yml", "region: north\n")
	link("inventories/staging/group_vars/all.yml", "../../../shared/all.yml")
	link("shared/root", "..")
	link("shared/dangling", "nothing")
	l.follow(bothSets)
	Equal(l.Fleet, "whether the linked variables are read", l.has(document.KindGroup.Key("staging", "all")), true)

	outside := filepath.Join(t.TempDir(), "outside.yml")
	l.Must(os.WriteFile(outside, []byte("stolen: yes\n"), 0o600))
	link("inventories/production/group_vars/all.yml", outside)
	link("roles/web/up", "../../shared/root/..")
	l.refuses("inventories/production/group_vars/all.yml: this symbolic link leads outside", "roles/web/up: this")
}

// hanging is Git servers of which some never answer.
type hanging struct {
	fleet.Repositories
	asked *atomic.Int32
}

func (h hanging) Resolve(ctx context.Context, repository revision.Repository) (string, error) {
	if !strings.HasPrefix(repository.URL, "/hangs") {
		return h.Repositories.Resolve(ctx, repository)
	}
	h.asked.Add(1)
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		return "", errors.New("asked without a deadline")
	}
	<-ctx.Done()
	return "", ctx.Err()
}

func TestOneThatHangsDelaysNoOtherAndNoSave(t *testing.T) {
	const stuck = 9 // more than are visited at once
	var asked atomic.Int32
	l := newLab(t, func(config *fleet.Config) { config.Repositories = hanging{config.Repositories, &asked} })
	for i := range stuck {
		l.Save(documenttest.YAML(document.KindRepository, fmt.Sprint("hangs-", i), fmt.Sprintf("git: {url: /hangs/%d}, sets: [{paths: [hosts]}]", i)))
	}
	l.follow(bothSets)
	l.Pass(time.Minute / 2)
	commit := ""
	l.RunUntil(func() bool {
		if asked.Load() == stuck && commit == "" {
			l.Save(Password("second"))
			commit = l.push(stagingVars, "port: 81\n")
			l.Pass(time.Minute)
		}
		return l.status().Commit == commit
	})
	Equal(l.Fleet, "the visits to those that hang", asked.Load(), stuck)
}
