package pooltest

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmware/govmomi/simulator"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/driver/vsphere"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

func (l lab) awaitRepairNote(text string) {
	l.T.Helper()
	servertest.Eventually(l.T, "the pool to say "+text, func() bool { return strings.Contains(l.pool().Repair, text) })
}

func (l lab) wantNoRepair() {
	l.T.Helper()
	l.awaitSurveys()
	l.Do("GET /nodesets/web/rollouts/2", "").Want(http.StatusNotFound)
}

func TestVanishedAndDeadVMsAreReplacedFromTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 2}, rollout.Succeeded)
	l.Apply(web{replicas: 2, machineType: "large"}.String())
	l.vcenter.PowerOff("web-east-b-1")
	l.awaitRepairNote("once that has lasted 10m")
	l.Do("GET /machines/web-east-b-1", "").Want(http.StatusOK, `"state":"unreachable"`, "not powered on")
	l.wantNoRepair()
	l.SetClock(l.Now().Add(10 * time.Minute))
	l.Await("web", 2, rollout.Succeeded)
	l.wantVMs("a-1/2 b-2/2")

	l.vcenter.Destroy("web-east-a-1")
	wantText(t, "the repair", l.Await("web", 3, rollout.Succeeded).Message, "repair: web-east-a-1 is gone")
	l.wantVMs("a-2/2 b-2/2")
}

func TestManualRepairOnlyReports(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 2, pool: "repair: manual"}, rollout.Succeeded)
	l.vcenter.Destroy("web-east-a-1")
	l.awaitRepairNote("web-east-a-1 is gone. Repair is manual")
	l.wantNoRepair()
	l.follow("POST /machines/web-east-a-1/replace", "", rollout.Succeeded)
	l.wantVMs("a-2/2 b-1/2")
}

func TestTheBrakeHoldsWhenManyLookDead(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 3}, rollout.Succeeded)
	l.vcenter.PowerOff("web-east-a-1")
	l.vcenter.PowerOff("web-east-a-2")
	l.awaitRepairNote("2 of 3 machines look dead at once")
	l.SetClock(l.Now().Add(time.Hour))
	l.wantNoRepair()
	l.vcenter.Await(l.vcenter.VM("web-east-a-2").Object.PowerOn(t.Context()))
	l.Await("web", 2, rollout.Succeeded)
	l.wantVMs("a-2/2 a-3/2 b-1/2")
	l.Do("GET /machines/web-east-a-2", "").Want(http.StatusOK, `"state":"ready"`)
}

func TestAnUnreachableVCenterIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1}, rollout.Succeeded)
	l.vcenter.Fail("*", 0, simulator.FaultTypeNetworkFailure)
	servertest.Eventually(t, "the pool to show the problem", func() bool { return l.pool().Problem != "" })
	l.SetClock(l.Now().Add(time.Hour))
	l.wantNoRepair()
	if status := l.pool(); status.Available != 1 {
		t.Errorf("the pool is %+v", status)
	}
	l.vcenter.Service.ClearFaultRules()
	servertest.Eventually(t, "the problem to pass", func() bool { return l.pool().Problem == "" })
	l.wantVMs("a-1/2")
}

func TestAnUnexplainedVMIsShownAndRemovedOnRequest(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1}, rollout.Succeeded)
	member := l.vcenter.VM("web-east-a-1")
	// This is what restoring an older backup leaves: a VM with the installation's marks.
	provider, err := vsphere.Driver{}.Connect(t.Context(), pool.Endpoint{
		VSphere:  document.VSphere{URL: l.vcenter.URL, Thumbprint: l.vcenter.Thumbprint},
		Username: vcsim.Username, Password: vcsim.Password, Owner: member.ExtraConfig["rollcall.owner"],
	})
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()
	stray := pool.Spec{ID: "5f0c1c1e-7d0b-4c56-9d55-0b6f4c3a2e10", Name: "web-east-a-7", Environment: "default", NodeSet: "web", Class: machineclass.Class{
		Template: vcsim.Template, CPUs: 1, Placement: document.Placement{ComputeCluster: "DC0_C0"},
	}}
	if err := provider.Create(t.Context(), stray); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the VM to be shown", func() bool { return len(l.pool().Unexplained) == 1 })
	l.wantNoRepair()
	l.wantVMs("a-1/2 a-7/1")
	l.Do("DELETE /clouds/lab/unexplained/"+member.ID, "").Want(http.StatusNotFound)
	l.Do("DELETE /clouds/lab/unexplained/"+stray.ID, "").Want(http.StatusNoContent)
	l.wantVMs("a-1/2")
	l.Do("GET /clouds/lab/survey", "").Want(http.StatusOK, `"unexplained":[]`)
}

func TestATrialOnOneVMIsNotWhatScalingAndRepairBuild(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 2}, rollout.Succeeded)
	l.Apply(web{replicas: 2, machineType: "large"}.String())
	l.follow("POST /nodesets/web/instantiate", `{"limit": ["web-east-a-1"]}`, rollout.Succeeded)
	l.vcenter.Destroy("web-east-b-1")
	l.Await("web", 3, rollout.Succeeded)
	l.wantVMs("a-2/8 b-2/2")

	// This limit leaves nothing out, so it finishes the change.
	l.follow("POST /nodesets/web/instantiate", `{"limit": ["web-east-b-2"]}`, rollout.Succeeded)
	l.follow("POST /nodesets/web/scale", `{"replicas": 3}`, rollout.Succeeded)
	if vms := l.vcenter.VMs(); len(vms) != 3 || slices.ContainsFunc(vms, func(vm vcsimtest.VM) bool { return vm.CPUs != 8 }) {
		t.Errorf("want three VMs of 8 CPUs, got %v", vms)
	}
}
