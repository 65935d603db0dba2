package machineclass_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/revision"
)

// compile reads the sample pool after edits, each an old text followed by its replacement.
func compile(t *testing.T, edits ...string) (*revision.Revision, error) {
	t.Helper()
	text := readFile(t, "pool.yaml")
	for edit := range slices.Chunk(edits, 2) {
		if !strings.Contains(text, edit[0]) {
			t.Fatalf("the sample has no %q", edit[0])
		}
		text = strings.Replace(text, edit[0], edit[1], 1)
	}
	var report fault.Report
	input := inventory.Input{Documents: documenttest.Read(text, &report), Digest: strings.ToUpper}
	revisions, _ := revision.Compile(revision.Input{Input: input, Placeholders: true}, &report)
	return revisions[0], report.Err()
}

func mustCompile(t *testing.T, edits ...string) *revision.Revision {
	t.Helper()
	compiled, err := compile(t, edits...)
	if err != nil {
		t.Fatalf("%q: %v", edits, err)
	}
	return compiled
}

// If this fails, an upgrade would replace every VM. Do not update the value: see fingerprintVersion.
func TestFingerprintIsTheReleasedOne(t *testing.T) {
	t.Parallel()
	const released = "v1:8a71092a459962db24c12528cb0a2c93"
	if got := mustCompile(t).Pool.In("east-b").Fingerprint; got != released {
		t.Errorf("got %s, want %s", got, released)
	}
}

func TestWhatReplacesAMachine(t *testing.T) {
	t.Parallel()
	// The class goes through JSON, as a VM's does.
	var built machineclass.Class
	stored, _ := json.Marshal(mustCompile(t).Pool.In("east-a").Class)
	if err := json.Unmarshal(stored, &built); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		edits []string
		want  string
	}{
		{[]string{"disk: 40Gi", "disk: 40960Mi", "memory: 4Gi", "memory: 4294967296"}, ""},
		{[]string{"zones: [east-a, east-b]", "zones: [east-b, east-a]"}, ""},
		{[]string{"not-a-real-password", "rotated", "vcenter.example.test", "192.0.2.1"}, ""},
		{[]string{"name: small", "name: s", "machineType: small", "machineType: s"}, ""},
		{[]string{"replicas: 4", "replicas: 9", "maxSurge: 1", "maxSurge: 50%", "repair: auto", "tags: {a: b}\n    labels: {c: d}"}, ""},
		{[]string{"folder: rollcall", "folder: rollcall/", "userData: |", "userData: |-"}, ""},
		{[]string{"DC0_C1", "elsewhere", "cpus: 8", "cpus: 16"}, ""},
		{[]string{"PLACEHOLDER", "OTHER"}, ""},
		{[]string{"ignoreChanges: [sshPublicKeys]", "ignoreChanges: []"}, ""},
		{[]string{"ignoreChanges: [sshPublicKeys]", "ignoreChanges: [image, memory]", "ubuntu-24.04,", "x,", "memory: 4Gi", "memory: 8Gi"}, ""},
		{[]string{"ignoreChanges: [sshPublicKeys]", "ignoreChanges: []", "PLACEHOLDER", "OTHER"}, "pool.sshPublicKeys"},
		{[]string{"memory: 4Gi", "memory: 8Gi"}, "machineType.memory"},
		{[]string{"machineType: small", "machineType: large"}, "pool.machineType machineType.cpus machineType.extraConfig.sched.swap.vmxSwapEnabled machineType.memory"},
		{[]string{"templates/ubuntu-24.04", "templates/patched"}, "image.template"},
		{[]string{"disk: 40Gi", "disk: 41Gi"}, "disk"},
		{[]string{"[chrony]", "[ntp]"}, "pool.userData"},
		{[]string{"DC0_C0", "elsewhere"}, "zone.computeCluster"},
		{[]string{"network: VM Network", "network: other"}, "networks"},
		{[]string{"repair: auto", "generation: 2"}, "pool.generation"},
		{[]string{"zones: [east-a, east-b]", "zones: [east-b]"}, "pool.zones"},
	} {
		pool := mustCompile(t, test.edits...).Pool
		var fields []string
		for _, change := range pool.Outdated(&built) {
			fields = append(fields, change.Field)
		}
		if got := strings.Join(fields, " "); got != test.want {
			t.Errorf("%q: replaced for %q, want %q", test.edits, got, test.want)
		}
		if zone := pool.In("east-a"); zone != nil && (pool.Fingerprint(&built) == zone.Fingerprint) != (test.want == "") {
			t.Errorf("%q: the fingerprints disagree with the reasons %q", test.edits, fields)
		}
	}
}

