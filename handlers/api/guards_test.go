package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/rollout"
)

// guarded is a node set without playbooks, whose machines are done as soon as their guards allow.
func guarded(name string, release int, policy string) string {
	return doc("NodeSet", name, fmt.Sprintf("template: {vars: {release: %d}}, nodes: {%s-1: {}, %[2]s-2: {}, %[2]s-3: {}}, rollout: {%s}", release, name, policy))
}

func awaitWait(s *servertest.Server, set string, version int, obstacle rollout.Obstacle) rollout.Rollout {
	s.T.Helper()
	return s.AwaitThat(set, version, "wait for "+string(obstacle), func(r rollout.Rollout) bool { return r.Wait != nil && r.Wait.For == obstacle })
}

// healthCheck returns a check that a loopback server answers, as healthy says, given the machine and its release.
func healthCheck(t *testing.T, healthy func(path string) bool) string {
	t.Helper()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !healthy(r.URL.Path) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(service.Close)
	return fmt.Sprintf(`checks: [{http: "%s/{name}/{vars.release}", timeout: 3s}]`, service.URL)
}

func TestASickCanaryIsRolledBackAndTheOthersAreUntouched(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	policy := "canary: 1, maxFailures: 2, onFailure: rollback, " + healthCheck(t, func(path string) bool { return !strings.HasSuffix(path, "/2") })
	s.Apply(guarded("web", 1, policy))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(guarded("web", 2, policy))
	failed := s.RollOut("web", rollout.Failed)
	want(t, "states", servertest.States(failed), "web-1=failed web-2=pending web-3=pending")
	if message := failed.Machines[0].Message; !strings.Contains(message, "503") {
		t.Errorf("the message %q does not say what the check found", message)
	}
	back := s.Await("web", 3, rollout.Succeeded)
	want(t, "rollback", []any{servertest.States(back), *back.Rollback}, []any{"web-1=done", rollout.Rollback{ToVersion: 1, Automatic: true}})
	s.Do("POST /nodesets/web/rollouts/2/retry", "").Want(http.StatusConflict, "would undo")
}

func TestASoakSurvivesARestartAndAFailedRollbackStops(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var sick atomic.Bool
	s.Apply(guarded("web", 1, ""))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(guarded("web", 2, "canary: 1, soak: 1h, onFailure: rollback, "+healthCheck(t, func(string) bool { return !sick.Load() })))
	s.Begin("web")
	soaking := awaitWait(s, "web", 2, rollout.ForSoak)
	s.Restart()
	want(t, "during the soak", servertest.States(awaitWait(s, "web", 2, rollout.ForSoak)), "web-1=done web-2=pending web-3=pending")
	sick.Store(true)
	s.SetClock(soaking.Wait.Until)
	want(t, "after it", servertest.States(s.Await("web", 2, rollout.Failed)), "web-1=failed web-2=pending web-3=pending")
	s.Await("web", 3, rollout.Failed)
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":3`)
}

func TestAWindowHoldsEachBatchAndAWaitingRolloutIsSuperseded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.SetClock(time.Date(2030, 3, 4, 12, 0, 0, 0, time.UTC))
	const policy = `batchSize: 2, soak: 7h, windows: [{days: [Mon], from: "22:00", to: "04:00", timeZone: Europe/Berlin}]`
	s.Apply(guarded("web", 1, policy))
	opening := time.Date(2030, 3, 4, 21, 0, 0, 0, time.UTC)
	first := s.Begin("web")
	want(t, "wait", []any{first.Phase, first.Wait.Until}, []any{rollout.Waiting, opening})
	s.Do("POST /nodesets/web/instantiate", `{"force": true}`).Want(http.StatusConflict)
	s.Apply(guarded("web", 2, policy))
	s.Begin("web")
	s.Await("web", 1, rollout.Cancelled)

	s.Restart()
	s.SetClock(opening)
	s.SetClock(awaitWait(s, "web", 2, rollout.ForSoak).Wait.Until)
	closed := awaitWait(s, "web", 2, rollout.ForWindow)
	want(t, "after closing", []any{servertest.States(closed), closed.Wait.Until}, []any{"web-1=done web-2=done web-3=pending", opening.AddDate(0, 0, 7)})
	s.SetClock(closed.Wait.Until)
	s.Await("web", 2, rollout.Succeeded)
}

func TestApprovalNeedsASecondPersonAndTheRevisionTheySaw(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("web", 1, "approval: required"))
	waiting := s.Begin("web")
	want(t, "wait", waiting.Wait.For, rollout.ForApproval)
	s.Do("POST /nodesets/web/rollouts/1/approve", "").Want(http.StatusForbidden, "someone else")
	approve := func(role access.Role, revision string) fault.Code {
		_, err := s.Fleet.Approve(access.WithActor(t.Context(), access.Actor{Name: "second", Role: role}), waiting.Key(), 1, revision)
		return fault.CodeOf(err)
	}
	want(t, "as an operator", approve(access.Operator, ""), fault.Forbidden)
	want(t, "of another revision", approve(access.Approver, "other"), fault.Conflict)
	approve(access.Approver, waiting.Revision)
	want(t, "approver", s.Await("web", 1, rollout.Succeeded).Approval.By, "second")
}

