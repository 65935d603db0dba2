package watch_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
)

// repositories is real Git, but for what mishap returns.
type repositories struct {
	*git.Mirrors
	mishap func(url string) error
}

func (r repositories) Resolve(ctx context.Context, repository revision.Repository) (string, error) {
	if err := r.mishap(repository.URL); err != nil {
		return "", err
	}
	return r.Mirrors.Resolve(ctx, repository)
}

func mirrorsOf(t *testing.T, all ...*gittest.Repository) *git.Mirrors {
	mirrors := &git.Mirrors{Folder: t.TempDir()}
	for _, repository := range all {
		mirrors.AllowedPaths = append(mirrors.AllowedPaths, repository.Folder)
	}
	return mirrors
}

func push(repository *gittest.Repository, release string) string {
	play := "- {hosts: all, tasks: [{raw: echo " + release + "}]}"
	return repository.Commit(release, map[string]string{"site.yml": play, "more.yml": play})
}

func newRepository(t *testing.T) *gittest.Repository {
	repository := gittest.New(t)
	push(repository, "first")
	return repository
}

func playbook(name string, repository *gittest.Repository, path string) string {
	return documenttest.YAML(document.KindPlaybook, name, "git: {url: "+repository.Folder+"}, path: "+path)
}

func (l *lab) rolloutsOf(set string) int {
	return must(l.RolloutSummaries(l.admin, setKey(set), paging.Request{})).Total
}

func TestABadRepositoryStopsNoOther(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		mishap func(*testing.T) error
		shown  string
	}{
		"hanging": {mishap: hang},
		"failing": {func(*testing.T) error { return errors.New("the mirror is corrupt") }, "the server's log"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			good, bad := newRepository(t), newRepository(t)
			var broken atomic.Bool
			l := newLab(t, func(config *fleet.Config) {
				config.Repositories = repositories{mirrorsOf(t, good, bad), func(url string) error {
					if broken.Load() && url == bad.Folder {
						return test.mishap(t)
					}
					return nil
				}}
			})
			l.apply(playbook("bad", bad, "site.yml"), playbook("good", good, "site.yml"))
			commit := push(good, "second")
			broken.Store(true)
			l.runChores()
			l.eventually("the good repository's commit", func() bool { return must(l.PlaybookCommit(l.admin, "good")).ID == commit })
			l.eventually("the bad one to show its problem, and keep its commit", func() bool {
				reading := must(l.PlaybookCommit(l.admin, "bad"))
				return strings.Contains(reading.Problem, test.shown) && reading.ID != ""
			})
		})
	}
}

func TestASetThatDoesNotCompileKeepsACommitFromNoOther(t *testing.T) {
	t.Parallel()
	repository := newRepository(t)
	l := newLab(t, func(config *fleet.Config) { config.Repositories = mirrorsOf(t, repository) })
	l.apply(playbook("site", repository, "site.yml"), playbook("more", repository, "more.yml"),
		nodeSet("web", "playbooks: [site, more], nodes: {web-1: {}}, triggers: {configChange: true}"))
	must(l.Cancel(l.admin, setKey("web"), 1))
	l.crampedPool("playbooks: [site], template: {networks: [{name: lan}]}")
	before := l.commitOf("cramped")

	commit := push(repository, "second")
	l.runChores()
	l.eventually("web to get the commit", func() bool { return l.commitOf("web") == commit })
	if got := l.rolloutsOf("web"); got != 2 || must(l.Triggers(l.admin, setKey("web"))).Due {
		t.Errorf("web has %d rollouts, or another is due; want one for the save and one for the push", got)
	}
	if problem := l.problemOf("cramped"); !strings.Contains(problem, "needs 2 addresses") || l.commitOf("cramped") != before {
		t.Errorf("cramped is at %s with the problem %q", l.commitOf("cramped"), problem)
	}

	// Nothing that cramped names is edited, so only the next look at the repository can tell that it compiles again.
	must(l.Apply(l.admin, fleet.Delete(setKey("squatter"))))
	check(l.ForgetMachine(l.admin, "", "squatter-1"))
	must(l.FetchPlaybook(l.admin, "site"))
	if problem := l.problemOf("cramped"); problem != "" || l.commitOf("cramped") != commit {
		t.Errorf("the mended set is at %s with the problem %q, want %s", l.commitOf("cramped"), problem, commit)
	}
}
