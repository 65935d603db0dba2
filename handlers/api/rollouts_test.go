package api_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func TestMain(m *testing.M) {
	ansible.Supervise()
	os.Exit(m.Run())
}

// playbook runs one shell command on each host, in its folder.
func playbook(name, command string) string {
	return doc("Playbook", name, fmt.Sprintf("inline: %q", fmt.Sprintf("- {hosts: all, gather_facts: false, tasks: [{name: Work, raw: %q}]}", command)))
}

// web is a node set of the hosts that runs the playbook site.
func web(hosts *sshtest.Fleet, template, more string, nodes ...string) string {
	return doc("NodeSet", "web", fmt.Sprintf("playbooks: [site], template: {%s}, nodes: %s, %s", template, hosts.NodesYAML(nodes...), more))
}

func startWithHosts(t *testing.T, names ...string) (*servertest.Server, *sshtest.Fleet) {
	t.Helper()
	s, hosts := servertest.Start(t), sshtest.Start(t, names...)
	s.Apply(hosts.SecretYAML())
	return s, hosts
}

func post(s *servertest.Server, path, body string, status int) rollout.Rollout {
	s.T.Helper()
	return servertest.Decode[rollout.Rollout](s.Do("POST /nodesets/web/"+path, body).Want(status))
}

func TestARolloutRunsTheMachinesThatAreOutOfDateOrNamed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("NodeSet", "web", `nodes: {c: {}, a: {}, b: {}}`))
	s.Do("POST /nodesets/web/instantiate", "").Want(http.StatusNoContent)
	want(t, "first", servertest.States(s.RollOut("web", rollout.Succeeded)), "c=done a=done b=done")
	want(t, "reachability, with no playbook", s.Machine("a").Reachable, nil)
	s.Do("PUT /nodesets/web/nodes/a", `vars: {x: 1}`).Want(http.StatusOK)
	s.Do("GET /nodesets/web/pending", "").Want(http.StatusOK, `"reasons":["vars.x"]`, `"untouched":2`)
	for _, step := range []struct{ body, states string }{
		{`{"force": true, "limit": ["b"]}`, "b=done"},
		{`{"force": true}`, "a=done"},
		{`{"force": true}`, ""},
		{`{"force": true, "all": true}`, "c=done a=done b=done"},
	} {
		started := post(s, "instantiate", step.body, http.StatusCreated)
		want(t, step.body, servertest.States(s.Await("web", started.Version, rollout.Succeeded)), step.states)
	}
	s.Do("POST /nodesets/web/instantiate", `{"force": true, "limit": ["z"]}`).Want(http.StatusUnprocessableEntity, `no machine \"z\"`)
}

func TestAFailureStopsLaterBatchesAndRetryRunsOnlyTheUnfinished(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b", "c")
	hosts.Write("b", "broken", "")
	s.Apply(doc("Secret", "db", `values: {password: open-sesame}`),
		playbook("site", "echo {{ password }} | tee -a runs; test ! -e broken"),
		web(hosts, "varsFrom: [{secret: db}]", "rollout: {batchSize: 2}"))
	failed := s.RollOut("web", rollout.Failed)
	want(t, "states", servertest.States(failed), "a=done b=failed c=pending")
	want(t, "machine b", []any{s.Machine("b").State, s.Machine("b").UpToDate}, []any{fleet.Failed, false})
	shown := s.Do("GET /nodesets/web/rollouts/1/log", "").Want(http.StatusOK, "b failed [Work]", "********").Body +
		s.Do("GET /nodesets/web/rollouts/1/events", "").Want(http.StatusOK, "event: log", "event: end").Body + failed.Machines[1].Message
	if strings.Contains(shown, "open-sesame") {
		t.Errorf("the secret was shown:\n%s", shown)
	}

	// The retry ships what was frozen, but signs in with today's key.
	if err := os.Remove(hosts.Host("b").Folder + "/broken"); err != nil {
		t.Fatal(err)
	}
	s.Apply(doc("Secret", "db", `values: {password: later-value}`), doc("Secret", "fleet-key", `values: {other: x}`))
	post(s, "rollouts/1/retry", "", http.StatusOK)
	want(t, "reason", s.Await("web", 1, rollout.Failed).Reason, "There is no SSH key for b; add a Secret fleet-key with the value privateKey, and retry.")
	s.Apply(hosts.SecretYAML())
	post(s, "rollouts/1/retry", "", http.StatusOK)
	s.Await("web", 1, rollout.Succeeded)
	want(t, "runs", hosts.Read("a", "runs")+"|"+hosts.Read("b", "runs")+"|"+hosts.Read("c", "runs"), "open-sesame\n|open-sesame\nopen-sesame\n|open-sesame\n")
	s.Do("POST /nodesets/web/rollouts/1/retry", "").Want(http.StatusConflict)
}