func TestAFreezeAPauseAndAnEarlierSetEachHoldARollout(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("db", 1, ""), guarded("web", 1, "after: [db]"))
	s.Do("PUT /freeze", `{}`).Want(http.StatusUnprocessableEntity, "reason")
	s.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	s.Begin("db")
	if reason := s.Begin("web").Reason; !strings.Contains(reason, "stocktaking") {
		t.Errorf("the reason %q is not the freeze's", reason)
	}
	s.Do("POST /nodesets/db/rollouts/1/resume", "").Want(http.StatusConflict)
	s.Do("POST /nodesets/db/rollouts/1/pause", "").Want(http.StatusOK, `"phase":"paused"`)
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	awaitWait(s, "web", 1, rollout.ForNodeSet)
	want(t, "paused set", servertest.States(s.Await("db", 1, rollout.Paused)), "db-1=pending db-2=pending db-3=pending")
	s.Do("POST /nodesets/db/rollouts/1/resume", "").Want(http.StatusOK)
	if web, db := s.Await("web", 1, rollout.Succeeded), s.Await("db", 1, rollout.Succeeded); web.StartedAt.Before(db.FinishedAt) {
		t.Errorf("web started at %v, before db ended at %v", web.StartedAt, db.FinishedAt)
	}
}

func TestAHeldMachineIsSkippedAndStaysOutOfDate(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("web", 1, "canary: 1"))
	s.Do("PUT /machines/web-1/hold", `{"reason": "disk swap"}`).Want(http.StatusNoContent)
	done := s.RollOut("web", rollout.Succeeded)
	want(t, "states", []any{servertest.States(done), done.Machines[1].Canary}, []any{"web-1=skipped web-2=done web-3=done", true})
	s.Do("GET /machines?q=is:held+is:outdated", "").Want(http.StatusOK, `"total":1`, "disk swap")
	s.Do("DELETE /machines/web-1/hold", "").Want(http.StatusNoContent)
	want(t, "after release", servertest.States(s.RollOut("web", rollout.Succeeded)), "web-1=done")
}

func TestAPlaybookCheckAndATCPCheckEachFailTheirMachine(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b", "c")
	hosts.Write("b", "sick", "")
	s.Apply(playbook("healthy", "test ! -e sick"), doc("NodeSet", "web", fmt.Sprintf(
		`nodes: {a: %s, b: %s, c: %s}, rollout: {maxFailures: 2, checks: [{tcp: "{address}:{vars.port}", timeout: 3s}, {playbook: healthy, timeout: 3m}]}`,
		hosts.Host("a").NodeYAML(fmt.Sprint("port: ", hosts.Host("a").Port)), hosts.Host("b").NodeYAML(fmt.Sprint("port: ", hosts.Host("b").Port)), hosts.Host("c").NodeYAML())))
	done := s.RollOut("web", rollout.Succeeded)
	want(t, "states", servertest.States(done), "a=done b=failed c=failed")
	s.Do("GET /machines?q=is:outdated", "").Want(http.StatusOK, `"total":2`, "playbook check healthy", "c has no value for {vars.port}")
}

func TestAnEditOfThePolicySupersedesOnlyWhatHasYetToBegin(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(guarded("web", 1, ""))
	s.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	first := servertest.Decode[rollout.Rollout](s.Do("POST /nodesets/web/instantiate", `{"limit": ["web-1", "web-3"]}`).Want(http.StatusCreated))
	want(t, "an edit of a variable starts", s.Apply(guarded("web", 2, "")).NodeSets[0].StartsRollout, false)
	want(t, "one of the policy starts", s.Apply(guarded("web", 2, "approval: required")).NodeSets[0].StartsRollout, true)
	s.Await("web", 1, rollout.Cancelled)
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	want(t, "what it ships", awaitWait(s, "web", 2, rollout.ForApproval).Revision, first.Revision)

	post(s, "rollouts/2/pause", "", http.StatusOK)
	s.Apply(guarded("web", 2, "batchSize: 1, soak: 1h"))
	s.Await("web", 3, rollout.Paused)
	post(s, "rollouts/3/resume", "", http.StatusOK)
	want(t, "states", servertest.States(awaitWait(s, "web", 3, rollout.ForSoak)), "web-1=done web-3=pending")
	s.Do("POST /apply", guarded("web", 2, "")).Want(http.StatusOK, "rollout 3 of web has begun", `"startsRollout":false`)
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":3`)
}

func TestAnApprovalDoesNotOutlastAnEditOfThePolicy(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	s.Apply(appStream("app:1"), follower("web", followsApp, "rollout: {approval: required, canary: 1}"))
	first := awaitWait(s, "web", 1, rollout.ForApproval)
	if _, err := s.Fleet.Approve(access.WithActor(t.Context(), access.Actor{Name: "second", Role: access.Approver}), first.Key(), 1, ""); err != nil {
		t.Fatal(err)
	}
	s.Apply(follower("web", followsApp, "rollout: {approval: required}"))
	second := awaitWait(s, "web", 2, rollout.ForApproval)
	want(t, "author and causes", []any{second.Author, second.Causes}, []any{first.Author, first.Causes})
}
