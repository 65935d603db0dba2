package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

const (
	gardenerCases  = "../../domain/dialect/gardener/testdata/"
	deckhouseGroup = "../../domain/dialect/deckhouse/testdata/node-group.yaml"
	samplePool     = "../../domain/machineclass/testdata/pool.yaml"
)

// sampleWith reads a file and edits it; each edit is an old text followed by its replacement.
func sampleWith(t *testing.T, path string, edits ...string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.NewReplacer(edits...).Replace(string(content))
	if len(edits) > 0 && edited == string(content) {
		t.Fatalf("%q changes nothing in %s", edits, path)
	}
	return edited
}

func gardenerCasesWith(t *testing.T, file string) []string {
	t.Helper()
	found, _ := filepath.Glob(gardenerCases + "*/" + file)
	if len(found) == 0 {
		t.Fatalf("found no %s", file)
	}
	return found
}

func inputBeside(t *testing.T, path string) string {
	return sampleWith(t, filepath.Join(filepath.Dir(path), "input.yaml"))
}

func TestGardenerValuesAreGardeners(t *testing.T) {
	t.Parallel()
	for _, expected := range gardenerCasesWith(t, "expected.json") {
		direct := inputBeside(t, expected)
		for way, input := range map[string]string{"direct": direct, "converted": offlineOutput(t, direct, "convert -f -")} {
			got := offlineOutput(t, input, "render classes -o gardener -f -")
			if diff := cmp.Diff(exactJSON(t, sampleWith(t, expected)), exactJSON(t, got)); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", expected, way, diff)
			}
		}
	}
}

func TestFaultyGardenerInputIsRefused(t *testing.T) {
	t.Parallel()
	refused := func(input string, mentions ...string) {
		t.Helper()
		status, stdout, stderr := offline(t, input, "render classes -o gardener -f -")
		for _, word := range mentions {
			if status != 1 || stdout != "" || !strings.Contains(strings.ToLower(stderr), word) {
				t.Errorf("exit %d, want 1 and %q in:\n%s", status, word, stderr)
			}
		}
	}
	for _, path := range gardenerCasesWith(t, "error.json") {
		var want struct{ Mentions []string }
		if err := json.Unmarshal([]byte(sampleWith(t, path)), &want); err != nil {
			t.Fatal(err)
		}
		refused(inputBeside(t, path), want.Mentions...)
	}
	const minimal = gardenerCases + "01-minimal/input.yaml"
	refused(sampleWith(t, minimal, "maxSurge: 1", `maxSurge: "25"`), "spec.pools[0].maxsurge")
	refused(sampleWith(t, minimal, "namePrefix: lab", "namePrefix: my_lab"), "nameprefix")
	refused(sampleWith(t, minimal, "memory: 4Gi", "memory: 4Gi\n    storage: {class: standard}"), "storage.size")
	refused(sampleWith(t, minimal, "kind: Shoot", "kind: Seed"), "needs its shoot")
}

func TestGardenerQuantitiesAreParsed(t *testing.T) {
	t.Parallel()
	input := sampleWith(t, gardenerCases+"01-minimal/input.yaml", "cpu: '2'", "cpu: 3000m", "memory: 4Gi", "memory: 1.5Gi\n  - {name: unused, cpu: 500m}",
		"maxSurge: 1", "maxSurge: 0\n    volume: {size: 20480Mi}", "segmentName: demo-segment", "segmentName: 0123")
	got := offlineOutput(t, input, "render classes -o gardener -f -")
	for _, want := range []string{`"numCpus": 3,`, `"memory": 1536,`, `"size": 20`, `"network": "0123"`, `"maxUnavailable": 0`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
}

func TestManifestsAreGardeners(t *testing.T) {
	t.Parallel()
	objects := func(text string) (all []any) {
		for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
			var object any
			if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
				return all
			} else if err != nil {
				t.Fatal(err)
			}
			all = append(all, object)
		}
	}
	for _, expected := range gardenerCasesWith(t, "manifests.yaml") {
		got := offlineOutput(t, inputBeside(t, expected), "render classes -o mcm -f -")
		if diff := cmp.Diff(objects(sampleWith(t, expected)), objects(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", expected, diff)
		}
	}
	if got := offlineOutput(t, "", "render classes -o mcm -f "+gardenerCases+"09-image-lookup-credentials/input.yaml"); strings.Contains(got, "credentialsSecretRef") {
		t.Error("the shared Secret would override the controller's own account")
	}
}

