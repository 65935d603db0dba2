package plans_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
)

func warningsOf(f *Fleet, edit fleet.Edit) string {
	f.T.Helper()
	plan, err := f.Plan(f.Ctx, edit)
	f.Must(err)
	return strings.Join(plan.Warnings, "\n")
}

func lan(subnet string) string {
	return documenttest.YAML(document.KindNetwork, "lan", "subnets: [{name: main, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.19}], "+subnet+"}]")
}

func withSpec(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }

func TestNoMachineSilentlySharesItsLeaseWithARouter(t *testing.T) {
	Run(t, func(f *Fleet) {
		const nodes = "template: {networks: [{name: lan}]}, nodes: {a: {}, fixed: {networks: [{name: lan, address: 192.0.2.5}]}"
		f.Save(lan(""), withSpec("app", nodes+", gone: {}}"))
		f.RollOut("app")
		f.Save(withSpec("app", nodes+"}"))

		f.Says(warningsOf(f, Edit(lan("gateway: 192.0.2.10"))), "a gives up 192.0.2.10, and gets 192.0.2.12")
		f.Says(warningsOf(f, Edit(lan("gateway: 192.0.2.5"))), "fixed takes 192.0.2.5, the gateway")
		f.Says(warningsOf(f, Edit(lan("routes: [{destination: 10.0.0.0/8, nexthop: 192.0.2.10}]"))), "a leases 192.0.2.10, the next hop")
		f.Says(warningsOf(f, Edit(lan("exclude: [192.0.2.11]"))), "192.0.2.11 is leased to gone")
		_, err := f.Plan(f.Ctx, Edit(lan("gateway: 192.0.2.11")))
		f.Refused(err, fault.Invalid, "subnets[0].gateway", "192.0.2.11 is leased to gone")
	})
}

func TestAVMsAddressCannotBecomeTheGateway(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(lan("providerID: VM Network"), strings.Replace(Pool(Web, "one", "old", 1, ""), "template: {", "template: {networks: [{name: lan}], ", 1))
		f.RollOut(Web)
		_, err := f.Plan(f.Ctx, Edit(lan("providerID: VM Network, gateway: 192.0.2.10")))
		f.Refused(err, fault.Invalid, "192.0.2.10 is leased to web-a-1")
	})
}

func TestAnotherMachinesAddressGetsAWarning(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(lan(""), withSpec("db", "nodes: {db-1: {address: DB.example.test}, db-2: {networks: [{name: lan}], address: 192.0.2.10}}"))
		for nodes, want := range map[string]string{
			"a: {address: db.example.test}":                       "also the address of db-1 in node set db",
			"a: {vars: {ansible_host: 192.0.2.10}}":               "also the address of db-2",
			"a: {address: 192.0.2.7}, b: {address: 192.0.2.7}":    "a is reached at 192.0.2.7, which is also the address of b",
			"a: {address: db.example.test, ssh: {port: 2222}}":    "",
			"a: {address: db.example.test, ssh: {jump: bastion}}": "",
		} {
			if got := warningsOf(f, Edit(withSpec("app", "nodes: {"+nodes+"}"))); !strings.Contains(got, want) || want == "" && got != "" {
				f.T.Errorf("%s gave %q, want %q", nodes, got, want)
			}
		}
		Equal(f, "the warnings of a rename", warningsOf(f, Edit(withSpec("db", "nodes: {db-9: {address: DB.example.test}}"))), "")
	})
}

func TestMovingATagChecksItsNameAndImage(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(documenttest.YAML(document.KindImageStream, "app", "tags: {stable: {ref: 'shop/app:1'}, vm: {ref: Ubuntu 24.04 (base)}}"))
		f.Says(warningsOf(f, fleet.MoveTag("app", "stabel", "shop/app:2")), "this makes a new tag", `did you mean "stable"?`)
		Equal(f, "the warnings of a move", warningsOf(f, fleet.MoveTag("app", "vm", "/DC 1/vm/Ubuntu 26.04")), "")
		for _, move := range [][2]string{{"vm", "not an image !!"}, {"new", "shop/app:"}, {"new", "shop/app::2"}, {"stable", "shop/app 2"}, {"stable", "https://registry.example.test/app:2"}} {
			_, err := f.Plan(f.Ctx, fleet.MoveTag("app", move[0], move[1]))
			f.Refused(err, fault.Invalid, move[1])
		}
	})
}
