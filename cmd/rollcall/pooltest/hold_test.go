package pooltest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func TestAnUnfinishedVMOnHoldIsNeitherConfiguredNorClearedAway(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	sick := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(sick.Close)
	const budgets = "rollout: {maxSurge: 1, maxUnavailable: 0"
	l.ship(web{replicas: 1, zones: "east-a"}, rollout.Succeeded)
	l.ship(web{replicas: 1, zones: "east-a", machineType: "large", spec: budgets + `, checks: [{http: "` + sick.URL + `", timeout: 1s}]}`}, rollout.Failed)
	l.Do("PUT /machines/web-east-a-2/hold", "{}").Want(http.StatusNoContent)

	again := l.ship(web{replicas: 1, zones: "east-a", machineType: "large", spec: budgets + "}"}, rollout.Succeeded)
	wantText(t, "the rollout", servertest.States(again), "web-east-a-1=skipped")
	l.ship(web{replicas: 1, zones: "east-a", image: `name: ubuntu, version: "26.04"`, spec: budgets + "}"}, rollout.Failed)
	l.wantVMs("a-1/2 a-2/8")
}
