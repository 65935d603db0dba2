package pooltest

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/vmware/govmomi/simulator"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func TestCreateResizeReplaceAndDelete(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	pool := web{replicas: 3, spec: onLAN}
	wantText(t, "the plan", actions(l.Apply(lanYAML(), pool.String())), "a-1=create(pool.replicas) a-2=create(pool.replicas) b-1=create(pool.replicas)")
	l.wantVMs("")
	l.RollOut("web", rollout.Succeeded)
	l.wantVMs("a-1/2 a-2/2 b-1/2")
	vm := l.vcenter.VM("web-east-b-1")
	wantText(t, "the VM", vm.Cluster+" "+strings.Join(vm.Networks, " "), "DC0_C1 DC0_DVPG1")
	l.Do("GET /machines/web-east-b-1", "").Want(http.StatusOK, `"state":"ready"`, `"upToDate":true`, "198.51.100.140")
	l.Do("GET /inventory", "").Want(http.StatusOK, "web-east-a-2", "198.51.100.11")
	l.Do("GET /nodesets/web/inventory?revision=1", "").Want(http.StatusOK, "web-east-a-2")
	wantText(t, "the same plan again", actions(l.Apply(pool.String())), "")

	l.follow("POST /nodesets/web/scale", `{"replicas": 4}`, rollout.Succeeded)
	l.wantVMs("a-1/2 a-2/2 b-1/2 b-2/2")
	l.Do("POST /nodesets/web/scale", `{"replicas": 10}`).Want(http.StatusUnprocessableEntity, "replicas")

	pool.replicas, pool.machineType = 4, "large"
	wantText(t, "the plan", actions(l.Apply(pool.String())),
		"a-1=replace(pool.machineType) a-2=replace(pool.machineType) b-1=replace(pool.machineType) b-2=replace(pool.machineType)")
	l.Do("GET /machines/web-east-b-1", "").Want(http.StatusOK, `"upToDate":false`)
	capacity := l.watchCapacity()
	l.RollOut("web", rollout.Succeeded)
	l.wantVMs("a-3/8 a-4/8 b-3/8 b-4/8")
	if most, fewest := capacity(); most != 5 || fewest != 4 {
		t.Errorf("there were at most %d VMs and at least %d running, want 5 and 4", most, fewest)
	}
	l.Do("GET /machines/web-east-b-1", "").Want(http.StatusNotFound)

	l.Do("DELETE /nodesets/web", "").Want(http.StatusConflict, "scale it to zero")
	l.Do("POST /apply", documenttest.YAML(document.KindNodeSet, "web", "nodes: {one: {}}")).Want(http.StatusConflict, "scale it to zero")
	l.Do("DELETE /clouds/lab", "").Want(http.StatusConflict)
	l.Do("DELETE /secrets/vcenter", "").Want(http.StatusConflict)
	l.follow("POST /nodesets/web/scale", `{"replicas": 0}`, rollout.Succeeded)
	l.wantVMs("")
	for _, path := range []string{"/nodesets/web", "/networks/lan", "/clouds/lab", "/secrets/vcenter"} {
		l.Do("DELETE "+path, "").Want(http.StatusNoContent)
	}
}

func TestStableMachinesKeepTheirNamesAndAddresses(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.Apply(lanYAML())
	pool := web{replicas: 2, pool: "identity: stable, creationTimeout: 2s", spec: onLAN}
	l.ship(web{replicas: 2, pool: "identity: stable", spec: onLAN}, rollout.Succeeded)
	before, address := l.vcenter.VM("web-1"), l.Machine("web-1").Addresses[0].IP

	pool.image = "name: broken"
	l.ship(pool, rollout.Failed)
	l.wantVMs("web-2/2")
	l.Do("GET /machines/web-1", "").Want(http.StatusOK, `"state":"failed"`, "creationTimeout", address.String())
	capacity := l.watchCapacity()
	l.ship(web{replicas: 2, machineType: "large", pool: "identity: stable", spec: onLAN}, rollout.Succeeded)
	l.wantVMs("web-1/8 web-2/8")
	if most, fewest := capacity(); most != 2 || fewest != 1 {
		t.Errorf("there were at most %d VMs and at least %d running, want 2 and 1", most, fewest)
	}
	if l.vcenter.VM("web-1").ID == before.ID || l.Machine("web-1").Addresses[0].IP != address {
		t.Errorf("web-1 is %+v", l.Machine("web-1"))
	}
	before = l.vcenter.VM("web-2")
	l.follow("POST /machines/web-2/replace", "", rollout.Succeeded)
	if l.wantVMs("web-1/8 web-2/8"); l.vcenter.VM("web-2").ID == before.ID {
		t.Error("web-2 is the VM that it was")
	}
}

