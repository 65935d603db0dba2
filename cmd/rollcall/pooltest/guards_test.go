package pooltest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func playbook(name, command string) string {
	return documenttest.YAML(document.KindPlaybook, name, "inline: "+strconv.Quote(fmt.Sprintf("- {hosts: all, gather_facts: false, tasks: [{raw: %q}]}", command)))
}

// Every simulated guest reports the loopback address, so one SSH host stands for all.
func TestPlaybooksDecideWhenMachinesComeAndGo(t *testing.T) {
	t.Parallel()
	l, hosts := startLab(t), sshtest.Start(t, "guest")
	l.Apply(hosts.SecretYAML(),
		playbook("join", "test ! -s refuse-join && echo join {{ inventory_hostname }} >> events"),
		playbook("drain", "test ! -s refuse-drain && echo drain {{ inventory_hostname }} >> events"))
	spec := fmt.Sprintf("template: {ssh: {port: %d, keySecret: %s}}, playbooks: [join], removePlaybook: drain", hosts.Host("guest").Port, sshhost.KeySecret)
	l.ship(web{replicas: 1, spec: spec}, rollout.Succeeded)

	hosts.Write("guest", "refuse-join", "yes")
	l.ship(web{replicas: 1, machineType: "large", spec: spec}, rollout.Failed)
	l.wantVMs("a-1/2 a-2/8")
	l.Do("GET /machines/web-east-a-2", "").Want(http.StatusOK, `"state":"failed"`)
	if inventory := l.Do("GET /inventory?format=ini", "").Want(http.StatusOK, "web-east-a-1").Body; strings.Contains(inventory, "web-east-a-2") {
		t.Errorf("a machine that never became available is in the inventory:\n%s", inventory)
	}

	hosts.Write("guest", "refuse-join", "")
	hosts.Write("guest", "refuse-drain", "yes")
	l.Do("POST /nodesets/web/rollouts/2/retry", "").Want(http.StatusOK)
	l.Await("web", 2, rollout.Failed)
	l.wantVMs("a-1/2 a-2/8")

	hosts.Write("guest", "refuse-drain", "")
	l.RollOut("web", rollout.Succeeded)
	l.wantVMs("a-2/8")
	wantText(t, "the host", hosts.Read("guest", "events"), "join web-east-a-1\njoin web-east-a-2\ndrain web-east-a-1\n")

	// A stable machine comes back with another host key.
	pool := web{replicas: 1, pool: "identity: stable", spec: strings.Replace(spec, ", removePlaybook: drain", "", 1)}
	l.ship(pool, rollout.Succeeded)
	if err := hosts.Host("guest").ReplaceKey(); err != nil {
		t.Fatal(err)
	}
	l.follow("POST /machines/web-1/replace", "", rollout.Succeeded)
	l.wantVMs("web-1/2")
}

func TestAFailedCheckRollsThePoolBack(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/web-east-b-2" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	spec := fmt.Sprintf(`rollout: {onFailure: rollback, checks: [{http: "%s/{name}", timeout: 2s}]}`, service.URL)
	l.ship(web{replicas: 2, spec: spec}, rollout.Succeeded)
	kept := l.vcenter.VM("web-east-b-1").ID
	wantText(t, "the rollout", servertest.States(l.ship(web{replicas: 2, machineType: "large", spec: spec}, rollout.Failed)), "web-east-a-1=done web-east-b-1=failed")
	l.Await("web", 3, rollout.Succeeded)
	if l.wantVMs("a-3/2 b-1/2"); l.vcenter.VM("web-east-b-1").ID != kept {
		t.Error("the machine whose successor failed was rebuilt")
	}
}

func TestARetryRebuildsAnUnfinishedVMThatIsGone(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	var healthy atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !healthy.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	l.ship(web{replicas: 1, spec: fmt.Sprintf("rollout: {checks: [{http: %q, timeout: 2s}]}", service.URL)}, rollout.Failed)
	l.vcenter.Destroy("web-east-a-1")
	healthy.Store(true)
	l.Do("POST /nodesets/web/rollouts/1/retry", "").Want(http.StatusOK)
	l.Await("web", 1, rollout.Succeeded)
	l.wantVMs("a-1/2")
}

func TestARollbackLooksPastReplacementsOfSingleMachines(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1}, rollout.Succeeded)
	l.ship(web{replicas: 1, machineType: "large"}, rollout.Succeeded)
	l.follow("POST /machines/web-east-a-2/replace", "", rollout.Succeeded)
	l.follow("POST /nodesets/web/rollback", "{}", rollout.Succeeded)
	l.wantVMs("a-4/2")
}

func TestGuardsHoldForPools(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 3, zones: "east-a"}, rollout.Succeeded)
	waitsFor := func(obstacle rollout.Obstacle) {
		t.Helper()
		l.AwaitThat("web", 2, "wait for "+string(obstacle), func(r rollout.Rollout) bool { return r.Wait != nil && r.Wait.For == obstacle })
	}
	l.Do("PUT /freeze", `{"reason": "sale"}`).Want(http.StatusOK)
	l.Apply(web{replicas: 3, zones: "east-a", machineType: "large", spec: "rollout: {maxSurge: 3, canary: 1, soak: 1h}"}.String())
	l.Begin("web")
	waitsFor(rollout.ForFreeze)
	l.wantVMs("a-1/2 a-2/2 a-3/2")
	l.Do("POST /nodesets/web/scale", `{"replicas": 1}`).Want(http.StatusConflict)

	l.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	waitsFor(rollout.ForSoak)
	l.wantVMs("a-2/2 a-3/2 a-4/8")

	l.Do("PUT /machines/web-east-a-2/hold", "{}").Want(http.StatusNoContent)
	l.SetClock(l.Now().Add(time.Hour))
	wantText(t, "the rollout", servertest.States(l.Await("web", 2, rollout.Succeeded)), "web-east-a-1=done web-east-a-2=skipped web-east-a-3=done")
	l.wantVMs("a-2/2 a-4/8 a-6/8")
}

func TestACancelledReplacementIsClearedUpByTheNextRollout(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1}, rollout.Succeeded)
	started := make(chan struct{})
	signal := sync.OnceFunc(func() { close(started) })
	l.vcenter.Observe(func(method string) {
		if method == "PowerOnVM_Task" {
			signal()
		}
	})
	l.Apply(web{replicas: 1, image: "name: broken"}.String())
	l.Begin("web")
	<-started
	l.Do("POST /nodesets/web/rollouts/2/cancel", "").Want(http.StatusOK)
	l.Await("web", 2, rollout.Cancelled)
	wantText(t, "the plan", actions(l.Apply(web{replicas: 1}.String())), "a-2=remove(unfinished rollout)")
	wantText(t, "the rollout", servertest.States(l.RollOut("web", rollout.Succeeded)), "web-east-a-2=done")
	l.wantVMs("a-1/2")
}
