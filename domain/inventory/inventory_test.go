package inventory_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

func nodeSet(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }
func group(name, spec string) string   { return documenttest.YAML(document.KindGroup, name, spec) }

var shared = documenttest.YAML(document.KindNetwork, "CtlPlane", `domain: ctl.test, nameservers: [192.0.2.53],
	subnets: [{name: main, cidr: 192.0.2.0/24, gateway: 192.0.2.1, ranges: [{start: 192.0.2.10, end: 192.0.2.11}]}]`) +
	documenttest.YAML(document.KindNetwork, "store-net", `mtu: 9000, subnets: [
	{name: v4, cidr: 10.0.0.0/24}, {name: v6, vlan: 7, cidr: "2001:db8::/64", ranges: [{start: "2001:db8::1", end: "2001:db8::9"}]}]`) +
	documenttest.YAML(document.KindVarSet, "common", "vars: {x: common}") +
	documenttest.YAML(document.KindSecret, "db", `values: {x: "{{ hunter2 }}"}`)

func compile(text string) ([]*inventory.Set, *fault.Report) {
	var report fault.Report
	sets, _ := inventory.Compile(inventory.Input{
		Documents: documenttest.Read(shared+text, &report),
		Digest:    func(secret string) string { return fmt.Sprint(len(secret)) },
	}, &report)
	return sets, &report
}

func mustCompile(t *testing.T, text string) []*inventory.Set {
	t.Helper()
	sets, report := compile(text)
	if report.Failed() {
		t.Fatal(report.Err())
	}
	return sets
}

