package pooltest

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func TestMain(m *testing.M) {
	ansible.Supervise()
	serveIfAsked()
	os.Exit(m.Run())
}

// lab is a server with a simulated vCenter as its cloud.
type lab struct {
	*servertest.Server
	vcenter *vcsimtest.VCenter
}

func startLab(t *testing.T) lab {
	t.Helper()
	vcenter := vcsimtest.Start(t)
	s := servertest.Start(t, func(config *server.Config) { config.SurveyEvery = 300 * time.Millisecond })
	s.Apply(vcenter.CloudYAML())
	return lab{s, vcenter}
}

// web is the pool that the tests use. Fields that are left empty have defaults.
type web struct {
	replicas                  int
	machineType, image, zones string
	// pool and spec are further fields of those.
	pool, spec string
}

func (w web) String() string {
	or := func(value, otherwise string) string {
		if value == "" {
			return otherwise
		}
		return value
	}
	return documenttest.YAML(document.KindNodeSet, "web", fmt.Sprintf("pool: {cloud: lab, zones: [%s], machineType: %s, image: {%s}, min: 0, max: 9, replicas: %d, %s}, %s",
		or(w.zones, "east-a, east-b"), or(w.machineType, "small"), or(w.image, `name: ubuntu, version: "24.04"`), w.replicas, w.pool, w.spec))
}

const (
	onLAN = "template: {networks: [{name: lan}]}"
	lan   = `subnets: [
		{name: a, cidr: 198.51.100.0/25, zones: [east-a], providerID: DC0_DVPG0, ranges: [{start: 198.51.100.10, end: 198.51.100.19}]},
		{name: b, cidr: 198.51.100.128/25, zones: [east-b], providerID: DC0_DVPG1, ranges: [{start: 198.51.100.140, end: 198.51.100.149}]}]`
)

func lanYAML() string {
	return documenttest.YAML(document.KindNetwork, "lan", strings.ReplaceAll(lan, "\n\t\t", " "))
}

// ship saves the pool and rolls it out.
func (l lab) ship(pool web, want rollout.Phase) rollout.Rollout {
	l.T.Helper()
	l.Apply(pool.String())
	return l.RollOut("web", want)
}

// follow sends a request that starts a rollout, and waits for that.
func (l lab) follow(request, body string, want rollout.Phase) rollout.Rollout {
	l.T.Helper()
	return l.Await("web", servertest.Decode[rollout.Rollout](l.Do(request, body).Want(http.StatusCreated)).Version, want)
}

func (l lab) pool() fleet.PoolStatus {
	l.T.Helper()
	return servertest.Get[fleet.PoolStatus](l.Client, "/nodesets/web/pool")
}

// wantVMs compares the simulator's VMs with "name/CPUs name/CPUs". One that is off has "/off" too.
func wantVMs(t testing.TB, vcenter *vcsimtest.VCenter, want string) {
	t.Helper()
	var got []string
	for _, vm := range vcenter.VMs() {
		if got = append(got, fmt.Sprintf("%s/%d", strings.TrimPrefix(vm.Name, "web-east-"), vm.CPUs)); !vm.On {
			got[len(got)-1] += "/off"
		}
	}
	wantText(t, "the simulator", strings.Join(got, " "), want)
}

func (l lab) wantVMs(want string) {
	l.T.Helper()
	wantVMs(l.T, l.vcenter, want)
}

func wantText(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s has\n%s\nwant\n%s", what, got, want)
	}
}

func wantPart(t testing.TB, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Fatalf("there is no %q in %q", part, got)
	}
}

// actions returns a plan's machines as "name=action(first reason)".
func actions(plan fleet.Plan) string {
	var rows []string
	for _, set := range plan.NodeSets {
		for _, machine := range set.Machines {
			rows = append(rows, fmt.Sprintf("%s=%s(%s)", strings.TrimPrefix(machine.Name, "web-east-"), machine.Action, machine.Reasons[0]))
		}
	}
	return strings.Join(rows, " ")
}

// watchCapacity returns a function that gives the most VMs that existed and the fewest that ran, from now on.
func (l lab) watchCapacity() func() (most, fewest int) {
	var mutex sync.Mutex
	most, fewest := 0, 1000
	l.vcenter.Observe(func(method string) {
		if method != "PowerOnVM_Task" && method != "Destroy_Task" {
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		vms, running := l.vcenter.VMs(), 0
		for _, vm := range vms {
			if vm.On {
				running++
			}
		}
		most, fewest = max(most, len(vms)), min(fewest, running)
	})
	return func() (int, int) {
		mutex.Lock()
		defer mutex.Unlock()
		return most, fewest
	}
}

// awaitSurveys returns once the server has looked at the vCenter a few more times.
func (l lab) awaitSurveys() {
	l.T.Helper()
	surveys := make(chan struct{}, 4)
	l.vcenter.Observe(func(method string) {
		if method == "CreateContainerView" {
			select {
			case surveys <- struct{}{}:
			default:
			}
		}
	})
	servertest.Eventually(l.T, "further surveys", func() bool { return len(surveys) == cap(surveys) })
	l.vcenter.Observe(nil)
}