var checksumPattern = regexp.MustCompile(`checksum/machine-class: "?([^"\n]+)`)

func checksumsIn(manifests string) (checksums []string) {
	for _, match := range checksumPattern.FindAllStringSubmatch(manifests, -1) {
		checksums = append(checksums, match[1])
	}
	return checksums
}

// liveDeployments returns the MachineDeployments that applying the input would create.
func liveDeployments(t *testing.T, input string) (live string) {
	for object := range strings.SplitSeq(offlineOutput(t, input, "render classes -o mcm -f -"), "---\n") {
		if strings.Contains(object, "kind: MachineDeployment") {
			live += "---\n" + object
		}
	}
	return live
}

func TestAClassIsAppliedBeforeItsChecksum(t *testing.T) {
	t.Parallel()
	for path, edit := range map[string][]string{samplePool: {"cpus: 2", "cpus: 6"}, deckhouseGroup: {"numCPUs: 2", "numCPUs: 6"}} {
		live, edited := liveDeployments(t, sampleWith(t, path)), sampleWith(t, path, edit...)
		old, fresh := checksumsIn(live), checksumsIn(liveDeployments(t, edited))
		if len(old) == 0 || old[0] == fresh[0] {
			t.Fatalf("%s: the checksums go from %v to %v", path, old, fresh)
		}
		if collected := offlineOutput(t, edited+live, "render classes -o checksums -f -"); !strings.Contains(collected, `"checksum": "`+old[0]) {
			t.Errorf("%s: collected %s, want %s", path, collected, old[0])
		}
		kept := offlineOutput(t, edited+live, "render classes -o mcm -f -")
		if !cmp.Equal(checksumsIn(kept), old) || !strings.Contains(kept, "numCpus: 6") {
			t.Errorf("%s: want the new class with the checksums %v, got:\n%s", path, old, kept)
		}
		if assigned := checksumsIn(offlineOutput(t, edited+live, "render classes -o mcm --assign -f -")); !cmp.Equal(assigned, fresh) {
			t.Errorf("%s: assigned %v, want %v", path, assigned, fresh)
		}
	}
}

func TestLiveDeployments(t *testing.T) {
	t.Parallel()
	group := sampleWith(t, deckhouseGroup, "maxPerZone: 1", "maxPerZone: 3")
	live := liveDeployments(t, group)
	with := func(edits ...string) string { return group + strings.NewReplacer(edits...).Replace(live) }
	for _, test := range []struct{ stdin, arguments, stdout, stderr string }{
		{with("node-group: worker", "node-group: gone"), "-o checksums", "{}\n", ""},
		{strings.Replace(with(), "CloudEphemeral", "Static", 1), "-o checksums", "{}\n", ""},
		{live, "-o checksums", "{}\n", ""},
		{with("node-group: worker", "other: worker"), "-o checksums", "", "has no node-group label"},
		{with("checksum/machine-class", "other"), "-o mcm", "", "has no checksum/machine-class annotation"},
		{with("worker-49966075", "kube-worker-0badcafe"), "-o mcm", "name: kube-worker-0badcafe", ""},
		{with("worker-49966075", "worker-0badcafe", "placeholder-zone", "closed"), "-o mcm", "name: worker-49966075", "is in no zone of worker"},
		{with("replicas: 1", "replicas: 7"), "-o mcm", "replicas: 3", ""},
		{strings.Replace(with(), "    kind: VsphereInstanceClass", "    kind: AWSInstanceClass", 1), "-o mcm --assign", "", "cloud type"},
		{group, "-o json --assign", "", "format mcm"},
		{live, "-o mcm", "", "has no pool"},
	} {
		status, stdout, stderr := offline(t, test.stdin, "render classes -f - "+test.arguments)
		if (status == 1) != (test.stdout == "") || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
			t.Errorf("%s: exit %d, want %q and %q in:\n%s%s", test.arguments, status, test.stdout, test.stderr, stdout, stderr)
		}
	}
}