func TestPrecedence(t *testing.T) {
	set := mustCompile(t, group("all", "vars: {x: 1}, overrides: {x: 1}")+group("parent", "children: [child], priority: 9, vars: {x: 1}")+
		group("child", "vars: {x: 1}")+group("z", "hosts: [a], vars: {x: 1}")+group("other", "vars: {x: 1}")+
		nodeSet("web", `template: {groups: [child], images: {x: i}, varsFrom: [{secret: db}, {varSet: common}], vars: {x: 1}},
			nodes: {a: {images: {x: i}, varsFrom: [{varSet: common}], vars: {x: 1}}}`))[0]
	explained := set.Explain(set.Hosts[0])[0]
	got := explained.Source.String()
	for _, shadowed := range explained.Shadowed {
		got += ", " + shadowed.Source.String()
	}
	const want = "NodeSet web (nodes.a.vars), VarSet common, NodeSet web (nodes.a.images), " +
		"NodeSet web (template.vars), VarSet common, Secret db, NodeSet web (template.images), " +
		"Group all (overrides), Group child (vars), Group parent (vars), Group z (vars), Group all (vars)"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNetworkVariables(t *testing.T) {
	set := mustCompile(t, nodeSet("web", "template: {networks: [{name: store-net, subnet: V6}, {name: ctlplane, defaultRoute: true}]}, nodes: {b: {}, a: {}}"))[0]
	got := value.Mapping(new(inventory.Inventory).HostVars(set, set.Hosts[0])).String()
	const want = `{"ansible_host":"192.0.2.11","canonical_hostname":"b.ctl.test","ctlplane_cidr":24,"ctlplane_dns_nameservers":["192.0.2.53"],` +
		`"ctlplane_gateway_ip":"192.0.2.1","ctlplane_host_routes":[{"destination":"0.0.0.0/0","nexthop":"192.0.2.1"}],"ctlplane_ip":"192.0.2.11",` +
		`"ctlplane_mtu":1500,"dns_search_domains":["ctl.test"],"networks_lower":{"store-net":"store_net"},"nodeset_networks":["store-net"],` +
		`"store_net_cidr":64,"store_net_gateway_ip":null,"store_net_host_routes":[],"store_net_ip":"2001:db8::2","store_net_mtu":9000,"store_net_vlan_id":7}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSecretsAreWithheldUnlessRevealed(t *testing.T) {
	set := mustCompile(t, nodeSet("web", "nodes: {a: {varsFrom: [{secret: db, prefix: db_}]}}"))[0]
	if stored, _ := json.Marshal([]any{set, set.Hosts}); strings.Contains(string(stored), "hunter2") {
		t.Errorf("the compiled set holds the secret: %s", stored)
	}
	var inv inventory.Inventory
	if got := value.Mapping(inv.HostVars(set, set.Hosts[0])).String(); got != `{"db_x":"{{ lookup('rollcall_withheld_secret') }}"}` {
		t.Errorf("withheld: got %s", got)
	}
	inv.Reveal = func(*inventory.Set, inventory.Var) (string, bool) { return "{{ 7*7 }}", true }
	if got := value.Mapping(inv.HostVars(set, set.Hosts[0])).String(); got != `{"db_x":{"__ansible_unsafe":"{{ 7*7 }}"}}` {
		t.Errorf("revealed: got %s", got)
	}
}

func TestLayout(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"shared values stay on the group, and hosts keep their order": {
			nodeSet("web", "template: {vars: {x: 1}}, nodes: {b: {groups: [g]}, a: {vars: {x: 2}}}") + group("g", "hosts: [a]"),
			`web{"x":1} b{} a{"x":2}; g{} a{} b{}; `,
		},
		"the winner goes on the host where Ansible would pick another": {
			nodeSet("web", "template: {vars: {x: 1}}, nodes: {a: {}, b: {groups: [z]}}") + group("z", "vars: {x: 2}"),
			`web{"x":1} a{} b{"x":1}; z{"x":2} b{}; `,
		},
		"a template does not reach another set's host in its group": {
			nodeSet("db", "nodes: {d: {groups: [web]}}") + nodeSet("web", "template: {vars: {x: 1}}, nodes: {a: {}}"),
			`db{} d{}; web{} d{} a{"x":1}; `,
		},
	} {
		var got string
		for _, section := range (&inventory.Inventory{Sets: mustCompile(t, test.text)}).Layout() {
			got += section.Name + value.Mapping(section.Vars).String()
			for _, host := range section.Hosts {
				got += " " + host.Name + value.Mapping(host.Vars).String()
			}
			got += "; "
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestProblems(t *testing.T) {
	for _, test := range []struct{ text, refusal, warning string }{
		{nodeSet("web", "template: {varsFrom: [{varSet: gone, optional: true}]}"), "", ""},
		{nodeSet("web", "template: {varsFrom: [{varSet: gone}]}"), "spec.template.varsFrom[0]: VarSet gone does not exist", ""},
		{nodeSet("web", "template: {networks: [{name: gone}]}"), "network gone does not exist", ""},
		{nodeSet("web", "template: {networks: [{name: store-net}]}"), "say which subnet", ""},
		{nodeSet("web", "template: {networks: [{name: store-net, subnet: v6, defaultRoute: true}]}"), "has no gateway", ""},
		{nodeSet("web", "template: {networks: [{name: ctlplane}]}, nodes: {a: {}, b: {}, c: {}}"), "spec.nodes.c: subnet main of network CtlPlane has no free address", ""},
		{nodeSet("web", "nodes: {a: {networks: [{name: ctlplane, address: 192.0.2.5}], leases: {ctlplane: 192.0.2.6}}}"), "remove the one that is wrong", ""},
		{group("a", "children: [b]") + group("b", "children: [a]"), "groups contain each other (a > b > a)", ""},
		{nodeSet("web", "nodes: {a: {address: 192.0.2.99, networks: [{name: ctlplane}]}}"), "", "cuts it off"},
		{nodeSet("web", "nodes: {a: {vars: {ctlplane_mtu: 1}, networks: [{name: ctlplane}]}}"), "", "this value has no effect"},
	} {
		_, report := compile(test.text)
		documenttest.WantError(t, report, test.refusal)
		documenttest.WantWarning(t, report, test.warning)
	}
}

func TestAnOddAddressGetsAWarning(t *testing.T) {
	for node, want := range map[string]string{
		"a: {address: 999.1.1.1}":                 "from 0 to 255",
		"192.0.2: {}":                             "from 0 to 255",
		"a: {address: root@host}":                 "ssh.user",
		"a: {hostName: 'ssh://root@host'}":        "a URL",
		"a: {vars: {ansible_host: 0.0.0.0}}":      "no single machine",
		"a: {address: 'one, two'}":                "neither",
		"a b: {address: 'fe80::1%eth0'}":          "",
		"a: {address: '{{ name }}.lab.test'}":     "",
		"a: {address: db_1.zürich.example.test.}": "",
	} {
		_, report := compile(nodeSet("web", "nodes: {"+node+"}"))
		documenttest.WantWarning(t, report, want)
	}
}
