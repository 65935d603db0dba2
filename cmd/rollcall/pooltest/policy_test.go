package pooltest

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/domain/rollout"
)

func TestAWaitingRolloutTakesOnASmallerSurge(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 2}, rollout.Succeeded)
	l.Do("PUT /freeze", `{"reason": "stocktaking"}`).Want(http.StatusOK)
	l.ship(web{replicas: 2, machineType: "large", spec: "rollout: {maxSurge: 2}"}, rollout.Waiting)
	l.Apply(web{replicas: 2, machineType: "large", spec: "rollout: {maxSurge: 1}"}.String())
	l.Await("web", 2, rollout.Cancelled)
	capacity := l.watchCapacity()
	l.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	l.Await("web", 3, rollout.Succeeded)
	l.wantVMs("a-2/8 b-2/8")
	if most, _ := capacity(); most != 3 {
		t.Errorf("there were up to %d VMs, want 3", most)
	}
}

func TestAnIgnoredMachineTypeReplacesNoVMForItsDisk(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.ship(web{replicas: 1, pool: "ignoreChanges: [machineType]"}, rollout.Succeeded)
	plan := l.Apply(strings.Replace(l.vcenter.CloudYAML(), "name: small,", "name: small, disk: 80Gi,", 1))
	wantText(t, "the plan", actions(plan), "")
	l.Do("GET /nodesets/web/classes?format=json", "").Want(http.StatusOK, `"diskGiB": 80`)
	l.RollOut("web", rollout.Succeeded)
	l.wantVMs("a-1/2")
}