func TestWhatChangesADeckhouseChecksum(t *testing.T) {
	t.Parallel()
	before := checksumsIn(liveDeployments(t, sampleWith(t, deckhouseGroup)))
	for _, test := range []struct {
		old, updated string
		rolls        bool
	}{
		{"    memoryReservation: 80\n", "", false},
		{"  additionalNetworks: []\n", "", false},
		{"memory: 4097", "memory: 4100", false},
		{"maxPerZone: 1", "maxPerZone: 5", false},
		{"  nodeType:", "  nodeTemplate: {labels: {a: b}}\n  nodeType:", false},
		{"memory: 4097", "memory: 4101", true},
		{"'42'", "'43'", true},
		{"additionalNetworks: []", "additionalNetworks: [dmz]", true},
		{"disableTimesync: false", "disableTimesync: true", true},
		{"cpuLimit: 4000", "cpuLimit: 4001", true},
		{"datastore: ds-a", "datastore: ds-b", true},
	} {
		converted := offlineOutput(t, sampleWith(t, deckhouseGroup, test.old, test.updated), "convert -f -")
		if after := checksumsIn(liveDeployments(t, converted)); cmp.Equal(before, after) == test.rolls {
			t.Errorf("%q to %q: the checksum goes from %v to %v", test.old, test.updated, before, after)
		}
	}
}

func TestDeckhouseClusterSettingsFillIn(t *testing.T) {
	t.Parallel()
	input := sampleWith(t, deckhouseGroup, "    zones:\n    - placeholder-zone\n", "  disruptions: {automatic: {windows: [{from: '22:00', to: '23:30'}]}}\n", "  template: templates/ubuntu\n", "") + `---
{apiVersion: deckhouse.io/v1, kind: VsphereClusterConfiguration, provider: {server: vc.example.test, username: u, password: p}, zones: [a, b], masterNodeGroup: {instanceClass: {template: golden}}}
---
{apiVersion: deckhouse.io/v1, kind: ClusterConfiguration, cloud: {prefix: kube}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: d8-cluster-uuid}, data: {cluster-uuid: id}}
`
	got := offlineOutput(t, input, "convert -f -") + offlineOutput(t, input, "render classes -o mcm -f -")
	for _, want := range []string{"https://vc.example.test/sdk", "min: 2", "maxSurge: 2", `from: "22:00"`, "templateVM: golden", "name: kube-worker-bb6b24bf"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
}

func TestOwnPoolsInEveryFormat(t *testing.T) {
	t.Parallel()
	for format, want := range map[string]string{
		"yaml":     "className: workers-east-b\n    replicas: 2",
		"json":     `"memoryMiB": 4096`,
		"gardener": `"name": "lab-workers-z2-5d4a0"`,
		"mcm":      "name: workers-east-b\n  namespace: lab",
	} {
		got := offlineOutput(t, "", "render classes -f "+samplePool+" -o "+format)
		if !strings.Contains(got, want) || strings.Contains(got, "not-a-real-password") != (format == "gardener") {
			t.Errorf("%s: want %q, and the password only in gardener's values:\n%s", format, want, got)
		}
		if format == "mcm" && strings.Contains(got, "maxSurge: 0") {
			t.Errorf("a zone without any budget would delete before it creates:\n%s", got)
		}
	}
}
