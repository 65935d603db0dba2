package actions_test

import (
	"os"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// lab is a fleet whose playbook is in real Git, rolled out at its first commit. Nothing polls.
type lab struct {
	*Fleet
	repository  *gittest.Repository
	site, first string
}

func startLab(t *testing.T, more ...string) *lab {
	t.Parallel()
	l := &lab{repository: gittest.New(t)}
	l.Fleet = Start(t, func(config *fleet.Config) {
		config.Repositories = &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{l.repository.Folder}}
	})
	l.first = l.push("first")
	l.site = documenttest.YAML(document.KindPlaybook, Site, "git: {url: "+l.repository.Folder+"}, path: site.yml, watch: [roles]")
	l.Save(l.site, Hosts(Web, "one", "h1 h2", more...))
	l.Must(l.Advance(l.Ctx, Key(Web)))
	l.RollOut(Web)
	return l
}

func (l *lab) push(text string) string {
	return l.repository.Commit(text, map[string]string{"site.yml": "- {hosts: all, roles: [app]}", "roles/app/tasks/main.yml": "- raw: echo " + text})
}

func (l *lab) poll() {
	_, err := l.FetchPlaybook(l.Ctx, Site)
	l.Must(err)
}

func (l *lab) plan(documents ...string) *fleet.Plan {
	l.T.Helper()
	plan, err := l.Plan(l.Ctx, Edit(documents...).WithOutlook())
	l.Must(err)
	return plan
}

func (l *lab) applyReviewed(documents ...string) string {
	l.T.Helper()
	id := l.plan(documents...).ID
	_, err := l.ApplyReviewed(l.Ctx, Edit(documents...), id)
	l.Must(err)
	return id
}

func (l *lab) ran(r *rollout.Rollout, commit string, machines int) {
	l.T.Helper()
	Equal(l.Fleet, "the commits", r.Commits, rollout.Commits{{Playbook: Site, Commit: commit}})
	Equal(l.Fleet, "the machines that ran", r.Count(rollout.StateDone), machines)
}

func (l *lab) refuses(intent fleet.Intent, parts ...string) {
	l.T.Helper()
	_, err := l.Decide(l.Ctx, Key(Web), intent)
	l.Refused(err, fault.Conflict, parts...)
	_, err = l.Act(l.Ctx, Key(Web), intent)
	l.Refused(err, fault.Conflict, parts...)
}

func TestWhatIsAskedForAfterAPushRunsThatCommit(t *testing.T) {
	for name, triggers := range map[string]string{"by hand": "triggers: {}", "with a trigger": "triggers: {configChange: true}"} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t, triggers)
			pushed := l.push("decided")
			Equal(l.Fleet, "the decision", Fates(l.Decided(RollOut).Machines), []string{"reconfigure h1", "reconfigure h2"})
			reading, err := l.PlaybookCommit(l.Ctx, Site)
			l.Must(err)
			Equal(l.Fleet, "the commit after a decision", reading.ID, l.first)
			l.ran(l.Do(RollOut), pushed, 2)

			pushed = l.push("instantiated")
			l.ran(l.RollOut(Web), pushed, 2)

			stale := RollOut
			stale.Decision = l.Decided(RollOut).ID
			pushed = l.push("job")
			_, err = l.Act(l.Ctx, Key(Web), stale)
			l.Refused(err, fault.Stale)
			l.ran(l.Do(RunSite), pushed, 2)
		})
	}
}

func TestARequestThatIsLeftToTheTriggersFollowsAPush(t *testing.T) {
	l := startLab(t, "triggers: {configChange: true}")
	pushed := l.push("second")
	l.ran(l.Finish(l.Instantiate(l.Ctx, Key(Web), fleet.Request{})), pushed, 2)
}

func TestAJobRunsThePushedCommitOfAPlaybookThatTheSetLacks(t *testing.T) {
	l := startLab(t)
	l.Save(documenttest.YAML(document.KindPlaybook, "extra", "git: {url: "+l.repository.Folder+"}, path: site.yml"))
	pushed := l.push("second")
	job := l.Do(fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: "extra"}, Commit: pushed})
	Equal(l.Fleet, "the commits", job.Commits, rollout.Commits{{Playbook: "extra", Commit: pushed}})
}

func TestARepositoryThatCannotBeReadIsNotPassedOver(t *testing.T) {
	l := startLab(t)
	l.Must(os.RemoveAll(l.repository.Folder))
	l.refuses(RollOut, "may have a newer commit", "--no-fetch")
	l.refuses(RunSite, "may have a newer commit")
	for _, intent := range []fleet.Intent{{NoFetch: true}, {Commit: l.first[:7]}, {Attended: true}} {
		intent.Kind = rollout.KindRollout
		l.ran(l.Do(intent), l.first, 0)
	}
}

