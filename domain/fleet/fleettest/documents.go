package fleettest

import (
	"fmt"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

// The playbooks of Basics. Any other succeeds and changes nothing.
const (
	// Site writes a machine's File.
	Site = "site"
	// Drain deletes it.
	Drain = "drain"
	// Health fails on a machine that is Sick.
	Health = "health"
)

// Checked is the part of a rollout policy that finds sick machines at once. A check {tcp: "{name}:80"} does once its time is up.
const Checked = "checks: [{playbook: " + Health + "}]"

// Basics is the documents that Hosts and Pool need. The password is "first".
var Basics = Playbook(Site) + Playbook(Drain) + Playbook(Health) + Password("first") +
	documenttest.YAML(document.KindSecret, "vcenter", "values: {username: rollcall, password: vcenter-password}") +
	documenttest.YAML(document.KindApplication, "store", "storage: {data: 1G}") +
	documenttest.YAML(document.KindCloud, "lab", `vsphere: {url: "https://vcenter.invalid", credentials: vcenter, folder: vms, network: lan},
		zones: [{name: a, datacenter: dc, computeCluster: a, datastore: ds}, {name: b, datacenter: dc, computeCluster: b, datastore: ds}],
		machineTypes: [{name: small, cpus: 2, memory: 4Gi}],
		images: [{name: old, template: old}, {name: new, template: new}, {name: newest, template: newest}]`)

// Playbook returns the document of one. Only its name matters to the machines.
func Playbook(name string) string {
	return documenttest.YAML(document.KindPlaybook, name, `inline: "- {hosts: all, tasks: [{name: `+name+`, ping: }]}"`)
}

// Password returns the Secret db, which gives every machine the variable password.
func Password(password string) string {
	return documenttest.YAML(document.KindSecret, "db", fmt.Sprintf("values: {password: %q}", password))
}

// Hosts returns a node set of listed nodes, whose names are separated by spaces. More are further fields of its spec.
func Hosts(set, release, nodes string, more ...string) string {
	var entries []string
	for name := range strings.FieldsSeq(nodes) {
		entries = append(entries, name+": {}")
	}
	return nodeSet(set, release, "", append([]string{"nodes: {" + strings.Join(entries, ", ") + "}"}, more...))
}

// Pool returns a pool in zone a, of an image that is old, new or newest. Unless disks is empty, each
// VM has a data disk, and disks says whether to keep or delete it. More are further fields of its spec.
func Pool(set, release, image string, replicas int, disks document.DiskPolicy, more ...string) string {
	var template string
	pool := fmt.Sprintf("cloud: lab, zones: [a], machineType: small, image: {name: %s}, min: 0, max: 9, replicas: %d", image, replicas)
	if disks != "" {
		template = ", applications: [store]"
		pool += ", dataDisks: " + string(disks)
	}
	return nodeSet(set, release, template, append([]string{"pool: {" + pool + "}"}, more...))
}

func nodeSet(set, release, template string, fields []string) string {
	common := fmt.Sprintf("playbooks: [%s], template: {vars: {release: %q}, varsFrom: [{secret: db}]%s}, ", Site, release, template)
	return documenttest.YAML(document.KindNodeSet, set, common+strings.Join(fields, ", "))
}
