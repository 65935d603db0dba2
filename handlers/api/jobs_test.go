package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func TestAJobRunsWithTagsAndVariablesAndChangesNoFingerprint(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b")
	s.Apply(doc("NodeSet", "web", "nodes: "+hosts.NodesYAML()), doc("Playbook", "restart", `inline: "- {hosts: all, gather_facts: false, tasks: [
		{raw: 'echo {{ service }} >> runs; false', tags: [now]}, {raw: echo never >> runs}]}"`))
	s.RollOut("web", rollout.Succeeded)
	s.Do("POST /nodesets/web/runs", `{"playbook": "absent"}`).Want(http.StatusUnprocessableEntity, "Playbook absent does not exist")
	s.Do("POST /nodesets/web/runs", `{}`).Want(http.StatusUnprocessableEntity, "Name a playbook")

	s.Do("PUT /freeze", `{"reason": "audit"}`).Want(http.StatusOK)
	job := post(s, "runs", `{"playbook": "restart", "limit": ["b"], "tags": ["now"], "extraVars": {"service": "nginx"}}`, http.StatusCreated)
	want(t, "phase in a freeze", job.Phase, rollout.Waiting)
	s.Do("POST /nodesets/web/runs", `{"playbook": "restart"}`).Want(http.StatusConflict)
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	want(t, "states", servertest.States(s.Await("web", job.Version, rollout.Failed)), "b=failed")
	want(t, "runs", hosts.Read("a", "runs")+"|"+hosts.Read("b", "runs"), "|nginx\n")
	s.Do("GET /machines?q=is:current+state:ready", "").Want(http.StatusOK, `"total":2`)
}

func TestSchedulesFindDriftAndSilenceAndOneCallCorrectsTheDrift(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b")
	midnight := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s.SetClock(midnight)
	s.Apply(doc("Playbook", "site", `inline: "- {hosts: all, gather_facts: false, tasks: [{copy: {dest: '{{ host_dir }}/motd', content: welcome}}]}"`),
		web(hosts, "", `schedules: [{cron: "0 3 * * *", check: true}, {cron: "0 6 * * *", probe: true}]`))
	s.RollOut("web", rollout.Succeeded)
	s.Do("POST /nodesets/web/correct-drift", "").Want(http.StatusNoContent)

	hosts.Write("b", "motd", "tampered")
	s.SetClock(midnight.Add(3 * time.Hour))
	want(t, "cause", s.Await("web", 2, rollout.Succeeded).Causes, []rollout.Cause{{Type: "Schedule", From: "0 3 * * *"}})
	s.Do("GET /nodesets/web/rollouts/2/log?machine=b", "").Want(http.StatusOK, "-tampered", "+welcome")
	want(t, "after the dry run", []any{hosts.Read("b", "motd"), s.Machine("a").Drifted, s.Machine("b").Drifted}, []any{"tampered", false, true})
	post(s, "correct-drift", "", http.StatusCreated)
	want(t, "states", servertest.States(s.Await("web", 3, rollout.Succeeded)), "b=done")
	want(t, "after correcting", []any{hosts.Read("b", "motd"), s.Machine("b").Drifted}, []any{"welcome", false})

	hosts.Host("a").SetDown(true)
	s.SetClock(midnight.Add(6 * time.Hour))
	s.Await("web", 4, rollout.Succeeded)
	s.Do("GET /machines?q=is:unreachable+is:current", "").Want(http.StatusOK, `"total":1`, `"name":"a"`)

	s.SetClock(midnight.Add(36 * time.Hour))
	servertest.Eventually(t, "both late jobs to be skipped", func() bool { return strings.Count(s.Do("GET /audit", "").Body, "skip job") == 2 })
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":4`)
}