func TestABadImageLeavesTheOldMachinesServing(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	const budgets = "rollout: {maxSurge: 1, maxUnavailable: 1}"
	l.ship(web{replicas: 2, spec: budgets}, rollout.Succeeded)
	failed := l.ship(web{replicas: 2, image: "name: broken", pool: "creationTimeout: 3s", spec: budgets}, rollout.Failed)
	wantText(t, "the rollout", servertest.States(failed), "web-east-a-1=failed web-east-b-1=pending")
	wantPart(t, failed.Machines[0].Message, "within the creationTimeout of 3s")
	l.wantVMs("a-1/2 b-1/2")
	l.Do("GET /machines/web-east-a-1", "").Want(http.StatusOK, `"state":"ready"`)

	// Neither scaling nor replacing one machine ships the image that is still saved.
	l.follow("POST /nodesets/web/scale", `{"replicas": 3}`, rollout.Succeeded)
	l.follow("POST /machines/web-east-b-1/replace", "", rollout.Succeeded)
	l.wantVMs("a-1/2 a-2/2 b-2/2")
}

func TestAMissingTemplateStopsBeforeAnyVMIsLost(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1, pool: "identity: stable"}, rollout.Succeeded)
	l.Do("POST /clouds/lab/test", "").Want(http.StatusOK, `"ok":true`)
	l.Apply(strings.NewReplacer("templates/ubuntu-24.04", "templates/gone", "DC0_C1, datastore: LocalDS_0", "DC0_C1, datastore: slow", "VM Network", "dmz").Replace(l.vcenter.CloudYAML()))
	l.Do("POST /clouds/lab/test", "").Want(http.StatusOK, `"ok":false`, `no template \"templates/gone\"`, `no datastore \"slow\"`, `no network \"dmz\"`)
	wantPart(t, l.RollOut("web", rollout.Failed).Reason, `no template "templates/gone"`)
	l.wantVMs("web-1/2")
	l.Apply(strings.Replace(l.vcenter.CloudYAML(), "not-a-real-password", "another", 1))
	l.Do("POST /clouds/lab/test", "").Want(http.StatusOK, `"ok":false`, "refuses the username and password")
}

func TestInjectedFaults(t *testing.T) {
	t.Parallel()
	for method, left := range map[string]string{
		"CloneVM_Task": "a-1/2", "ReconfigVM_Task": "a-1/2", "PowerOnVM_Task": "a-1/2", "CreateContainerView": "a-1/2", "Destroy_Task": "a-1/2/off a-2/8",
	} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			l := startLab(t)
			l.vcenter.Fail(method, 1, simulator.FaultTypeNetworkFailure)
			l.ship(web{replicas: 1}, rollout.Succeeded)
			l.vcenter.Fail(method, 0, simulator.FaultTypeInsufficientResourcesFault)
			l.ship(web{replicas: 1, machineType: "large"}, rollout.Failed)
			l.vcenter.Service.ClearFaultRules()
			l.wantVMs(left)
			l.Do("POST /nodesets/web/rollouts/2/retry", "").Want(http.StatusOK)
			l.Await("web", 2, rollout.Succeeded)
			l.wantVMs("a-2/8")
		})
	}
}