func TestIgnoringTheMachineTypeCoversOnlyADiskThatItGives(t *testing.T) {
	t.Parallel()
	ignoring := func(ofType, written string) *machineclass.Pool {
		return mustCompile(t, "[sshPublicKeys]", "[machineType]", "disk: 40Gi", written, "cpus: 2", "cpus: 2, disk: "+ofType).Pool
	}
	built := ignoring("40Gi", "").In("east-a")
	if written := ignoring("10Gi", "disk: 40Gi").In("east-a"); built.Fingerprint != written.Fingerprint {
		t.Errorf("the fingerprint is %s, and %s with the same size written in the pool", built.Fingerprint, written.Fingerprint)
	}
	grown := ignoring("80Gi", "")
	if changes, zone := grown.Outdated(&built.Class), grown.In("east-a"); len(changes) > 0 || grown.Fingerprint(&built.Class) != zone.Fingerprint || zone.Class.DiskGiB != 80 {
		t.Errorf("a larger disk in the type replaces for %v, and builds %d GiB", changes, zone.Class.DiskGiB)
	}
	if changes := ignoring("40Gi", "disk: 80Gi").Outdated(&built.Class); len(changes) != 1 || changes[0].Field != "disk" {
		t.Errorf("a larger disk in the pool replaces for %v", changes)
	}
}

func TestTheOrderOfZonesMovesNoMachine(t *testing.T) {
	t.Parallel()
	for _, zones := range []string{"zones: [east-a, east-b]", "zones: [east-b, east-a]"} {
		pool := mustCompile(t, "replicas: 4", "replicas: 5", "zones: [east-a, east-b]", zones).Pool
		if a, b := pool.In("east-a").Replicas, pool.In("east-b").Replicas; a != 3 || b != 2 {
			t.Errorf("%s: got %d and %d replicas, want 3 and 2", zones, a, b)
		}
	}
}

func TestBudget(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ identity, rollout, want string }{
		{"changing", "{}", "1 0"},
		{"changing", "{maxSurge: 0}", "0 1"},
		{"changing", "{maxSurge: 30%, maxUnavailable: 30%}", "2 1"},
		{"changing", "{maxSurge: 150%, maxUnavailable: 9}", "6 4"},
		{"changing", "{maxSurge: 0, maxUnavailable: 10%}", "0 1"},
		{"stable", "{}", "0 1"},
		{"stable", "{maxSurge: 3, maxUnavailable: 2}", "0 2"},
	} {
		pool := mustCompile(t, "identity: changing", "identity: "+test.identity, "{maxSurge: 1, maxUnavailable: 0}", test.rollout).Pool
		if got := fmt.Sprint(pool.Budget()); got != test.want {
			t.Errorf("%s %s: got %s, want %s", test.identity, test.rollout, got, test.want)
		}
	}
}

func TestRefusalsNameTheirField(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ old, updated, field, message string }{
		{"[east-a, east-b]", "[east-a, east-c]", "spec.pool.zones[1]", `no zone "east-c"`},
		{"[east-a, east-b]", "[]", "spec.pool.zones", "at least one zone"},
		{"[east-a, east-b]", "[east-a, east-a]", "spec.pool.zones[1]", "listed twice"},
		{"machineType: small", "machineType: smal", "spec.pool.machineType", `did you mean "small"?`},
		{`image: {name: ubuntu, version: "24.04"}`, `image: {name: ubuntu, version: "22.04"}`, "spec.pool.image", "22.04"},
		{"cloud: lab", "cloud: gone", "spec.pool.cloud", "does not exist"},
		{"disk: 40Gi", "disk: 40GB", "spec.pool.disk", "not a size"},
		{"disk: 40Gi", "disk: 40", "spec.pool.disk", "with its unit"},
		{"disk: 40Gi", "disk: 1e999999999", "spec.pool.disk", "not a size"},
		{"memory: 4Gi", "memory: 512m", "spec.machineTypes[0].memory", "less than 1Mi"},
		{"cpus: 2", "cpus: 999", "spec.machineTypes[0].cpus", "1 to 768"},
		{"maxSurge: 1", "maxSurge: 0", "spec.rollout.maxUnavailable", "both 0"},
		{"maxSurge: 1", "maxSurge: -1", "spec.rollout.maxSurge", "not an amount"},
		{"identity: changing", "identity: stable", "spec.rollout.maxUnavailable", "deleted before it is rebuilt"},
		{"replicas: 4", "replicas: 10", "spec.pool.replicas", "3 to 9"},
		{"max: 9", "max: 2", "spec.pool.max", "below the min"},
		{"[sshPublicKeys]", "[sshKeys]", "spec.pool.ignoreChanges[0]", "sshPublicKeys"},
		{"credentials: vcenter", "credentials: gone", "spec.vsphere.credentials", "does not exist"},
		{"username: rollcall", "user: rollcall", "spec.vsphere.credentials", "no value username"},
		{"https://vcenter", "https://root:secret@vcenter", "spec.vsphere.url", "no place for an account"},
		{"insecure: false", "thumbprint: 4C:3D", "spec.vsphere.thumbprint", "not a SHA-1 or SHA-256"},
		{"  pool:", "  nodes: {a: {}}\n  pool:", "spec.pool", "either nodes or a pool"},
	} {
		_, err := compile(t, test.old, test.updated)
		if err == nil || !strings.Contains(err.Error(), " "+test.field+": ") || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s: got %v, want %q at %s", test.updated, err, test.message, test.field)
		}
	}
}
