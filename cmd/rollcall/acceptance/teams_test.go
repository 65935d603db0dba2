package acceptance_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestARunnerRestartsAServiceOnOneHost(t *testing.T) {
	t.Parallel()
	const reason, key = `{{ lookup('pipe', 'id') }}`, `not-real-{{ 6 * 7 }}`
	s, hosts := servertest.Start(t), sshtest.Start(t, "web-1", "web-2")
	web := func(release string) string {
		return nodeSet("web", "jobTemplates: [restart], template: {vars: {release: "+release+", note: 'why: {{ reason }}'}}, nodes: "+hosts.NodesYAML())
	}
	s.Apply(hosts.SecretYAML(), web("live"),
		rawPlaybook("restart", `printf '%s\n' {{ service }} {{ grace + 1 }} {{ release }} {{ reason | quote }} {{ note | quote }} {{ key | quote }} | tee restarted`),
		documenttest.YAML(document.KindJobTemplate, "restart", `playbook: restart, parameters: [
			{name: service, type: choice, choices: [nginx, shop], required: true}, {name: grace, type: integer, default: 5},
			{name: reason, type: text}, {name: key, type: password}]`))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(web("unreviewed"))
	s.Do("POST /users", "{name: oncall, password: not-a-real-password, grants: ['runner:default/web']}").Want(http.StatusCreated)
	_, token, err := s.Access.CreateToken(access.WithActor(t.Context(), access.Actor{Name: "oncall"}), access.TokenRequest{Name: "pager"})
	check(err)
	runner := s.As(token)

	runner.Do("POST /nodesets/web/runs", `{"template": "restart", "parameters": {"service": "sshd"}}`).Want(http.StatusUnprocessableEntity, "one of nginx, shop")
	runner.Do("POST /nodesets/web/runs", `{"template": "restart", "limit": ["web-2"],
		"parameters": {"service": "nginx", "reason": `+strconv.Quote(reason)+`, "key": `+strconv.Quote(key)+`}}`).Want(http.StatusCreated)
	wantStates(t, runner.Await("web", 2, rollout.Succeeded), "web-2=done")
	wantFile(t, hosts, "web-2", "restarted", strings.Join([]string{"nginx", "6", "live", reason, "why: " + reason, key}, "\n"))
	wantFile(t, hosts, "web-1", "restarted", "")
	for _, path := range []string{"/nodesets/web/rollouts/2", "/nodesets/web/rollouts/2/log", "/nodesets/web/rollouts/2/plan", "/audit"} {
		if body := s.Do("GET "+path, "").Want(http.StatusOK).Body; strings.Contains(body, "not-real") {
			t.Errorf("%s shows the password: %s", path, body)
		}
	}
}

func TestAReleasePassesThroughStaging(t *testing.T) {
	t.Parallel()
	const inProduction = "?environment=production"
	s, hosts := servertest.Start(t), sshtest.Start(t, "staging", "production")
	release := func(name, ending string) []string {
		return []string{
			rawPlaybook("site", "echo playbook "+name+", {{ greeting }} > release"+ending),
			documenttest.YAML(document.KindVarSet, "app", "vars: {greeting: variable "+name+"}"),
		}
	}
	const shared = "playbooks: [site], template: {varsFrom: [{varSet: app}]}, nodes: "
	s.Apply(append(release("one", ""), hosts.SecretYAML(), nodeSet("web", shared+hosts.NodesYAML("staging")),
		nodeSet("web, environment: production", "promotion: {from: default/web}, triggers: {configChange: true}, "+shared+hosts.NodesYAML("production")))...)
	productionRuns := func(version int, name string) {
		t.Helper()
		servertest.Eventually(t, "production's rollout to end", func() bool {
			return !servertest.Get[rollout.Rollout](s.Client, "/nodesets/web/rollouts/"+strconv.Itoa(version)+inProduction).Phase.Active()
		})
		wantFile(t, hosts, "production", "release", "playbook "+name+", variable "+name)
	}
	productionRuns(1, "one")

	if plan := s.Apply(release("broken", "; exit 1")...); len(plan.NodeSets) != 1 || plan.NodeSets[0].Environment != document.DefaultEnvironment {
		t.Errorf("the edit reaches %+v", plan.NodeSets)
	}
	s.RollOut("web", rollout.Failed)
	s.Do("POST /nodesets/web/promote"+inProduction, "").Want(http.StatusConflict, "ended as failed")

	s.Apply(release("two", "")...)
	s.RollOut("web", rollout.Succeeded)
	s.Apply(release("three", "")...)
	s.Do("GET /nodesets/web/inventory"+inProduction, "").Want(http.StatusOK, "variable one")
	s.Do("POST /nodesets/web/promote"+inProduction, "").Want(http.StatusOK, `"startsRollout":true`)
	productionRuns(2, "two")

	s.Do("POST /nodesets/web/rollback"+inProduction, "").Want(http.StatusCreated)
	productionRuns(3, "one")
}