func TestTagsAndZonesChange(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 2, zones: "east-a", pool: "tags: {team: core, old: x}"}, rollout.Succeeded)
	pool := web{replicas: 2, pool: "disk: 20Gi, tags: {team: edge}, labels: {rack: r4}, ignoreChanges: [machineType]", machineType: "large"}
	wantText(t, "the plan", actions(l.Apply(pool.String())), "a-2=replace(pool.zones) a-1=reconfigure(vars.pool_labels)")
	l.RollOut("web", rollout.Succeeded)
	l.wantVMs("a-1/2 b-1/8")
	for _, vm := range l.vcenter.VMs() {
		wantText(t, vm.Name, vm.Tags["team"]+","+vm.Tags["rack"]+","+vm.Tags["old"], "edge,r4,")
	}
	l.Do("GET /nodesets/web/pending", "").Want(http.StatusOK, `"machines":[]`)
}

func TestMembersReachOtherSetsOnceAndTriggerNothingInTheirOwn(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	const automatic = "triggers: {configChange: true}"
	l.Apply(web{replicas: 2, spec: automatic + ", sees: [web]"}.String())
	l.Await("web", 1, rollout.Succeeded)
	l.Apply(documenttest.YAML(document.KindNodeSet, "proxy", automatic+", sees: [web], nodes: {proxy-1: {}}"))
	l.Await("proxy", 1, rollout.Succeeded)

	l.Apply(web{replicas: 2, machineType: "large", spec: automatic + ", sees: [web]"}.String())
	replaced := l.Await("web", 2, rollout.Succeeded)
	if followed := l.Await("proxy", 2, rollout.Succeeded); followed.CreatedAt.Before(replaced.FinishedAt) {
		t.Errorf("the proxy was rolled out at %s, before the pool ended at %s", followed.CreatedAt, replaced.FinishedAt)
	}
	l.follow("POST /nodesets/web/scale", `{"replicas": 3}`, rollout.Succeeded)
	l.Await("proxy", 3, rollout.Succeeded)
	l.awaitSurveys()
	for _, set := range []string{"web", "proxy"} {
		if status := servertest.Get[fleet.Status](l.Client, "/nodesets/"+set+"/status"); status.Latest.Version != 3 || status.Machines.OutOfDate != 0 {
			t.Errorf("%s has had %d rollouts, and has %d machines out of date", set, status.Latest.Version, status.Machines.OutOfDate)
		}
	}
}

func TestEnvironmentsShareAFolder(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1}, rollout.Succeeded)
	l.Apply(strings.Replace(web{replicas: 1}.String(), "{name: web}", "{name: web, environment: staging}", 1))
	l.Do("POST /nodesets/web/instantiate?environment=staging", `{"force": true}`).Want(http.StatusCreated)
	servertest.Eventually(t, "the rollout in staging", func() bool {
		return !servertest.Get[rollout.Rollout](l.Client, "/nodesets/web/rollouts/1?environment=staging").Phase.Active()
	})
	l.wantVMs("a-1/2 a-1.staging/2")
}

func TestARolloutWaitsForAVCenterThatIsAway(t *testing.T) {
	t.Parallel()
	for shown, outage := range map[string]vcsim.Outage{"EOF": vcsim.Cut, "503 Service Unavailable": vcsim.Starting} {
		t.Run(shown, func(t *testing.T) {
			t.Parallel()
			l := startLab(t)
			var once sync.Once
			l.vcenter.Observe(func(method string) {
				if method == "PowerOnVM_Task" {
					once.Do(func() { l.vcenter.SetOutage(outage) })
				}
			})
			l.Apply(web{replicas: 2}.String())
			l.Do("POST /nodesets/web/instantiate", `{"force": true}`).Want(http.StatusCreated)
			servertest.Eventually(t, "the rollout to wait", func() bool {
				return servertest.Get[rollout.Rollout](l.Client, "/nodesets/web/rollouts/1").Wait != nil
			})
			l.Do("GET /nodesets/web/rollouts/1", "").Want(http.StatusOK, `"for":"cloud"`, "Waiting up to 15m")
			l.Do("POST /clouds/lab/test", "").Want(http.StatusOK, `"ok":false`, shown)
			l.vcenter.SetOutage(vcsim.NoOutage)
			l.Await("web", 1, rollout.Succeeded)
			l.wantVMs("a-1/2 b-1/2")
		})
	}
}
