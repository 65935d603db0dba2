package revision_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

var configured = documenttest.YAML(document.KindNodeSet, "app", `
	template: {ssh: {user: deploy, keySecret: key}, varsFrom: [{secret: pass}], vars: {port: 80, tls: {on: yes, mode: 0x1a4}, raw: !unsafe é}},
	nodes: {a: {labels: {rack: r1}, groups: [eu], networks: [{name: ctlplane}]}, b: {vars: {own: 1}}},
	playbooks: [site], exact: false, sees: [db], rollout: {maxFailures: 1}`) +
	documenttest.YAML(document.KindNodeSet, "db", "template: {varsFrom: [{secret: root}]}, nodes: {d1: {address: old.test}, d2: {}}") +
	documenttest.YAML(document.KindNetwork, "ctlplane", "subnets: [{name: s, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.20}]}]") +
	documenttest.YAML(document.KindSecret, "pass", "values: {password: first, ansible_become_password: sudo}") +
	documenttest.YAML(document.KindSecret, "root", "values: {root: unseen}") +
	documenttest.YAML(document.KindSecret, "key", "values: {privateKey: pem}") +
	documenttest.YAML(document.KindPlaybook, "site", `inline: "- {hosts: all, tasks: [ping: ]}"`)

func compileConfigured(old, updated string) ([]*revision.Revision, *fault.Report) {
	var report fault.Report
	docs := documenttest.Read(strings.Replace(configured, old, updated, 1), &report)
	revisions, _ := revision.Compile(revision.Input{Input: inventory.Input{Documents: docs, Digest: strings.ToUpper}}, &report)
	return revisions, &report
}

// machineA returns the first machine, after an edit to the documents.
func machineA(t *testing.T, old, updated string) revision.Machine {
	t.Helper()
	revisions, report := compileConfigured(old, updated)
	if report.Failed() || !strings.Contains(configured, old) {
		t.Fatalf("replacing %q: %v", old, report.Err())
	}
	return revision.Machine{Revision: revisions[0], Host: revisions[0].Inventory.Hosts[0]}
}

// If this fails, an upgrade would roll every fleet. Do not update the value: see fingerprintVersion.
func TestFingerprintIsTheReleasedOne(t *testing.T) {
	const released = "v1:55b43bbf595da169ba5fa2056f060e3c"
	if a := machineA(t, "", ""); a.Fingerprint(a.Host) != released {
		t.Errorf("got %s, want %s", a.Fingerprint(a.Host), released)
	}
}

func TestFingerprintAndDiffAgree(t *testing.T) {
	before := machineA(t, "", "")
	for _, test := range []struct{ old, updated, want string }{
		{"port: 80", "port: 0x50", ""},
		{"{on: yes, mode: 0x1a4}", "{mode: 420, on: true}", ""},
		{"ssh: {user: deploy, keySecret: key}, varsFrom: [{secret: pass}], vars: {", "varsFrom: [{secret: pass}], vars: {ansible_user: deploy, ", ""},
		{"- {hosts: all, tasks: [ping: ]}", `# why\n- hosts: 'all'\n  tasks:\n  - ping:`, ""},
		{"rack: r1", "rack: r2", ""},
		{"own: 1", "own: 2", ""},
		{"maxFailures: 1", "maxFailures: 2", ""},
		{"privateKey: pem", "privateKey: other", ""},
		{"password: sudo", "password: other", ""},
		{"root: unseen", "root: other", ""},
		{"port: 80", "port: '80'", "vars.port"},
		{"port: 80", "prot: 80", "vars.port vars.prot"},
		{"!unsafe é", "é", "vars.raw"},
		{"password: first", "password: second", "vars.password"},
		{"start: 192.0.2.10", "start: 192.0.2.11", "vars.ansible_host vars.ctlplane_ip"},
		{"groups: [eu]", "groups: [us]", "groups"},
		{"ping: ", "setup: ", "playbooks.site"},
		{"playbooks: [site]", "playbooks: [site, site]", "playbooks"},
		{"old.test", "new.test", "sees.db"},
		{"d1: {address: old.test}, d2: {}", "d2: {}, d1: {address: old.test}", "sees.db"},
	} {
		after := machineA(t, test.old, test.updated)
		var fields []string
		for _, change := range revision.Diff(before, after) {
			if fields = append(fields, change.Field); strings.Contains(strings.ToLower(change.After), "second") {
				t.Errorf("%s shows a secret: %v", change.Field, change)
			}
		}
		same := before.Fingerprint(before.Host) == after.Fingerprint(after.Host)
		if got := strings.Join(fields, " "); got != test.want || same != (test.want == "") {
			t.Errorf("%q: got changes %q and same fingerprint = %t, want %q", test.updated, got, same, test.want)
		}
	}
}

func TestCompileProblems(t *testing.T) {
	for _, test := range []struct{ old, updated, refusal, warning string }{
		{"d2: {}", "b: {}", "b is in node sets app and db", ""},
		{"playbooks: [site]", "playbooks: [gone]", "spec.playbooks[0]: Playbook gone does not exist", ""},
		{"sees: [db]", "sees: [gone]", "NodeSet gone does not exist", ""},
		{"keySecret: key", "keySecret: gone", "", "no playbook can run until it does"},
		{"privateKey: pem", "key: pem", "", "Secret key has no value privateKey"},
	} {
		_, report := compileConfigured(test.old, test.updated)
		documenttest.WantError(t, report, test.refusal)
		documenttest.WantWarning(t, report, test.warning)
	}
}

func TestDiffShowsWhereLongValuesDiffer(t *testing.T) {
	long := strings.Repeat("x", 300)
	for _, test := range []struct{ before, after string }{
		{long + "blue", long + "pink"},
		{"{a: " + long + ", m: blue, z: " + long + "}", "{z: " + long + ", m: pink, a: " + long + "}"},
	} {
		changes := revision.Diff(machineA(t, "port: 80", "port: "+test.before), machineA(t, "port: 80", "port: "+test.after))
		if len(changes) != 1 || !strings.Contains(changes[0].Before, "blue") || !strings.Contains(changes[0].After, "pink") || len(changes[0].After) > 200 {
			t.Errorf("got %q", changes)
		}
	}
}
