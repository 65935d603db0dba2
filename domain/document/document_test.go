package document_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

func nodeSet(spec string) string { return documenttest.YAML(document.KindNodeSet, "web", spec) }

func subnet(fields string) string {
	return documenttest.YAML(document.KindNetwork, "n", "subnets: [{name: s, cidr: 192.0.2.0/24, "+fields+"}]")
}

var checks = []struct{ text, want string }{
	{nodeSet(`nodes: {"2001:db8::1": {}, Héllo_wörld: , "a b": {address: "::1", vars: {a: !unsafe "{{"}}}, rollout: {batchSize: 50%}`), ""},
	{subnet("gateway: 192.0.2.1, vlan: 0, ranges: [{start: 192.0.2.5, end: 192.0.2.5}]"), ""},
	{"{apiVersion: Rollcall/V1, kind: varset, metadata: {name: a}}", ""},
	{"{apiVersion: rollcall/v2, kind: VarSet, metadata: {name: a}}", `apiVersion: expected "rollcall/v1"`},
	{"{apiVersion: rollcall/v1, kind: NodeSat}", `did you mean "NodeSet"?`},
	{"{apiVersion: rollcall/v1, kind: VarSet}", "metadata.name: a name is required"},
	{documenttest.YAML(document.KindNodeSet, "Web", ""), "RFC 1123"},
	{documenttest.YAML(document.KindNodeSet, "all", ""), "Ansible's own groups"},
	{documenttest.YAML(document.KindVarSet, "a, environment: prod", ""), "shared by all environments"},
	{documenttest.YAML(document.KindGroup, "a", "vars: {ansible_group_priority: 1}"), "set spec.priority"},
	{documenttest.YAML(document.KindGroup, "_meta", ""), "choose another name"},
	{documenttest.YAML(document.KindGroup, "g", "children: [all]"), "spec.children[0]: the group all contains every other"},
	{documenttest.YAML(document.KindGroup, "g", "hosts: [a, a]"), `spec.hosts[1]: "a" is listed twice`},
	{documenttest.YAML(document.KindPlaybook, "p", "inline: 'hosts: all'"), "a playbook is a list of plays"},
	{documenttest.YAML(document.KindPlaybook, "p", "inline: '- ['"), "the playbook is not valid YAML"},
	{nodeSet(`nodes: {"web[1:3]": {}}`), "list each node"},
	{nodeSet(`nodes: {"web:22": {}}`), "put the port in ssh.port"},
	{nodeSet(`nodes: {"{{ x }}": {}}`), "an option, a pattern or a template"},
	{nodeSet("nodes: {a: {address: -v}}"), "spec.nodes.a.address: \"-v\" cannot be given to SSH"},
	{nodeSet("nodes: {a: {ssh: {port: 70000}}}"), "not a port"},
	{nodeSet("template: {networks: [{name: a}, {name: A}]}"), "listed twice"},
	{nodeSet("template: {varsFrom: [{varSet: a, secret: b}]}"), "either varSet or secret"},
	{nodeSet("template: {images: {a: 1}}"), "expected an image reference"},
	{nodeSet("rollout: {batchSize: 0}"), "at least one machine"},
	{nodeSet("rollout: {maxFailures: 101%}"), "not an amount"},
	{subnet("gateway: 10.0.0.1"), "spec.subnets[0].gateway: 10.0.0.1 is outside 192.0.2.0/24"},
	{subnet("ranges: [{start: 192.0.2.9, end: 192.0.2.1}]"), "swap the two"},
	{subnet("vlan: 4095, domain: x, routes: [{}]"), "The input has 4 errors"},
}

func TestChecks(t *testing.T) {
	for _, test := range checks {
		var report fault.Report
		documenttest.Read(test.text, &report)
		documenttest.WantError(t, &report, test.want)
	}
}

func only(t *testing.T, text string) *document.Document {
	t.Helper()
	var report fault.Report
	docs := slices.Collect(maps.Values(documenttest.Read(text, &report)))
	if len(docs) != 1 || report.Failed() {
		t.Fatalf("got %d documents, error %v", len(docs), report.Err())
	}
	return docs[0]
}

