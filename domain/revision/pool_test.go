package revision_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

var pooled = documenttest.YAML(document.KindCloud, "lab", `
	zones: [{name: a}, {name: b}], machineTypes: [{name: s, cpus: 1, memory: 1Gi}], images: [{name: os, version: "1", template: t}]`) +
	documenttest.YAML(document.KindNetwork, "ctlplane", `subnets: [
	{name: one, cidr: 192.0.2.0/25, zones: [a], providerID: pg-a, ranges: [{start: 192.0.2.10, end: 192.0.2.12}]},
	{name: two, cidr: 192.0.2.128/25, zones: [b], providerID: pg-b, ranges: [{start: 192.0.2.140, end: 192.0.2.142}]}]`) +
	documenttest.YAML(document.KindNodeSet, "w", `template: {networks: [{name: ctlplane}], vars: {role: x}}, sees: [w],
	pool: {cloud: lab, zones: [a, b], machineType: s, image: {name: os, version: "1"}, min: 3, tags: {team: red}, labels: {tier: front}}`)

var poolKey = document.KindNodeSet.Key("", "w")

func compilePool(input revision.Input, edits ...string) (*revision.Revision, error) {
	var report fault.Report
	input.Documents = documenttest.Read(strings.NewReplacer(edits...).Replace(pooled), &report)
	revisions, _ := revision.Compile(input, &report)
	return revisions[len(revisions)-1], report.Err()
}

func mustCompilePool(t *testing.T, input revision.Input, edits ...string) *revision.Revision {
	t.Helper()
	compiled, err := compilePool(input, edits...)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func reachedAt(compiled *revision.Revision) string {
	var hosts []string
	for _, host := range compiled.Inventory.Hosts {
		address, _ := inventory.Find(compiled.Inventory.Vars(host), inventory.HostVariable)
		hosts = append(hosts, host.Name+"="+address.Value.Text())
	}
	return strings.Join(hosts, " ")
}

func TestPlaceholdersLeaseInTheSubnetOfTheirZone(t *testing.T) {
	t.Parallel()
	for identity, want := range map[string]string{
		"changing": "w-a-1=192.0.2.10 w-a-2=192.0.2.11 w-b-1=192.0.2.140",
		"stable":   "w-1=192.0.2.10 w-2=192.0.2.140 w-3=192.0.2.11",
	} {
		compiled := mustCompilePool(t, revision.Input{Placeholders: true}, "min: 3", "min: 3, identity: "+identity)
		if got := reachedAt(compiled); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := compiled.Pool.In("b").Class.Cards[0].PortGroup; got != "pg-b" {
			t.Errorf("zone b is on port group %s, want pg-b", got)
		}
	}
}

func TestAMemberJoinsAFrozenRevisionAsItWouldAFreshOne(t *testing.T) {
	t.Parallel()
	var frozen revision.Revision
	stored, _ := json.Marshal(mustCompilePool(t, revision.Input{}))
	if err := json.Unmarshal(stored, &frozen); err != nil {
		t.Fatal(err)
	}
	members := []inventory.Member{{Name: "w-a-7", Zone: "a", Address: "203.0.113.1"}, {Name: "w-b-8", Zone: "b"}}
	leases, err := frozen.Lease(members, nil)
	if err != nil {
		t.Fatal(err)
	}
	alone := frozen.WithMembers(members[:1], leases)
	fresh := mustCompilePool(t, withMembers(members, leases))
	if got, want := reachedAt(fresh), "w-a-7=192.0.2.10 w-b-8=192.0.2.140"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if alone.Fingerprint(alone.Inventory.Hosts[0]) != fresh.Fingerprint(fresh.Inventory.Hosts[0]) {
		t.Error("a second member changed the fingerprint of the first")
	}
}

func withMembers(members []inventory.Member, leases []ipam.Lease) revision.Input {
	return revision.Input{Input: inventory.Input{Leases: leases}, PoolMembers: map[document.Key][]inventory.Member{poolKey: members}}
}

func TestAMemberWithoutALeaseIsReachedWhereItsGuestSays(t *testing.T) {
	t.Parallel()
	members := []inventory.Member{{Name: "w-a-1", Zone: "a", Address: "203.0.113.1"}, {Name: "w-a-2", Zone: "a", Address: "{{ lookup('env', 'HOME') }}"}}
	if got, want := reachedAt(mustCompilePool(t, withMembers(members, nil))), "w-a-1=203.0.113.1 w-a-2="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTagsAndLabelsChangeInPlace(t *testing.T) {
	t.Parallel()
	machine := func(edits ...string) revision.Machine {
		compiled := mustCompilePool(t, revision.Input{Placeholders: true}, append(edits, "sees: [w]", "sees: []")...)
		return revision.Machine{Revision: compiled, Host: compiled.Inventory.Hosts[0]}
	}
	before := machine()
	for field, after := range map[string]revision.Machine{"pool.tags.team": machine("red", "blue"), "vars.pool_labels": machine("front", "back")} {
		changes := revision.Diff(before, after)
		if len(changes) != 1 || changes[0].Field != field || before.Fingerprint(before.Host) == after.Fingerprint(after.Host) {
			t.Errorf("got %v, want another config fingerprint because of %s", changes, field)
		}
		if reasons := after.Pool.Outdated(&before.Pool.In("a").Class); len(reasons) > 0 {
			t.Errorf("%s replaces machines: %v", field, reasons)
		}
	}
}

func TestAPoolNeedsAddressesForItsReplicasAndSurge(t *testing.T) {
	t.Parallel()
	members := mustCompilePool(t, revision.Input{}).Placeholders()
	leases, err := mustCompilePool(t, revision.Input{}).Lease(members, nil)
	if err != nil {
		t.Fatal(err)
	}
	const start = "--- {apiVersion: rollcall/v1, kind: Cloud"
	listed := documenttest.YAML(document.KindNodeSet, "listed", "nodes: {%s: {networks: [{name: ctlplane, subnet: one}]}}") + start
	for _, test := range []struct {
		input        revision.Input
		old, updated string
		want         string
	}{
		{withMembers(members, leases), "min: 3", "min: 4", ""},
		{revision.Input{}, "min: 3", "min: 5", "needs 4 addresses in subnet one of network ctlplane, for 3 replicas and a surge of 1, but has 3"},
		{withMembers(members, leases), "sees: [w]", "rollout: {maxSurge: 2}", "for 2 replicas and a surge of 2, but has 3"},
		{revision.Input{}, start, fmt.Sprintf(listed, "n"), "but has 2"},
		{revision.Input{}, start, fmt.Sprintf(listed, "w-a-1"), "names a machine w-a-1, as node set listed does"},
		{revision.Input{}, "zones: [b], ", "zones: [c], ", "no subnet of network ctlplane lists zone b"},
		{revision.Input{}, "[{name: ctlplane}]", "[{name: ctlplane, subnet: one}]", "does not reach zone b"},
	} {
		if _, err := compilePool(test.input, test.old, test.updated); (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", test.updated, err, test.want)
		}
	}
}
