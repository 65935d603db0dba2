package revision_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

// triggeredFleet has a line for each document, less its apiVersion.
const triggeredFleet = `kind: VarSet, metadata: {name: common}, spec: {vars: {port: 80, tls: true}}
kind: Secret, metadata: {name: db}, spec: {values: {db_password: first}}
kind: Network, metadata: {name: lan}, spec: {mtu: 1500, domain: lan.example.test, subnets: [{name: a, providerID: lan, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.99}]}]}
kind: Playbook, metadata: {name: site}, spec: {inline: "- hosts: all"}
kind: Cloud, metadata: {name: lab}, spec: {zones: [{name: a, computeCluster: c, datastore: d}], machineTypes: [{name: small, cpus: 2, memory: 4Gi}], images: [{name: ubuntu, version: "24.04", template: first}]}
kind: NodeSet, metadata: {name: listed}, spec: {SHARED, nodes: {web-1: {}}, rollout: {batchSize: 1}}
kind: NodeSet, metadata: {name: pool}, spec: {SHARED, sees: [pool], pool: {cloud: lab, zones: [a], machineType: small, image: {name: ubuntu}, min: 2}}`

func compileTriggered(input revision.Input, replacements ...string) ([]*revision.Revision, error) {
	text := strings.ReplaceAll(triggeredFleet, "SHARED",
		`playbooks: [site], template: {images: {app: ""}, managementNetwork: lan, networks: [{name: lan}], varsFrom: [{varSet: common}, {secret: db}]}`)
	var report fault.Report
	input.Documents, input.Digest = document.Set{}, strings.ToUpper
	for line := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(text), "\n") {
		tree := source.Read(source.File{Name: "fleet.yaml", Content: []byte("{apiVersion: rollcall/v1, " + line + "}")}, &report)[0]
		doc, _ := document.Decode(tree, document.DefaultEnvironment, &report)
		input.Documents[doc.Key()] = doc
	}
	revisions, _ := revision.Compile(input, &report)
	return revisions, report.Err()
}

func TestDigestSeesChangesAndIgnoresRespelling(t *testing.T) {
	t.Parallel()
	before, err := compileTriggered(revision.Input{})
	if err != nil {
		t.Fatal(err)
	}
	listed, pool := before[0].Key(), before[1].Key()
	image := inventory.Image{From: "app:stable", Ref: "second"}
	for name, test := range map[string]struct {
		old, updated string
		input        revision.Input
		changes      [2]bool // the listed nodes, the pool
	}{
		"a shared variable": {old: "port: 80", updated: "port: 81", changes: [2]bool{true, true}},
		"a secret":          {old: "db_password: first", updated: "db_password: second", changes: [2]bool{true, true}},
		"a network":         {old: "mtu: 1500", updated: "mtu: 9000", changes: [2]bool{true, true}},
		"a playbook":        {old: "hosts: all", updated: "hosts: web", changes: [2]bool{true, true}},
		"a node":            {old: "web-1: {}", updated: "web-1: {}, web-2: {}", changes: [2]bool{true, false}},
		"a machine type":    {old: "cpus: 2", updated: "cpus: 4", changes: [2]bool{false, true}},
		"a pool's size":     {old: "min: 2", updated: "min: 3", changes: [2]bool{false, true}},
		"respelling":        {old: "port: 80, tls: true", updated: "tls: yes, port: 0x50"},
		"the policy":        {old: "batchSize: 1", updated: "canary: 1"},
		"new members":       {input: revision.Input{PoolMembers: map[document.Key][]inventory.Member{pool: {{Name: "pool-a-7", Zone: "a"}}}}},
		"a triggered image": {input: revision.Input{Images: map[document.Key]inventory.Images{listed: {"app": image}}}, changes: [2]bool{true, false}},
		"a triggered template": {
			input:   revision.Input{Images: map[document.Key]inventory.Images{pool: {document.PoolImage: {Ref: "second", Over: "ubuntu"}}}},
			changes: [2]bool{false, true},
		},
	} {
		after, err := compileTriggered(test.input, test.old, test.updated)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for i, want := range test.changes {
			if got := after[i].Digest() != before[i].Digest(); got != want {
				t.Errorf("%s changes the digest of %s: %t, want %t", name, after[i].Key(), got, want)
			}
		}
	}
}

func TestCycleOfAfterIsRefused(t *testing.T) {
	t.Parallel()
	stored := revision.Input{After: map[document.Key][]string{
		document.KindNodeSet.Key("", "db"):    {"cache"},
		document.KindNodeSet.Key("", "cache"): {"listed"},
	}}
	_, err := compileTriggered(stored, "batchSize: 1", "after: [pool, db]")
	if err == nil || !strings.Contains(err.Error(), "spec.rollout.after[1]") || !strings.Contains(err.Error(), "listed after db after cache after listed") {
		t.Errorf("got %v, want the cycle at after[1]", err)
	}
}
