package api_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/cmd/rollcall/servertest"
)

func domainSample(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../domain/" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestClassesAreDownloadedWithTheAccountMasked(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(domainSample(t, "machineclass/testdata/pool.yaml"), doc("NodeSet", "listed", ""))
	s.Do("GET /nodesets/workers/classes", "").Want(http.StatusOK, "className: workers-east-b")
	s.Do("GET /nodesets/workers/classes?format=gardener", "").Want(http.StatusOK, `"vspherePassword": "********"`)
	s.Do("GET /nodesets/workers/classes?format=gardener&reveal=true", "").Want(http.StatusOK, "not-a-real-password")
	s.Do("GET /audit", "").Want(http.StatusOK, "classes of NodeSet workers")
	s.Do("GET /nodesets/workers/classes?format=mmc", "").Want(http.StatusUnprocessableEntity, "mcm")
	s.Do("GET /nodesets/listed/classes", "").Want(http.StatusNotFound, "only a pool")
}

func TestAFaultyPoolSavesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	faulty := strings.NewReplacer("[east-a, east-b]", "[east-a, west]", "machineType: small", "machineType: huge", `image: {name: ubuntu, version: "24.04"}`, "image: {name: plan9}",
		"disk: 40Gi", "disk: 40GB", "maxSurge: 1", "maxSurge: 0").Replace(domainSample(t, "machineclass/testdata/pool.yaml"))
	s.Do("POST /apply", faulty).Want(http.StatusUnprocessableEntity,
		"spec.pool.zones[1]", "spec.pool.machineType", "spec.pool.image", "spec.pool.disk", "spec.rollout.maxUnavailable")
	s.Do("GET /clouds/lab", "").Want(http.StatusNotFound)
	s.Do("GET /secrets/vcenter", "").Want(http.StatusNotFound)
}

func TestAnImportedWorkerKeepsGardenersValues(t *testing.T) {
	t.Parallel()
	const sample = "dialect/gardener/testdata/08-labels-taints-settings/"
	s := servertest.Start(t)
	s.Apply(domainSample(t, sample+"input.yaml"))
	var want any
	if err := json.Unmarshal([]byte(domainSample(t, sample+"expected.json")), &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, servertest.Get[any](s.Client, "/nodesets/web/classes?format=gardener&reveal=true")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASavedNodeGroupFollowsTheChecksumProtocol(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	group := domainSample(t, "dialect/deckhouse/testdata/node-group.yaml")
	deployment := func(manifests servertest.Response) string {
		_, last, _ := strings.Cut(manifests.Want(http.StatusOK).Body, "---\n")
		return last
	}
	s.Apply(group)
	live := deployment(s.Do("GET /nodesets/worker/classes?format=mcm", ""))
	s.Apply(strings.Replace(group, "numCPUs: 2", "numCPUs: 6", 1))
	s.Do("POST /nodesets/worker/classes?format=checksums", live).Want(http.StatusOK, `"nodeGroup": "worker"`)
	s.Do("POST /nodesets/worker/classes?format=mcm", live).Want(http.StatusOK, "numCpus: 6", live)
	if deployment(s.Do("POST /nodesets/worker/classes?format=mcm&assign=true", live)) == live {
		t.Error("assigning left the old checksum")
	}
	s.Do("POST /nodesets/worker/classes?format=mcm", group).Want(http.StatusUnprocessableEntity, "expected a MachineDeployment")
	s.Do("POST /nodesets/worker/classes?assign=true", live).Want(http.StatusUnprocessableEntity, "format mcm")
}
