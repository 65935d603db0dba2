package pooltest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func (l lab) askForStorage(storage string) fleet.Plan {
	l.T.Helper()
	return l.Apply(documenttest.YAML(document.KindApplication, "db", `storage: {data: "`+storage+`"}`))
}

func TestKeptStorageThatShrinksWarnsAndReplacesNothing(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	wantDisks := func(machine, want string) {
		t.Helper()
		l.wantVMs(machine + "/2")
		wantText(t, machine, fmt.Sprint(l.vcenter.VMs()[0].DisksGiB[1:]), want)
	}
	l.askForStorage("100G,2")
	l.ship(web{replicas: 1, zones: "east-a", spec: "template: {applications: [db]}"}, rollout.Succeeded)

	shrunk := l.askForStorage("50G,2")
	wantText(t, "the plan", actions(shrunk), "")
	wantPart(t, strings.Join(shrunk.Warnings, "\n"), "db/data/1 will be 100Gi on LocalDS_0 where it exists, and only new ones 50Gi")
	l.wantCensus("1 in all, 1 up to date")
	l.Do("GET /machines/web-east-a-1/provisioning", "").Want(http.StatusOK, `"size":102400`)
	if unrelated := l.Apply(web{replicas: 1, zones: "east-a", spec: "template: {applications: [db], vars: {a: 1}}"}.String()); len(unrelated.Warnings) > 0 {
		t.Errorf("an edit that leaves the disks alone warns: %q", unrelated.Warnings)
	}

	wantText(t, "the plan", actions(l.askForStorage("50G,1")), "a-1=replace(dataDisks.db/data/1)")
	l.RollOut("web", rollout.Succeeded)
	wantDisks("a-2", "[100]")
	l.Do("GET /nodesets/web/disks", "").Want(http.StatusOK, `"detached":["db/data/1"]`, `"sizeMiB":102400`)
	wantText(t, "the plan", actions(l.askForStorage("100G,1")), "")

	wantText(t, "the plan", actions(l.askForStorage("120G,1")), "a-2=replace(dataDisks.db/data/0)")
	grown := l.RollOut("web", rollout.Succeeded)
	wantDisks("a-3", "[120]")

	// The variable gives the rollback something to do.
	l.ship(web{replicas: 1, zones: "east-a", spec: "template: {applications: [db], vars: {a: 2}}"}, rollout.Succeeded)
	back := l.follow("POST /nodesets/web/rollback", fmt.Sprintf(`{"toVersion": %d}`, grown.Version-1), rollout.Succeeded)
	wantText(t, "the rollback", servertest.States(back), "web-east-a-3=done")
	wantDisks("a-3", "[120]")
}
