package watch_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

const day = 24 * time.Hour

func TestOldTagMovesArePrunedButNeverTheCurrentOne(t *testing.T) {
	t.Parallel()
	now := time.Now()
	l := newLab(t, func(config *fleet.Config) {
		config.Retention.History, config.Now = 30*day, func() time.Time { return now }
	})
	l.apply(stream("app", `still: {ref: "app:1"}, busy: {ref: "app:1"}`))
	for _, ref := range []string{"app:2", "app:3", "app:4"} {
		now = now.Add(20 * day)
		must(l.Apply(l.admin, fleet.MoveTag("app", "busy", ref)))
	}
	check(l.Prune(l.admin))
	for tag, want := range map[string]int{"still": 1, "busy": 2} {
		if moves := must(l.TagHistory(l.admin, "app", tag, paging.Request{})); moves.Total != want {
			t.Errorf("%s has the moves %+v, want %d", tag, moves.Items, want)
		}
	}
}

// forcePush replaces a repository's history with one commit, and leaves nothing of the old to fetch.
func forcePush(repository *gittest.Repository, release string) string {
	repository.Git("update-ref", "-d", "HEAD")
	commit := push(repository, release)
	repository.Git("reflog", "expire", "--expire=now", "--all")
	repository.Git("gc", "--prune=now")
	return commit
}

func TestMirrorsKeepWhatIsPinnedAndNothingElse(t *testing.T) {
	t.Parallel()
	repository, dropped := newRepository(t), newRepository(t)
	mirrors, ahead := mirrorsOf(t, repository, dropped), time.Duration(0)
	l := newLab(t, func(config *fleet.Config) {
		config.Repositories, config.Now = mirrors, func() time.Time { return time.Now().Add(ahead) }
	})
	l.apply(playbook("site", repository, "site.yml"), playbook("job", repository, "more.yml"), playbook("dropped", dropped, "site.yml"),
		nodeSet("web", "playbooks: [site], nodes: {web-1: {}, web-2: {}}"))
	must(l.Apply(l.admin, fleet.Delete(document.KindPlaybook.Key("", "dropped"))))
	commits := map[string]string{}
	release := func(name, playbook string) {
		commits[name] = forcePush(repository, name)
		must(l.FetchPlaybook(l.admin, playbook))
	}

	release("run as a job", "job")
	must(l.Cancel(l.admin, setKey("web"), must(l.RunJob(l.admin, setKey("web"), rollout.Job{Playbook: "job"}, nil)).Version))
	release("applied", "site")
	applied := fleet.Outcome{Name: "web-1", State: fleet.Ready, Applied: &must(l.Machine(l.admin, "", "web-1")).Desired}
	check(l.db.Update(l.admin, func(tx fleet.Tx) error {
		return tx.PutOutcomes(l.admin, document.DefaultEnvironment, []fleet.Outcome{applied})
	}))
	release("rolled out", "site")
	must(l.Instantiate(l.admin, setKey("web"), fleet.Request{Force: true}))
	release("unused", "site")
	release("saved", "site")
	release("in no set", "job")

	wantKept := func(mirrorsKept int, kept func(name string) bool) {
		t.Helper()
		check(l.Prune(l.admin))
		for name, commit := range commits {
			err := mirrors.Checkout(t.Context(), revision.Repository{Git: document.Git{URL: repository.Folder}}, commit, t.TempDir())
			if (err == nil) != kept(name) {
				t.Errorf("%s later, checking out the commit %q gave %v", ahead, name, err)
			}
		}
		if folders := must(filepath.Glob(filepath.Join(mirrors.Folder, "*.git*"))); len(folders) != mirrorsKept {
			t.Errorf("%s later the mirrors are %v, want %d", ahead, folders, mirrorsKept)
		}
	}
	hostKeys := filepath.Join(mirrors.Folder, "any.known_hosts")
	check(os.WriteFile(hostKeys, nil, 0o600))
	wantKept(2, func(string) bool { return true })
	ahead = 2 * day
	wantKept(1, func(name string) bool { return name != "unused" })
	if _, err := os.Stat(hostKeys); err != nil {
		t.Errorf("pinned host keys were pruned: %v", err)
	}
}
