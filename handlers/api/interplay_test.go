package api_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func TestAnAutomaticRollbackDoesNotSpreadAChangedSecret(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var sick atomic.Bool
	s.Apply(doc("Secret", "db", `values: {password: first-value}`), doc("NodeSet", "web",
		"template: {vars: {release: 1}, varsFrom: [{secret: db}]}, nodes: {a: {}, b: {}}, rollout: {canary: 1, onFailure: rollback, "+
			healthCheck(t, func(string) bool { return !sick.Load() })+"}"))
	s.RollOut("web", rollout.Succeeded)
	sick.Store(true)
	s.Apply(doc("Secret", "db", `values: {password: second-value}`))
	s.RollOut("web", rollout.Failed)
	want(t, "rollback", servertest.States(s.Await("web", 3, rollout.Failed)), "a=failed")
}

func TestAnAutomaticRollbackLooksPastATrialOnOtherMachines(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	policy := "canary: 1, onFailure: rollback, " + healthCheck(t, func(path string) bool { return path != "/web-2/2" })
	s.Apply(guarded("web", 1, policy))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(guarded("web", 2, policy))
	post(s, "instantiate", `{"limit": ["web-1"]}`, http.StatusCreated)
	s.Await("web", 2, rollout.Succeeded)
	s.RollOut("web", rollout.Failed)
	back := s.Await("web", 4, rollout.Succeeded)
	want(t, "rollback", []any{back.Rollback.ToVersion, servertest.States(back)}, []any{1, "web-1=done web-2=done"})
}

func TestACanaryThatIsHeldLateGivesItsPlaceToTheNext(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("web", 1, "canary: 1, soak: 1h"))
	s.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	s.Begin("web")
	s.Do("PUT /machines/web-1/hold", `{}`).Want(http.StatusNoContent)
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	want(t, "states", servertest.States(awaitWait(s, "web", 1, rollout.ForSoak)), "web-1=skipped web-2=done web-3=pending")
}

func TestARetryKeepsTheSoakAndHeedsAPausedNodeSet(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	set := guarded("web", 1, "canary: 1, soak: 1h")
	s.Apply(set)
	s.Begin("web")
	awaitWait(s, "web", 1, rollout.ForSoak)
	post(s, "rollouts/1/cancel", "", http.StatusOK)
	s.Await("web", 1, rollout.Cancelled)
	s.Apply(strings.Replace(set, "template:", "paused: true, template:", 1))
	s.Do("POST /nodesets/web/rollouts/1/retry", "").Want(http.StatusUnprocessableEntity, "paused")
	s.Apply(set)
	post(s, "rollouts/1/retry", "", http.StatusOK)
	want(t, "states", servertest.States(awaitWait(s, "web", 1, rollout.ForSoak)), "web-1=done web-2=pending web-3=pending")
}

func TestARolloutWaitsForAChangeThatIsDueInAnEarlierSet(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	db := func(release int) string {
		return strings.Replace(guarded("db", release, ""), "template:", "triggers: {configChange: true}, template:", 1)
	}
	s.Apply(db(1), guarded("web", 1, "after: [db]"), playbook("restart", "true"))
	s.Await("db", 1, rollout.Succeeded)
	s.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	s.Do("POST /nodesets/db/runs", `{"playbook": "restart"}`).Want(http.StatusCreated)
	s.Do("POST /nodesets/db/rollouts/2/pause", "").Want(http.StatusOK)
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	s.Apply(db(2))
	s.Begin("web")
	awaitWait(s, "web", 1, rollout.ForNodeSet)
	s.Do("POST /nodesets/db/rollouts/2/cancel", "").Want(http.StatusOK)
	if web, db := s.Await("web", 1, rollout.Succeeded), s.Await("db", 3, rollout.Succeeded); web.StartedAt.Before(db.FinishedAt) {
		t.Errorf("web started at %v, before db ended at %v", web.StartedAt, db.FinishedAt)
	}
}