func TestOnlyTheReviewedCommitFollowsAReviewedPlan(t *testing.T) {
	l := startLab(t)
	reviewed := l.push("reviewed")
	bound := fleet.Intent{Kind: rollout.KindRollout, Plan: l.applyReviewed(Hosts(Web, "two", "h1 h2"))}
	l.ran(l.RollOut(Web, "h1"), reviewed, 1)
	pushed := l.push("unreviewed")
	l.refuses(RollOut, reviewed[:10], pushed[:10], "--commit")
	l.refuses(fleet.Intent{Kind: rollout.KindRollout, Plan: "another"}, "not last saved with that plan")
	l.ran(l.Do(bound), reviewed, 1)
	l.ran(l.Do(RollOut), pushed, 2) // the plan is rolled out, and binds no more

	bound.Plan = l.applyReviewed(Hosts(Web, "three", "h1 h2"))
	polled := l.push("polled")
	l.poll()
	l.refuses(RollOut, "was reviewed with")
	l.refuses(bound, "was reviewed with")
	l.refuses(fleet.Intent{Kind: rollout.KindRollout, Commit: pushed}, "not commit "+pushed[:10])
	l.Decided(fleet.Intent{Kind: rollout.KindRollout, Commit: polled})
	l.Save(Hosts(Web, "four", "h1 h2"))
	l.refuses(bound, "not last saved with that plan")
	l.ran(l.Do(RollOut), polled, 2)
}

func TestAPlanIsTheSameBeforeAndAfterAPoll(t *testing.T) {
	l := startLab(t)
	expect := func(behind int) {
		t.Helper()
		submissions := []string{l.site, Hosts(Web, "one", "h1 h2"), Password("first")}
		var before []*fleet.Plan
		for _, documents := range submissions {
			before = append(before, l.plan(documents))
		}
		l.poll()
		for i, documents := range submissions {
			after := l.plan(documents)
			Equal(l.Fleet, "the ID", after.ID, before[i].ID)
			Equal(l.Fleet, "the outlook", after.Outlook, before[i].Outlook)
			Equal(l.Fleet, "pending and behind", []int{after.Outlook[0].Pending, after.Outlook[0].Behind}, []int{behind, behind})
		}
	}
	l.repository.Commit("Explain", map[string]string{"README.md": "Hello"})
	expect(0)
	l.push("second")
	expect(2)

	mine := Hosts(Web, "mine", "h1 h2")
	id := l.plan(mine).ID
	l.Save(Hosts(Web, "theirs", "h1 h2"))
	_, err := l.ApplyReviewed(l.Ctx, Edit(mine), id)
	l.Refused(err, fault.Stale)
}

func TestARolloutNamesItsEarlierAttempts(t *testing.T) {
	Run(t, func(f *Fleet) {
		versions := func(r *rollout.Rollout) (versions []int) {
			for _, attempt := range r.Attempts {
				Equal(f, "an attempt's phase", attempt.Phase, rollout.Cancelled)
				versions = append(versions, attempt.Version)
			}
			return versions
		}
		f.Ship("one")
		f.Save(Hosts(Web, "two", "h1 h2"))
		Equal(f, "the first", versions(f.Abandon(f.Begin(RollOut))), nil)
		Equal(f, "a retry", versions(f.Abandon(f.Begin(fleet.Intent{Kind: rollout.KindRetry, Version: 2}))), []int{2})
		Equal(f, "a new rollout", versions(f.Do(RollOut)), []int{2, 2})
		Equal(f, "after a success", versions(f.Do(RollOut)), nil)
	})
}

func TestLimitsTakePatterns(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1 h2 h3"), documenttest.YAML(document.KindGroup, "odd", "hosts: [h3, h1]"))
		for pattern, want := range map[string][]string{
			"web:!h1": {"create h2", "create h3"}, "h*:&odd": {"create h1", "create h3"}, "odd[0]": {"create h3"}, "ungrouped": {"create h2"},
		} {
			Equal(f, pattern, Fates(f.Decided(fleet.Intent{Kind: rollout.KindRollout, Limit: []string{pattern}}).Machines), want)
		}
		_, err := f.RunJob(f.Ctx, Key(Web), rollout.Job{Playbook: Site}, []string{"db-*"})
		f.Refused(err, fault.Invalid, `no machine "db-*"`)
	})
}

func TestAPoolsLimitsAndOutlookCountItsVMs(t *testing.T) {
	Run(t, func(f *Fleet) {
		pending := func(release, image string) int {
			plan, err := f.Plan(f.Ctx, Edit(Pool(Web, release, image, 3, "")).WithOutlook())
			f.Must(err)
			return plan.Outlook[0].Pending
		}
		Equal(f, "unbuilt", pending("one", "old"), 3)
		f.Build(3, "")
		Equal(f, "built, with a variable, with an image", []int{pending("one", "old"), pending("two", "old"), pending("two", "new")}, []int{0, 3, 3})
		Equal(f, "all but one", len(f.Decided(fleet.Intent{Kind: rollout.KindRollout, Limit: []string{"web:!web[0]"}}).Machines), 2)
	})
}

func TestARehearsalCanFollowAPushWithoutSavingIt(t *testing.T) {
	l := startLab(t)
	l.push("second")
	machinesRehearsed := func(pushed bool) int {
		started, err := l.Rehearse(l.As("operator", access.Operator), Key(Web), fleet.RehearsalRequest{Pushed: pushed})
		l.Must(err)
		l.Must(l.Advance(l.Ctx, Key(Web)))
		return started.Progress.Machines
	}
	Equal(l.Fleet, "the machines that the push reaches", machinesRehearsed(true), 2)
	Equal(l.Fleet, "those that are out of date as saved", machinesRehearsed(false), 0)
}