func TestOnlyASecretLosesItsText(t *testing.T) {
	for kind, want := range map[document.Kind]bool{document.KindVarSet: true, document.KindSecret: false} {
		if text, _ := only(t, "# a note\n"+documenttest.YAML(kind, "a", "")).YAML(); strings.Contains(text, "a note") != want {
			t.Errorf("%s: got %q", kind, text)
		}
	}
}

func TestAMaskedSecretKeepsItsStoredValues(t *testing.T) {
	stored := only(t, documenttest.YAML(document.KindSecret, "s", "values: {a: hunter2}"))
	text, _ := stored.Masked().YAML()
	if strings.Contains(text, "hunter2") {
		t.Fatalf("masked: %s", text)
	}
	var report fault.Report
	applied := only(t, text)
	applied.Unmask(stored, &report)
	if same, _ := document.Same(applied, stored); !same || report.Failed() {
		t.Errorf("got %v, error %v", applied.Spec, report.Err())
	}
	only(t, text).Unmask(nil, &report)
	documenttest.WantError(t, &report, "spec.values.a: this value is masked, and there is no stored one")
}

func TestReferences(t *testing.T) {
	doc := only(t, nodeSet(`template: {varsFrom: [{varSet: v, optional: true}, {secret: s, optional: true}], networks: [{name: Net}]},
		nodes: {a: {varsFrom: [{secret: s}]}}, playbooks: [p], sees: [web, db]`))
	want := document.References{
		document.KindVarSet.Key("", "v"): false, document.KindSecret.Key("", "s"): true, document.KindNetwork.Key("", "net"): true,
		document.KindPlaybook.Key("", "p"): true, document.KindNodeSet.Key("", "db"): true,
	}
	if got := doc.Spec.(*document.NodeSet).References(doc.Key()); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDecodeNode(t *testing.T) {
	for body, want := range map[string]string{"": "{}", "address: a # why\n": "address: a # why\n", `{"ssh": {"port": 22}}`: "ssh:\n  port: 22\n"} {
		if got, err := document.DecodeNode(source.File{Content: []byte(body)}, new(fault.Report)); got != want || err != nil {
			t.Errorf("%q: got %q (%v), want %q", body, got, err, want)
		}
	}
	if _, err := document.DecodeNode(source.File{Content: []byte("adress: a")}, new(fault.Report)); !fault.Is(err, fault.Invalid) {
		t.Errorf("a misspelt field: got %v", err)
	}
}

func TestAmount(t *testing.T) {
	if half := (document.Amount{Number: 50, Percent: true}); half.Of(5) != 2 || half.OfRoundedUp(5) != 3 {
		t.Errorf("50%% of 5: got %d and %d", half.Of(5), half.OfRoundedUp(5))
	}
}

// What is accepted can be stored as it is or rendered, and means the same when it is read again.
func FuzzDecode(f *testing.F) {
	for _, test := range checks {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var report fault.Report
		docs := documenttest.Read(text, &report)
		if report.Failed() {
			return
		}
		for key, doc := range docs {
			want, err := doc.Render()
			if err != nil {
				t.Fatal(err)
			}
			stored, _ := doc.YAML()
			parsed, err := document.Parse(key, stored)
			if err != nil {
				t.Fatal(err)
			}
			for _, again := range []*document.Document{parsed, only(t, want)} {
				if got, _ := again.Render(); got != want {
					t.Errorf("got:\n%s\nwant:\n%s", got, want)
				}
			}
		}
	})
}

func TestAValueThatWasTypedBesideItsMaskIsRefused(t *testing.T) {
	secret := func(password string) *document.Document {
		return only(t, documenttest.YAML(document.KindSecret, "db", "values: {password: '"+password+"'}"))
	}
	for typed, want := range map[string]string{document.Mask + "new": "stars", "***new*****": "stars", "*new*": ""} {
		var report fault.Report
		secret(typed).Unmask(secret("old"), &report)
		documenttest.WantError(t, &report, want)
	}
}