func TestANodeSetInheritsNothingFromADeletedNamesake(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("web", 1, ""))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(guarded("web", 2, "approval: required"))
	s.Begin("web")
	post(s, "rollouts/2/cancel", "", http.StatusOK)
	s.Do("DELETE /nodesets/web", "").Want(http.StatusNoContent)

	s.Apply(guarded("web", 3, "onFailure: rollback, checks: [{tcp: '{vars.missing}:1'}]"))
	s.Do("GET /nodesets/web/status", "").Want(http.StatusOK, `"latest":null`)
	s.Do("POST /nodesets/web/rollouts/2/retry", "").Want(http.StatusConflict, "was deleted")
	want(t, "version", s.RollOut("web", rollout.Failed).Version, 3)
	s.Do("GET /nodesets/web/rollouts/3/log", "").Want(http.StatusOK, "nothing to roll back to")
	s.Do("POST /nodesets/web/rollback", `{}`).Want(http.StatusConflict, "no earlier rollout")
	s.Do("POST /nodesets/web/rollback", `{"toVersion": 1}`).Want(http.StatusUnprocessableEntity, "was deleted")
	s.Do("GET /nodesets/web/rollouts/2/plan", "").Want(http.StatusOK, `"since":1`)
}

func TestAMachineThatIsHeldOrMovedDuringTheSoakIsNotChecked(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var gone atomic.Bool
	policy := "rollout: {soak: 1h, " + healthCheck(t, func(path string) bool {
		if gone.Load() && path != "/c/1" {
			t.Errorf("%s was checked", path)
		}
		return true
	}) + "}"
	s.Apply(doc("NodeSet", "web", "template: {vars: {release: 1}}, nodes: {a: {}, b: {}, c: {}}, "+policy))
	s.Begin("web")
	soaking := awaitWait(s, "web", 1, rollout.ForSoak)
	s.Do("PUT /machines/a/hold", `{}`).Want(http.StatusNoContent)
	s.Apply(doc("NodeSet", "web", "template: {vars: {release: 1}}, nodes: {a: {}, c: {}}, "+policy), doc("NodeSet", "other", "nodes: {b: {}}"))
	s.RollOut("other", rollout.Succeeded)
	gone.Store(true)
	s.SetClock(soaking.Wait.Until)
	want(t, "states", servertest.States(s.Await("web", 1, rollout.Succeeded)), "a=skipped b=skipped c=done")
	want(t, "up to date", []bool{s.Machine("a").UpToDate, s.Machine("b").UpToDate, s.Machine("c").UpToDate}, []bool{false, true, true})
}

func TestAMachineThatMovesDuringItsChecksIsSparedTheRest(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a")
	checking, moved := make(chan struct{}, 1), make(chan struct{})
	slow := strings.Replace(healthCheck(t, func(string) bool {
		checking <- struct{}{}
		<-moved
		return true
	}), "timeout: 3s}", "timeout: 3m}, {playbook: healthy}", 1)
	s.Apply(playbook("healthy", "false"), doc("NodeSet", "web", "template: {vars: {release: 1}}, nodes: {a: "+hosts.Host("a").NodeYAML()+"}, rollout: {"+slow+"}"))
	s.Begin("web")
	<-checking
	s.Apply(doc("NodeSet", "web", ""), doc("NodeSet", "other", "nodes: {a: {}}"))
	s.Begin("other")
	s.AwaitThat("other", 1, "reach its batch", func(r rollout.Rollout) bool { return !r.StartedAt.IsZero() })
	released := s.Now()
	close(moved)
	web, other := s.Await("web", 1, rollout.Succeeded), s.Await("other", 1, rollout.Succeeded)
	want(t, "states", []string{servertest.States(web), servertest.States(other)}, []string{"a=skipped", "a=done"})
	want(t, "up to date", s.Machine("a").UpToDate, true)
	want(t, "the other set waited", other.Machines[0].StartedAt.After(released), true)
}
