package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/simplestreams/streamtest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/rollout"
)

func TestFromAnApplicationToTheOriginOfAValue(t *testing.T) {
	t.Parallel()
	s, good, tampered := startServer(t), streamtest.Start(t), streamtest.Start(t)
	tampered.Tamper(streamtest.Index, "Dummy", "Other")
	s.Apply(
		documenttest.YAML("Cloud", "basement", fmt.Sprintf(`defaults: {constraints: mem=2G, base: quantal, imageStream: daily},
			imageSources: [{name: good, url: %q, keys: %q}, {name: tampered, url: %q, keys: %q}]`, good.URL, good.Keys, tampered.URL, tampered.Keys)),
		documenttest.YAML("Application", "vpn", "lxdProfile: {config: {security.nesting: true}}"),
		documenttest.YAML("NodeSet", "edge", "template: {cloud: basement}, nodes: {edge-1: {applications: [vpn], constraints: cores=2}}"),
	)
	p := signIn(t, s, "admin")
	p.open("/applications/vpn/edit")
	p.fill("Constraints", "mem=16G")
	p.press("Save")
	p.sees(p.panel("Machines"), "vpn/0")
	p.follow("edge-1")
	p.sees(p.row("vpn (constraints)"), "mem=16384M")
	p.sees(p.row("mem=2048M"), "gives way to mem=16384M", "basement")
	p.reads(`image source "tampered"`, "ami-26745463", "rollcall-basement-vpn-0")
	p.press("Create token")
	p.reads("Copy the token now")
	p.must(expect.Locator(p.role("button", "Create token")).ToHaveCount(0))
	p.audit()
	token, err := p.page.Locator("#new-token").TextContent()
	p.must(err)
	s.As(token).Do("GET /machines/edge-1/seed/user-data", "").Want(http.StatusOK, "hostname: edge-1")
	download, err := p.page.ExpectDownload(func() error { return p.role("link", "user-data").Click() })
	if p.must(err); download.SuggestedFilename() != "user-data" {
		t.Errorf("the seed's file is saved as %s", download.SuggestedFilename())
	}

	p.open("/clouds/basement/images")
	p.press("Read again")
	p.reads("have been read again", "Verified", "the signature does not hold", "ami-trusty")
	p.audit()
}

func TestDeletingSpareDisks(t *testing.T) {
	t.Parallel()
	s, vcenter := startServer(t), vcsimtest.Start(t)
	scaleTo := func(size int) {
		s.Apply(vcenter.CloudYAML(), documenttest.YAML("NodeSet", "store",
			fmt.Sprintf(`template: {base: noble, volumes: [{size: 10G}]}, pool: {cloud: lab, zones: [east-a], min: %d}`, size)))
		s.RollOut("store", rollout.Succeeded)
	}
	scaleTo(2)
	file := vcenter.DiskFiles("store-east-a-2")[1]
	scaleTo(1)
	p := signIn(t, s, "admin")
	p.open("/nodesets/store")
	p.follow("Disks")
	p.sees(p.row("store-east-a-2"), "Spare", "10Gi")
	p.audit()
	p.click(within(p.row("store-east-a-2"), "button", "Delete"))
	p.press("Delete 1 disk")
	if p.reads("The disks are deleted"); vcenter.HasFile(file) {
		t.Errorf("%s is left", file)
	}
}

func TestAPoolsPagesTellTheTruth(t *testing.T) {
	t.Parallel()
	s, vcenter := startServer(t), vcsimtest.Start(t)
	save := func(fields string) {
		s.Apply(vcenter.CloudYAML(), documenttest.YAML("NodeSet", "store", `template: {base: noble, volumes: [{size: 10G}]}, pool: {cloud: lab, `+fields+`}`))
	}
	save("zones: [east-a], machineType: small, replicas: 1")
	s.RollOut("store", rollout.Succeeded)
	p := signIn(t, s, "admin")
	p.open("/nodesets/store")
	p.press("Scale")
	p.sees(p.front(), "0 or more")
	p.fill("Machines", "2")
	p.sees(p.front(), "1 added")
	p.press("Scale pool")
	s.Await("store", 2, rollout.Succeeded)

	save("zones: [east-a, east-b], machineType: large, replicas: 2")
	p.open("/machines/store-east-a-1/provisioning")
	p.sees(p.row("machineType.memory"), "4Gi", "32Gi", "Replaces the VM")
	p.audit()
	p.open("/nodesets/store/classes?format=gardener")
	p.sees(p.row("DC0_C0"), "2 of an old class")
	p.sees(p.row("DC0_C1").Locator("td.number"), "0")
	p.reads("The format gardener cannot express", "leaves out volumes/0")
	p.audit()

	s.Do("POST /nodesets/store/scale", `{"replicas": 0}`).Want(http.StatusCreated)
	s.Await("store", 3, rollout.Succeeded)
	p.open("/nodesets/store")
	p.press("Delete")
	p.sees(p.front(), "spare disks of store-east-a-1", "spare disks of store-east-a-2")
	p.press("Delete node set")
	p.sees(p.row("store-east-a-2"), "Spare", "10Gi")
	for _, machine := range []string{"store-east-a-1", "store-east-a-2"} {
		p.click(within(p.row(machine), "button", "Delete"))
		p.pressAndReload("Delete 1 disk")
	}
	p.reads("No data disks")
}
