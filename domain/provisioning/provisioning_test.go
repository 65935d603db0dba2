package provisioning_test

import (
	"fmt"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/document"
	"rollcall/domain/revision"
)

func TestConstraintsMergeWithTheirOrigins(t *testing.T) {
	t.Parallel()
	description, err := compile(t,
		doc("Cloud", "lab", "defaults: {constraints: instance-type=big arch=amd64 container=lxd}"),
		doc("Application", "db", "constraints: mem=16G cores=2 tags=ssd"),
		doc("Application", "web", "constraints: mem=4G cores=4 tags=edge"),
		doc("Application", "logs", "subordinate: true, constraints: mem=64G"),
		doc("NodeSet", "shop", "template: {cloud: lab, applications: [web, db, logs], constraints: cores=8 root-disk=1G}, nodes: {one: {constraints: root-disk=}}"),
	).describe("one")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, description.Info, `{"constraints": {"arch": "amd64", "cores": 8, "mem": 16384, "root-disk": 0, "tags": ["ssd", "edge"]}}`)
	var used []string
	for _, reason := range description.Reasons {
		if reason.Field == "constraints" && reason.Unused == "" {
			used = append(used, reason.Value+" "+reason.Origin.String())
		}
	}
	want := []string{
		"arch=amd64 Cloud lab (defaults.constraints)", "cores=8 NodeSet shop (template.constraints)", "mem=16384M Application db (constraints)",
		"root-disk= NodeSet shop (nodes.one.constraints)", "tags=edge Application web (constraints)", "tags=ssd Application db (constraints)",
	}
	if !slices.Equal(used, want) {
		t.Errorf("reasons = %q\nwant %q", used, want)
	}
	expectText(t, description.Reasons, "mem=4096M Application web (constraints) gives way to mem=16384M")
}

func TestBadNeedsAreRefusedAtTheirField(t *testing.T) {
	t.Parallel()
	shared := doc("Cloud", "lab", "zones: [{name: east-a}, {name: east-b}], machineTypes: [{name: small, cpus: 1, memory: 1Gi}]") +
		doc("Application", "x86", "constraints: arch=amd64") + doc("Application", "arm", "constraints: arch=arm64")
	for node, want := range map[string]string{
		"constraints: mem=4g":                               `one.constraints: bad constraint "mem=4g"`,
		"constraints: instance-type=small mem=":             "one.constraints: the constraints instance-type and mem conflict",
		"constraints: instance-type=smal":                   `no machine type "smal"; did you mean "small"?`,
		"constraints: zones=west":                           `one.constraints: cloud lab has no zone "west"`,
		"placement: zone=east-c":                            `one.placement: cloud lab has no zone "east-c"`,
		"placement: zone=east-a, constraints: zones=east-b": "zone east-a is not among zones=east-b",
		"applications: [x86, arm]":                          "one.applications[0]: x86 cannot share a machine with arm",
		"applications: [nope]":                              "one.applications[0]: Application nope does not exist",
		"applications: [arm/1, arm/1]":                      "one.applications[1]: arm/1 is also under",
		"applications: [arm/one]":                           "is not a unit",
		"cloud: other":                                      "one.cloud: Cloud other does not exist",
		"parent: one":                                       "one.parent: one is inside itself",
		"parent: two":                                       "one.parent: there is no machine two",
		"base: nobel":                                       `did you mean "noble"?`,
		"jobs: [JobHostUnit]":                               `did you mean "JobHostUnits"?`,
		"volumes: [{size: 10g}]":                            `volumes[0].size: "10g" is not a size`,
		"cloudInit: {runcmd: [a]}":                          "use preruncmd or postruncmd",
		"cloudInit: {postruncmd: [a, 7]}":                   "postruncmd[1]: expected text",
		"interfaces: {a: eth 0}":                            "is not a device",
	} {
		expectText(t, refusal(t, shared, doc("NodeSet", "set", "template: {cloud: lab}, nodes: {one: {"+node+"}}")), want)
	}
	compile(t, shared, doc("NodeSet", "set", "nodes: {settled: {applications: [x86, arm], constraints: arch=s390x}}"))
	expectText(t, refusal(t, doc("Application", "app", "lxdProfile: {config: {limits.cpu: 1}, devices: {d: {type: disk}}}")), "config.limits.cpu", "devices.d.type")
	expectText(t, refusal(t, doc("Cloud", "lab", "defaults: {tags: {rollcall-a: b}}, imageSources: [{name: a, url: 'https://a.example.test'}]")),
		"defaults.tags.rollcall-a", "imageSources[0].keys")
}

func TestColocatedApplicationsKeepTheirBindingsAndProfiles(t *testing.T) {
	t.Parallel()
	const profile = "lxdProfile: {config: {security.nesting: true}, devices: {tun: {type: unix-char, path: /dev/net/tun}}}"
	w := compile(t, network, doc("Cloud", "a", ""), doc("Cloud", "a-b", ""),
		doc("Application", "c", "bindings: {db: space1, url: space1}, "+profile),
		doc("Application", "b-c", "bindings: {db: space2}"),
		doc("Application", "b-c.agent", "subordinate: true, bindings: {db: space2}, "+profile),
		doc("NodeSet", "set", "nodes: {one: {cloud: a-b, applications: [c/10, c/2, b-c, b-c.agent]}}"))
	expect(t, w.info("one"), `{"endpoint-bindings": {"b-c:db": "space2", "c:db": "first space id", "url": "first space id"},
		"charm-lxd-profiles": ["rollcall-a--b-b-c.agent-0", "rollcall-a--b-c-0"]}`)
	expect(t, w.info("one").Tags, `{"rollcall-units-deployed": "b-c/0 c/2 c/10"}`)

	machine := w.machine("one")
	var read map[string]any
	if err := yaml.Unmarshal([]byte(machine.Provisioning.Profiles(machine.Host)[1].YAML), &read); err != nil {
		t.Fatal(err)
	}
	expect(t, read, `{"name": "rollcall-a--b-c-0", "config": {"security.nesting": "true"}, "devices": {"tun": {"type": "unix-char", "path": "/dev/net/tun"}}}`)
}

func TestUnitsKeepTheirNumbers(t *testing.T) {
	t.Parallel()
	set := func(nodes string) string {
		return doc("Application", "app", "") + doc("NodeSet", "set", "template: {applications: [app]}, nodes: {"+nodes+"}")
	}
	earlier := compile(t, set("a: {}, b: {}, c: {}")).revisions["set"]
	input := revision.Input{Earlier: map[document.Key]*revision.Revision{document.KindNodeSet.Key("", "set"): earlier}}
	var got []string
	for _, host := range compileWith(t, input, set("new: {}, c: {}, b: {applications: [app/7]}")).revisions["set"].Inventory.Hosts {
		got = append(got, fmt.Sprint(host.Name, host.Units))
	}
	if want := []string{"new[app/0]", "c[app/2]", "b[app/1 app/7]"}; !slices.Equal(got, want) {
		t.Errorf("units = %v, want %v", got, want)
	}
}
