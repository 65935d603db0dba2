package provisioning_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"rollcall/domain/driver/simplestreams"
	"rollcall/domain/driver/simplestreams/streamtest"
	"rollcall/domain/provisioning"
)

// These are the cases of Juju's own tests, with its defects corrected. The one
// about who may ask is with the API's tests.

var network = doc("Network", "space1", "providerID: first space id, subnets: [{name: a, cidr: 10.10.0.0/24, providerID: subnet-0, zones: [zone0]}]") +
	doc("Network", "space2", `subnets: [{name: a, cidr: 10.10.1.0/24, providerID: subnet-1, zones: [zone1]},
		{name: b, cidr: 10.10.2.0/24, providerID: subnet-2, zones: [zone2]}]`)

var alpha = doc("Network", "alpha", "subnets: [{name: a, cidr: 10.10.9.0/24, providerID: subnet-alpha, zones: [zone-alpha]}]")

const endpoints = "endpoints: [url, db, admin-api, cache, db-client, logging-dir, monitoring-port, foo-bar], "

// model has a plain machine 0, and machine 5 with the given fields.
func model(cloud, machine string) string {
	return doc("Cloud", "controller", "storagePools: [{name: static-pool, provider: static, attributes: {foo: bar}}], "+cloud) +
		doc("NodeSet", "machines", `template: {cloud: controller, base: quantal}, nodes: {"0": {}, "5": {`+machine+"}}")
}

func TestAPlainMachine(t *testing.T) {
	t.Parallel()
	info := compile(t, model("", "")).info("0")
	expect(t, info, `{"constraints": {}, "series": "quantal", "base": {"name": "ubuntu", "channel": "12.10/stable"}, "placement": "", "jobs": ["JobHostUnits"],
		"controller-config": {"controller-uuid": "CONTROLLER"}, "volumes": null, "image-metadata": null, "endpoint-bindings": null, "subnet-zones": null,
		"tags": {"rollcall-controller-uuid": "CONTROLLER", "rollcall-machine-id": "controller-machine-0", "rollcall-model-uuid": "3316560e-6e64-5368-a85d-263b0c759cf9"}}`)
}

func TestVolumes(t *testing.T) {
	t.Parallel()
	volume := func(number, size int, provider, attributes string) string {
		return fmt.Sprintf(`{"volume-tag": "volume-%d", "size": %d, "provider": %q, %s
			"tags": {"rollcall-controller-uuid": "CONTROLLER", "rollcall-model-uuid": "3316560e-6e64-5368-a85d-263b0c759cf9"},
			"attachment": {"volume-tag": "volume-%[1]d", "machine-tag": "machine-5", "provider": %[3]q}}`, number, size, provider, attributes)
	}
	const attributes = `"attributes": {"foo": "bar"},`
	for machine, want := range map[string]string{
		"constraints: cores=123 mem=8G, placement: valid, volumes: [{size: 1000, pool: static-pool}, {size: 2000M, pool: static-pool}]": `{
			"constraints": {"cores": 123, "mem": 8192}, "placement": "valid",
			"volumes": [` + volume(0, 1000, "static", attributes) + "," + volume(1, 2000, "static", attributes) + "]}",
		"volumes: [{size: 1000, pool: loop}, {size: 1000, pool: static}]": `{"volumes": [` + volume(1, 1000, "static", "") + "]}",
		"volumes: [{size: 1000, pool: modelscoped}, {size: 1000, pool: modelscoped, id: vol-ume}, {pool: static, id: vol-in, attached: true}]": `{
			"volumes": [` + volume(0, 1000, "modelscoped", "") + `],
			"volume-attachments": [{"volume-tag": "volume-1", "machine-tag": "machine-5", "volume-id": "vol-ume", "provider": "modelscoped"}]}`,
		"constraints: root-disk-source=static-pool": `{"root-disk": {"volume-tag": "", "size": 0, "provider": "static", "attributes": {"foo": "bar"}}}`,
	} {
		expect(t, compile(t, model("", machine)).info("5"), want)
	}
}

