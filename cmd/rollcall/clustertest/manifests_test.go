//go:build vms

package clustertest

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
)

const ownPool = `
apiVersion: rollcall/v1
kind: Secret
metadata: {name: vcenter}
spec: {values: {username: rollcall, password: not-a-real-password}}
---
apiVersion: rollcall/v1
kind: Cloud
metadata: {name: Test_Lab}
spec:
  vsphere: {url: "https://vcenter.invalid/sdk", credentials: vcenter, folder: vms, network: lan}
  zones: [{name: East_A, datacenter: dc, computeCluster: a, datastore: ds}, {name: b, datacenter: dc, computeCluster: b, datastore: ds}]
  machineTypes: [{name: small, cpus: 2, memory: 4Gi, nestedVirtualization: true}]
  images: [{name: ubuntu, template: ubuntu}]
---
apiVersion: rollcall/v1
kind: Application
metadata: {name: osd}
spec: {storage: {devices: "10G,2"}}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: web-tier}
spec:
  template: {applications: [osd]}
  rollout: {maxSurge: 25%, maxUnavailable: 1}
  pool:
    cloud: Test_Lab
    zones: [East_A, b]
    machineType: small
    image: {name: ubuntu}
    min: 3
    portGroups: [lan, storage]
    drainTimeout: 90s
    labels: {rack: "4"}
    taints: [{key: dedicated, value: web, effect: NoSchedule}]
    userData: "#cloud-config\npackages: [jq]\n"
`

// downloads saves documents on a server of their own, and returns the mcm download of each pool.
func downloads(t *testing.T, documents string) (manifests []string) {
	s := servertest.Start(t)
	defer s.Stop()
	for _, set := range s.Apply(documents).NodeSets {
		manifests = append(manifests, s.Do("GET /nodesets/"+set.Name+"/classes?format=mcm&reveal=true", "").Want(http.StatusOK).Body)
	}
	if len(manifests) == 0 {
		t.Fatalf("there is no %s in\n%s", document.KindNodeSet, documents)
	}
	return manifests
}

func TestAClusterAcceptsTheDownloads(t *testing.T) {
	manifests := downloads(t, ownPool)
	own := manifests[0]
	imports := must(filepath.Glob("../../../domain/dialect/gardener/testdata/[0-9]*/input.yaml"))
	for _, file := range append(imports, "../../../domain/dialect/deckhouse/testdata/node-group.yaml") {
		manifests = append(manifests, downloads(t, string(must(os.ReadFile(file))))...)
	}
	releases := must(filepath.Glob(installed + "/definitions/*"))
	if len(releases) == 0 || len(imports) == 0 {
		t.Fatal("there are no definitions or no pools; run .ci/install cluster")
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			c := startCluster(t)
			c.define(release)
			for _, manifest := range manifests {
				if err := c.apply(manifest); err != nil {
					t.Error(err)
				}
			}
			live := must(c.call(http.MethodGet, machineAPI+"/namespaces/test-lab/machinedeployments", ""))
			for _, want := range []string{`"name":"web-tier-east-a"`, `"drainTimeout":"1m30s"`, `"effect":"NoSchedule"`, `"rack":"4"`, "checksum/machine-class"} {
				if !strings.Contains(live, want) {
					t.Errorf("the cluster has no %s in %s", want, live)
				}
			}
			if err := c.apply(strings.ReplaceAll(own, "minReadySeconds", "readySeconds")); err == nil {
				t.Error("the cluster takes a field that its definitions lack, so it proves nothing")
			}
		})
	}
}
