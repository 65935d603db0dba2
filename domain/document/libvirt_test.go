package document_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/revision"
)

const (
	onLibvirt = `libvirt: {uri: "qemu:///system"}`
	hostKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
)

func TestALibvirtCloudIsChecked(t *testing.T) {
	t.Parallel()
	checksum := strings.Repeat("Ab", 32)
	for spec, want := range map[string]string{
		onLibvirt: "",
		`libvirt: {uri: "qemu+unix:///session?socket=/run/a"}`:                                  "",
		`libvirt: {uri: "qemu+ssh://a@b/system", credentials: c, hostKey: "b ` + hostKey + `"}`: "",
		`libvirt: {credentials: c}, zones: [{name: a, uri: "qemu://b/system"}]`:                 "",
		onLibvirt + `, images: [{name: i, template: "https://a/b", sha256: ` + checksum + `}]`:  "",
		`libvirt: {network: default}`:                                                            "the hypervisor's URI is required",
		`libvirt: {uri: "qemu://system"}`:                                                        "expected a URI such as",
		`libvirt: {uri: "qemu+tcp://b/system"}`:                                                  "use qemu: for this server",
		`libvirt: {uri: "qemu+ssh://b/system"}`:                                                  "name the account",
		`libvirt: {uri: "qemu+ssh://a:secret@b/system"}`:                                         "no place for a password",
		`libvirt: {uri: "qemu+ssh://a@b/system?no_verify=1"}`:                                    "the only parameter is socket",
		`libvirt: {uri: "qemu+ssh://a@b/system", credentials: c}`:                                "trusts only the key that is given",
		`libvirt: {uri: "qemu+ssh://a@b/system", credentials: c, hostKey: "SHA256:abc"}`:         "not a public SSH key",
		`libvirt: {uri: "qemu+tls://b/system"}`:                                                  "a Secret with certificate and privateKey",
		`zones: [{name: a, uri: "qemu:///system"}, {name: b}]`:                                   "zone b needs a uri",
		onLibvirt + ", zones: [{name: a, datastore: d}]":                                         "only vSphere knows",
		onLibvirt + ", machineTypes: [{name: s, cpus: 1, memory: 1Gi, syncTimeWithHost: false}]": "only vSphere knows",
		onLibvirt + `, images: [{name: i, template: "https://a/b"}]`:                             "needs its sha256",
		onLibvirt + `, images: [{name: i, template: b.qcow2, sha256: ` + checksum + `}]`:         "only an image that is fetched",
		onVSphere + `, images: [{name: i, template: "https://a/b", sha256: ` + checksum + `}]`:   "vSphere fetches no images",
		onVSphere + ", zones: [{name: a, storagePool: p}]":                                       "a cloud with libvirt.uri",
		onVSphere + ", " + onLibvirt:                                                             "a cloud has one provider",
	} {
		var report fault.Report
		documenttest.Read(cloud(spec), &report)
		documenttest.WantError(t, &report, want)
	}
}

func TestALibvirtZoneFillsItsClass(t *testing.T) {
	t.Parallel()
	compile := func(libvirt, constraints string) *machineclass.Pool {
		var report fault.Report
		text := cloud(libvirt+", zones: [{name: a}, {name: b, storagePool: slow, network: far}], "+
			"machineTypes: [{name: s, cpus: 1, memory: 1Gi}], images: [{name: i, template: t}]") +
			nodeSet("pool: {cloud: lab, zones: [a, b], image: {name: i}, min: 1}, template: {volumes: [{size: 1G}], constraints: '"+constraints+"'}")
		input := inventory.Input{Documents: documenttest.Read(text, &report), Digest: strings.ToUpper}
		revisions, _ := revision.Compile(revision.Input{Input: input}, &report)
		if err := report.Err(); err != nil {
			t.Fatal(err)
		}
		return revisions[0].Pool
	}
	const fast = `libvirt: {uri: "qemu:///system", storagePool: fast}`
	for want, class := range map[string]machineclass.Class{
		"default default default": compile(onLibvirt, "").In("a").Class,
		"fast fast default":       compile(fast, "").In("a").Class,
		"slow slow far":           compile(fast, "").In("b").Class,
		"ssd fast default":        compile(fast, "root-disk-source=ssd").In("a").Class,
	} {
		got := class.Settings[document.LibvirtStoragePool] + " " + class.DataDisks[0].Datastore + " " + class.Cards[0].PortGroup
		if got != want || class.Site().Scope() != class.Zone {
			t.Errorf("in zone %q, the root disk, data disk and card are on %s, want %s", class.Site().Scope(), got, want)
		}
	}
	built := compile(onLibvirt, "").In("a").Class
	if changes := compile(`libvirt: {uri: "qemu:///system?socket=/run/other"}`, "").Outdated(&built); len(changes) > 0 {
		t.Errorf("another way to the hypervisor replaces a VM for %v", changes)
	}
}