func TestSpacesAndBindings(t *testing.T) {
	t.Parallel()
	const (
		bound    = "bindings: {url: space1, db: space2}"
		toAlpha  = endpoints + "bindings: {url: alpha, db: alpha}"
		unit     = "applications: [wordpress], "
		subnets2 = `"subnet-1": ["zone1"], "subnet-2": ["zone2"]`
	)
	for _, c := range []struct{ more, application, machine, want string }{
		{"", "", `constraints: "cores=123 mem=8G spaces=^space1,space2"`, `{"subnets-to-zones": {` + subnets2 + `}}`},
		{"", "", `constraints: "spaces=space1,space2"`, `{"subnet-zones": {"subnet-0": ["zone0"], ` + subnets2 + `},
			"space-subnets": {"space1": ["subnet-0"], "space2": ["subnet-1", "subnet-2"]}}`},
		{"", bound, unit, `{"endpoint-bindings": {"url": "first space id", "db": "space2"}}`},
		{alpha, endpoints + bound, unit, `{
			"endpoint-bindings": {"url": "first space id", "db": "space2", "": "alpha", "admin-api": "alpha", "cache": "alpha",
				"db-client": "alpha", "logging-dir": "alpha", "monitoring-port": "alpha", "foo-bar": "alpha"},
			"space-subnets": {"alpha": ["subnet-alpha"], "space1": ["subnet-0"], "space2": ["subnet-1", "subnet-2"]},
			"subnet-zones": {"subnet-alpha": ["zone-alpha"], "subnet-0": ["zone0"], ` + subnets2 + `}}`},
		{"", toAlpha, unit, `{"subnet-zones": null, "space-subnets": null}`},
		{alpha, toAlpha, unit + "constraints: spaces=alpha", `{"subnet-zones": {"subnet-alpha": ["zone-alpha"]}, "space-subnets": {"alpha": ["subnet-alpha"]}}`},
	} {
		expect(t, compile(t, network, c.more, doc("Application", "wordpress", c.application), model("", c.machine)).info("5"), c.want)
	}
}

func TestASpaceWithoutUsableSubnetsFailsOnlyItsMachine(t *testing.T) {
	t.Parallel()
	others := network + doc("Network", "empty", "subnets: []") + doc("Network", "bare", "subnets: [{name: a, cidr: 10.10.8.0/24}]") +
		doc("Application", "wordpress", endpoints+"bindings: {url: space1, db: space2}")
	for machine, want := range map[string]string{
		"constraints: spaces=empty": "cannot match subnets to zones: space empty has no subnets",
		"constraints: spaces=bare":  "space bare has no subnet with both a providerID and zones",
		"applications: [wordpress]": "space alpha has no subnets",
	} {
		w := compile(t, others, model("", machine))
		_, err := w.describe("5")
		expectText(t, err, want)
		expectText(t, w.warnings, want)
		expect(t, w.info("0"), `{"series": "quantal"}`)
	}
}

func TestAnUnknownSpaceOrAnExcludedBindingIsRefused(t *testing.T) {
	t.Parallel()
	expectText(t, refusal(t, model("", "constraints: spaces=missing")), "spec.nodes.5.constraints: cannot match subnets to zones: space missing not found")
	expectText(t, refusal(t, doc("Application", "unused", "bindings: {db: missing}")), "spec.bindings.db: space missing not found")
	expectText(t, refusal(t, network, alpha, doc("Application", "wordpress", endpoints+"bindings: {url: space1, db: space2}"),
		model("", "applications: [wordpress], constraints: spaces=^space1")), "space space1 is excluded", `wordpress's endpoint "url"`)
	expectText(t, refusal(t, network, model("", "networks: [{name: space1, address: 10.10.0.5}], constraints: spaces=^space1")), "lists it under networks")
}

