package pooltest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// wantCensus compares the counts that are not zero, and checks that they add up and agree with the filters and with what is pending.
func (l lab) wantCensus(want string) {
	l.T.Helper()
	census := servertest.Get[fleet.Status](l.Client, "/nodesets/web/status").Machines
	var got []string
	for _, share := range []struct {
		count        int
		word, filter string
	}{
		{census.Total, "in all", "set:web"}, {census.UpToDate, "up to date", "is:current"}, {census.OutOfDate - census.Missing, "out of date", "is:outdated"},
		{census.Held, "held", "is:held"}, {census.Unreachable, "unreachable", "is:unreachable"}, {census.Drifted, "drifted", "is:drifted"},
	} {
		if found := servertest.Get[paging.Page[fleet.Machine]](l.Client, "/machines?q="+share.filter).Total; found != share.count {
			l.T.Errorf("%d are counted as %s, and %s finds %d", share.count, share.word, share.filter, found)
		}
		if share.count != 0 {
			got = append(got, fmt.Sprint(share.count, " ", share.word))
		}
	}
	if census.Missing != 0 {
		got = append(got, fmt.Sprint(census.Missing, " missing"))
	}
	if pending := servertest.Get[fleet.NodeSetPlan](l.Client, "/nodesets/web/pending"); pending.Untouched != census.UpToDate {
		l.T.Errorf("%d are up to date, and a rollout would leave %d untouched", census.UpToDate, pending.Untouched)
	}
	wantText(l.T, "the census", strings.Join(got, ", "), want)
}

func TestAPoolsCountsAddUpAndAgreeWithTheFilters(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.Apply(web{replicas: 3}.String())
	l.wantCensus("3 missing")
	l.RollOut("web", rollout.Succeeded)
	l.wantCensus("3 in all, 3 up to date")

	l.vcenter.PowerOff("web-east-b-1")
	l.awaitRepairNote("not powered on")
	l.wantCensus("3 in all, 3 up to date, 1 unreachable")
	l.vcenter.Await(l.vcenter.VM("web-east-b-1").Object.PowerOn(t.Context()))
	servertest.Eventually(t, "the VM to recover", func() bool { return l.pool().Repair == "" })
	l.wantCensus("3 in all, 3 up to date")

	wantText(t, "the plan", actions(l.Apply(web{replicas: 2}.String())), "a-2=remove(pool.replicas)")
	l.Do("PUT /machines/web-east-a-2/hold", "{}").Want(http.StatusNoContent)
	l.Do("GET /machines?q=is:outdated", "").Want(http.StatusOK, `"name":"web-east-a-1"`)
	l.wantCensus("3 in all, 2 up to date, 1 out of date, 1 held")
	l.Do("DELETE /machines/web-east-a-2/hold", "").Want(http.StatusNoContent)
	l.Do("GET /machines?q=is:outdated", "").Want(http.StatusOK, `"name":"web-east-a-2"`)

	sick := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(sick.Close)
	checked := web{replicas: 3, machineType: "large", spec: `rollout: {maxSurge: 1, maxUnavailable: 0, checks: [{http: "` + sick.URL + `", timeout: 1s}]}`}
	if plan := l.Apply(checked.String()).NodeSets[0]; len(plan.Machines) != 3 || plan.Untouched != 0 {
		t.Errorf("replacing all three is planned as %+v", plan)
	}
	l.RollOut("web", rollout.Failed)
	l.wantCensus("4 in all, 4 out of date")
}