func TestCancelStopsAnsibleAndLeavesItsMachineOutOfDateEvenAfterARevert(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a")
	original := doc("NodeSet", "web", "nodes: "+hosts.NodesYAML())
	s.Apply(original)
	s.RollOut("web", rollout.Succeeded)
	s.Apply(playbook("site", "echo begun > runs; sleep 600"), web(hosts, "", ""))

	statuses := make([]int, 20)
	var requests sync.WaitGroup
	for i := range statuses {
		requests.Go(func() { statuses[i] = s.Do("POST /nodesets/web/instantiate", `{"force": true}`).Status })
	}
	requests.Wait()
	want(t, "statuses", slices.Sorted(slices.Values(statuses)), append([]int{http.StatusCreated}, slices.Repeat([]int{http.StatusConflict}, 19)...))
	servertest.Eventually(t, "the task to begin", func() bool { return hosts.Read("a", "runs") != "" })
	s.Do("DELETE /nodesets/web", "").Want(http.StatusConflict, "under way")

	post(s, "rollouts/2/cancel", "", http.StatusOK)
	want(t, "states", servertest.States(s.Await("web", 2, rollout.Cancelled)), "a=failed")
	s.Apply(original)
	s.Do("GET /nodesets/web/pending", "").Want(http.StatusOK, `"reasons":["unfinished run"]`)
}

func TestARemovedNodeRetiresOnceItsPlaybookSucceeds(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b")
	set := func(nodes ...string) string {
		return doc("NodeSet", "web", "removePlaybook: bye, template: {vars: {word: farewell}, networks: [{name: lan}]}, nodes: "+hosts.NodesYAML(nodes...))
	}
	s.Apply(doc("Network", "lan", lan), playbook("bye", "echo {{ word }} {{ lan_ip }} > gone"), set("a", "b"))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(set("a"))
	s.Do("GET /networks/lan/leases", "").Want(http.StatusOK, `"machine":"b"`)
	want(t, "action", s.RollOut("web", rollout.Succeeded).Machines[0].Action, rollout.Remove)
	want(t, "files", hosts.Read("a", "gone")+"|"+hosts.Read("b", "gone"), "|farewell 192.0.2.11\n")
	s.Do("GET /machines/b", "").Want(http.StatusNotFound)
	s.Do("GET /networks/lan/leases", "").Want(http.StatusOK, `"free":89`)
}

func TestAMovedMachineIsNeverRunByBothSets(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a", "b")
	s.Apply(playbook("site", "echo begin {{ group_names[0] }} >> runs; while [ ! -e go ]; do sleep 0.1; done; echo end >> runs"), web(hosts, "", "rollout: {batchSize: 1}"))
	s.Begin("web")
	servertest.Eventually(t, "the task to begin", func() bool { return hosts.Read("a", "runs") != "" })
	s.Apply(doc("NodeSet", "web", ""), doc("NodeSet", "db", "playbooks: [site], nodes: "+hosts.NodesYAML()))
	s.Begin("db")
	s.AwaitThat("db", 1, "reach its batch", func(r rollout.Rollout) bool { return r.Reason != "" })
	hosts.Write("a", "go", "")
	hosts.Write("b", "go", "")
	want(t, "old set", servertest.States(s.Await("web", 1, rollout.Succeeded)), "a=done b=skipped")
	s.Await("db", 1, rollout.Succeeded)
	want(t, "runs", hosts.Read("a", "runs")+"|"+hosts.Read("b", "runs"), "begin web\nend\nbegin db\nend\n|begin db\nend\n")
	s.Do("GET /machines/a/history", "").Want(http.StatusOK, `"total":2`)
}

func TestAnInvalidPlaybookFailsTheRolloutWithAnsiblesComplaint(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a")
	s.Apply(doc("Playbook", "site", `inline: "- {hosts: all, tasks: [{no_such_module: {}}]}"`), web(hosts, "", ""))
	if reason := s.RollOut("web", rollout.Failed).Reason; !strings.Contains(reason, "no_such_module") {
		t.Errorf("the reason %q does not name the module", reason)
	}
}

func TestRollbackRerunsTheEarlierRevisionWithCurrentSecrets(t *testing.T) {
	t.Parallel()
	s, hosts := startWithHosts(t, "a")
	release := func(number string) string {
		return web(hosts, "varsFrom: [{secret: db}], vars: {release: "+number+"}", "")
	}
	s.Apply(doc("Secret", "db", `values: {password: first}`), playbook("site", "echo {{ release }} {{ password }} >> runs"), release("1"))
	s.RollOut("web", rollout.Succeeded)
	s.Do("POST /nodesets/web/rollback", "").Want(http.StatusConflict, "no earlier rollout")
	s.Apply(doc("Secret", "db", `values: {password: second}`), release("2"))
	s.RollOut("web", rollout.Succeeded)

	want(t, "target", post(s, "rollback", "", http.StatusCreated).Rollback.ToVersion, 1)
	s.Await("web", 3, rollout.Succeeded)
	s.Do("GET /nodesets/web/pending", "").Want(http.StatusOK, `"reasons":["vars.release"]`)
	post(s, "rollback", `{"toVersion": 1, "earlierSecrets": true}`, http.StatusCreated)
	s.Await("web", 4, rollout.Succeeded)
	want(t, "runs", hosts.Read("a", "runs"), "1 first\n2 second\n1 second\n1 first\n")
	s.Do("GET /nodesets/web", "").Want(http.StatusOK, `"release":2`)
}