func TestAProfileIsListedAndItsUnitTagged(t *testing.T) {
	t.Parallel()
	info := compile(t, doc("Application", "lxd-profile", `lxdProfile: {config: {security.nesting: "true"}}`), model("", "applications: [lxd-profile]")).info("5")
	expect(t, info, `{"charm-lxd-profiles": ["rollcall-controller-lxd-profile-0"], "endpoint-bindings": null}`)
	expect(t, info.Tags, `{"rollcall-units-deployed": "lxd-profile/0"}`)
}

func TestUserDataReturnsAsWritten(t *testing.T) {
	t.Parallel()
	const settings = `{"packages": ["python-keystoneclient", "jq"], "preruncmd": ["b", "a"], "postruncmd": ["d", "c"], "package_upgrade": false}`
	expect(t, compile(t, model("defaults: {cloudInit: "+settings+"}", "")).info("5"), `{"cloudinit-userdata": `+settings+"}")
}

// withSources compiles a model whose sources have been read.
func withSources(t *testing.T, cloud string, sources ...string) *world {
	t.Helper()
	w := compile(t, model(cloud+"defaults: {imageStream: daily}, imageSources: ["+strings.Join(sources, ", ")+"]", ""))
	w.catalogue = provisioning.Catalogue{}
	machine := w.machine("0")
	for _, query := range machine.Provisioning.Queries(machine.Host) {
		images, err := simplestreams.New(&http.Client{}).Images(t.Context(), query)
		w.catalogue[query] = provisioning.Listing{}.Then(images, err, time.Now())
	}
	return w
}

func signed(name string, priority int, mirror *streamtest.Mirror) string {
	return fmt.Sprintf("{name: %s, priority: %d, url: %q, keys: %q}", name, priority, mirror.URL, mirror.Keys)
}

func TestImagesComeFromASignedSource(t *testing.T) {
	t.Parallel()
	image := func(id, region string) string {
		return fmt.Sprintf(`{"image-id": %q, "region": %q, "os": "ubuntu", "version": "12.10", "series": "quantal", "arch": "amd64", "virt-type": "pv",
			"root-storage-type": "ebs", "stream": "daily", "source": "default cloud images", "priority": 10}`, id, region)
	}
	w := withSources(t, "", signed("default cloud images", 10, streamtest.Start(t)))
	// The second machine is answered from what was stored for the first.
	for _, name := range []string{"0", "5"} {
		expect(t, w.info(name), `{"image-metadata": [`+image("ami-1126745463", "another_dummy_region")+","+image("ami-26745463", "dummy_region")+"]}")
	}
}

func TestAnEmptySourceIsNoError(t *testing.T) {
	t.Parallel()
	info := withSources(t, "", fmt.Sprintf("{name: empty, folder: %q, unsigned: true}", t.TempDir())).info("0")
	expect(t, info, `{"image-metadata": null}`)
	expectText(t, info.Warnings, `"empty"`, "there is no index")
}

func TestAStoredImageEndsTheSearch(t *testing.T) {
	t.Parallel()
	mirror := streamtest.Start(t)
	images := withSources(t, `images: [{name: ubuntu, version: "12.10", template: own}], `, signed("mirror", 99, mirror)).info("0").ImageMetadata
	if len(images) != 1 || images[0].ID != "own" || mirror.Requests.Load() != 0 {
		t.Errorf("got %v after %d requests", images, mirror.Requests.Load())
	}
}

func TestABrokenSourceIsShownWhileOthersAnswerByPriority(t *testing.T) {
	t.Parallel()
	good, bad := streamtest.Start(t), streamtest.Start(t)
	bad.Tamper(streamtest.Index, "Dummy", "Other")
	info := withSources(t, "region: dummy_region, ", signed("low", 10, good), signed("tampered", 90, bad), signed("high", 30, good)).info("0")
	if images := info.ImageMetadata; len(images) != 2 || images[0].Source != "high" || images[1].Source != "low" {
		t.Errorf("images = %v, want the higher priority first", images)
	}
	expectText(t, info.Warnings, `"tampered"`, "signature")

	_, err := withSources(t, "", signed("tampered", 90, bad)).describe("0")
	expectText(t, err, `"tampered"`, "index.sjson", "signature")
}
