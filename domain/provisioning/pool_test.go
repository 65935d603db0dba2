package provisioning_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

func example(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheExamplePoolIsFittedToItsApplication(t *testing.T) {
	t.Parallel()
	pool := compile(t, example(t, "pool.yaml"), example(t, "provisioning.yaml")).revisions["ceph"].Pool
	for zone, portGroup := range map[string]string{"east-a": "DC0_DVPG0", "east-b": "DC0_DVPG1"} {
		class := pool.In(zone).Class
		expect(t, class, `{"machineType": "large", "dataDisks": [{"name": "osd/devices/0", "sizeMiB": 102400, "datastore": "LocalDS_0"},
			{"name": "osd/devices/1", "sizeMiB": 102400, "datastore": "LocalDS_0"}]}`)
		if len(class.Cards) != 1 || class.Cards[0].PortGroup != portGroup || class.Cards[0].Network != "storage" {
			t.Errorf("cards in %s = %v, want one on %s", zone, class.Cards, portGroup)
		}
	}
}

func lab(cloud, application, template, pool string) string {
	return doc("Cloud", "lab", `vsphere: {network: default}, zones: [{name: a, datastore: local}], images: [{name: ubuntu, version: "24.04", template: noble}],
		storagePools: [{name: fast, provider: vsphere, attributes: {datastore: ssd}}, {name: far, provider: ceph}],
		machineTypes: [{name: huge, cpus: 16, memory: 64Gi}, {name: roomy, cpus: 2, memory: 16Gi}, {name: quick, cpus: 8, memory: 8Gi}, {name: tiny, cpus: 1, memory: 1Gi}], `+cloud) +
		doc("Network", "dhcp", "subnets: [{name: a, cidr: 10.1.0.0/24, zones: [a], providerID: PG}]") +
		doc("Network", "away", "subnets: [{name: b, cidr: 10.2.0.0/24, zones: [b], providerID: PG2}]") +
		doc("Application", "app", application) +
		doc("NodeSet", "pool", "template: {base: noble, applications: [app], "+template+"}, pool: {cloud: lab, zones: [a], min: 1, "+pool+"}")
}

func TestNeedsShapeTheClass(t *testing.T) {
	t.Parallel()
	for application, want := range map[string]string{
		"":                                        `{"machineType": "tiny", "template": "noble", "diskGiB": 20, "cards": [{"portGroup": "default"}]}`,
		"constraints: cores=2":                    `{"machineType": "quick"}`,
		"constraints: mem=16G":                    `{"machineType": "roomy"}`,
		"constraints: mem=9G cores=3":             `{"machineType": "huge"}`,
		"constraints: instance-type=roomy":        `{"machineType": "roomy"}`,
		"constraints: root-disk=30.5G":            `{"diskGiB": 31}`,
		"constraints: root-disk-source=fast":      `{"datastore": "ssd"}`,
		`constraints: root-disk-source=big\ disk`: `{"datastore": "big disk"}`,
		"constraints: image-id=golden":            `{"template": "golden"}`,
		"bindings: {public: dhcp}":                `{"cards": [{"portGroup": "PG"}]}`,
		"storage: {b: fast, a: loop}":             `{"dataDisks": [{"name": "app/b/0", "sizeMiB": 1024, "datastore": "ssd"}]}`,
	} {
		expect(t, compile(t, lab("", application, "", "")).revisions["pool"].Pool.Deployments[0].Class, want)
	}
}

func TestAPoolThatCannotBeBuiltIsRefused(t *testing.T) {
	t.Parallel()
	for application, want := range map[string]string{
		"constraints: cores=20 mem=16G": "no machine type of cloud lab has cores=20 mem=16384M for pool pool; the nearest is huge (16 CPUs, 64Gi)",
		"constraints: arch=arm64":       "no image ubuntu 24.04 for arm64",
		"constraints: spaces=away":      "space away has no subnet with a providerID in zone a",
		"storage: {data: far}":          "storage.data: a pool's disks need the provider vsphere, not ceph",
		"storage: {data: 63T}":          "more than the 62T",
		"storage: {data: 100}":          "at most 45 data disks",
		"storage: {data: 5000}":         "a number without a unit is a count",
	} {
		expectText(t, refusal(t, lab("", application, "", "")), want)
	}
	expectText(t, compile(t, lab("", "constraints: mem=2G virt-type=kvm", "", "machineType: tiny")).warnings,
		"tiny (1 CPUs, 1Gi) does not meet the constraints mem=2048M", "no use for the constraint virt-type")
}

func TestAllButTagsEnterTheClassFingerprint(t *testing.T) {
	t.Parallel()
	const storage = "storage: {a: 1G, b: 2G}"
	before := compile(t, lab("", storage, "", "")).machine("pool-a-1")
	for after, want := range map[string]string{
		lab("", "revision: 2, storage: {b: 2048M, a: '1,1GiB'}", "constraints: mem=512", ""): "replace [] reconfigure []",
		lab("", "storage: {a: 1G, b: 3G}", "", ""):                                           "replace [{dataDisks.app/b/0 2Gi on local 3Gi on local}] reconfigure []",
		lab("", storage, "constraints: spaces=dhcp", ""):                                     `replace [{networks "default" "PG"}]`,
		lab("", storage, "constraints: cores=2", ""):                                         "replace [{pool.machineType tiny quick}",
		lab("defaults: {cloudInit: {packages: [jq]}}", storage, "", ""):                      "replace [{pool.userData",
		lab("defaults: {tags: {team: shop}}", storage, "", ""):                               "replace [] reconfigure [{pool.tags.team  shop}]",
		lab("", "subordinate: true, "+storage, "", ""):                                       "replace [] reconfigure [{applications app }]",
	} {
		machine := compile(t, after).machine("pool-a-1")
		replace, reconfigure := machine.Pool.Outdated(&before.Pool.Deployments[0].Class), revision.Diff(before, machine)
		expectText(t, fmt.Sprint("replace ", replace, " reconfigure ", reconfigure), want)
		if sameClass := machine.Pool.Deployments[0].Fingerprint == before.Pool.Deployments[0].Fingerprint; sameClass != (len(replace) == 0) {
			t.Errorf("%s: the class fingerprint does not follow the reasons", want)
		}
		if sameConfig := machine.Fingerprint(machine.Host) == before.Fingerprint(before.Host); sameConfig != (len(reconfigure) == 0) {
			t.Errorf("%s: the config fingerprint does not follow the reasons", want)
		}
	}
}

func TestAPoolTakesItsTemplateFromASource(t *testing.T) {
	t.Parallel()
	docs := lab("imageSources: [{name: mirror, folder: /srv/images, unsigned: true}]", "", "", `image: {name: ubuntu, version: "22.04"}`)
	query := provisioning.ImageQuery{Source: document.ImageSource{Name: "mirror", Folder: "/srv/images", Unsigned: true, Priority: 20}, Stream: "released"}
	listed := provisioning.Listing{Images: []provisioning.Image{
		{ID: "jammy-arm", OS: "ubuntu", Version: "22.04", Arch: "arm64"}, {ID: "jammy", OS: "ubuntu", Version: "22.04", Arch: "amd64"},
	}}
	with := func(listing provisioning.Listing) *world {
		return compileWith(t, revision.Input{Catalogue: provisioning.Catalogue{query: listing}}, docs)
	}
	down := errors.New("the mirror is down")
	for _, listing := range []provisioning.Listing{listed, listed.Then(nil, down, time.Now())} {
		w := with(listing)
		expect(t, w.revisions["pool"].Pool.Deployments[0].Class, `{"template": "jammy"}`)
		expectText(t, w.warnings, listing.Error)
	}
	expectText(t, with(provisioning.Listing{}.Then(nil, down, time.Now())).err, "pool.image: cloud lab has no image ubuntu 22.04", down.Error())
}
