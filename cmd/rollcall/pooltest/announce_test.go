package pooltest

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func TestASetThatNoLongerCompilesKeepsNewMembersFromNoOther(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	nodeSet := func(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }
	cramped := nodeSet("cramped", `sees: [web], `+onLAN+`, pool: {cloud: lab, zones: [east-a], machineType: small, image: {name: ubuntu, version: "24.04"}, min: 9}`)
	l.Apply(lanYAML(), web{replicas: 1}.String(), cramped, nodeSet("balancer", "sees: [web], nodes: {balancer-1: {}}, triggers: {configChange: true}"))
	l.Await("balancer", 1, rollout.Succeeded)
	// This takes an address that the other pool counts on.
	l.Apply(nodeSet("squatter", "nodes: {squatter-1: {networks: [{name: lan, subnet: a}]}}"))

	l.RollOut("web", rollout.Succeeded)
	l.Await("balancer", 2, rollout.Succeeded)
	problem := func() string {
		return servertest.Get[fleet.TriggerStatus](l.Client, "/nodesets/cramped/triggers").Problem
	}
	servertest.Eventually(t, "the cause to be shown", func() bool { return strings.Contains(problem(), "needs 10 addresses") })

	l.Do("POST /apply", strings.Replace(cramped, "min: 9", "min: 8", 1)).Want(http.StatusOK)
	wantText(t, "the mended set's problem", problem(), "")
}
