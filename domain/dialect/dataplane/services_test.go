package dataplane_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const withServices = `
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneNodeSet
metadata: {name: compute}
spec:
  preProvisioned: true
  services: [reboot-os, nova-custom, unknown, hello]
  nodeTemplate: {ansibleSSHPrivateKeySecret: access}
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata: {name: hello}
spec:
  play: |
    hosts: all
    tasks: [{debug: {msg: "{{ x }}"}}]
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata: {name: nova-custom}
spec:
  playbook: osp.edpm.nova
  edpmServiceType: nova
  caCerts: bundle
  configMaps: [tuning]
  dataSources: [{secretRef: {name: access, optional: true}}]
---
apiVersion: v1
kind: Secret
metadata: {name: access}
stringData: {ssh-privatekey: the key}
`

func TestServicesBecomeOrderedPlaybooks(t *testing.T) {
	t.Parallel()
	var report fault.Report
	docs := document.Set{}
	for _, doc := range dialect.Read([]source.File{{Name: "plane.yaml", Content: []byte(withServices)}}, dialect.Options{}, &report) {
		docs[doc.Key()] = doc
	}
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	playbook := func(name string) *document.Playbook {
		return docs[document.KindPlaybook.Key("", name)].Spec.(*document.Playbook)
	}
	set := docs[document.KindNodeSet.Key("", "compute")].Spec.(*document.NodeSet)
	if want := []string{"reboot-os", "nova-custom", "hello"}; !slices.Equal(set.Playbooks, want) {
		t.Errorf("the playbooks are %v, want %v", set.Playbooks, want)
	}
	if got := playbook("reboot-os").Collection; got != "osp.edpm.reboot" {
		t.Errorf("reboot-os runs %s", got)
	}
	if got := playbook("hello").Inline; !strings.HasPrefix(got, "- hosts: all") || !strings.Contains(got, `"{{ x }}"`) {
		t.Errorf("hello is %s", got)
	}
	const folder = "/var/lib/openstack/configs/nova"
	if got, want := playbook("nova-custom").Files, []document.FileSource{{VarSet: "tuning", Folder: folder}, {Secret: "access", Folder: folder, Optional: true}}; !slices.Equal(got, want) {
		t.Errorf("the files of nova-custom are %v, want %v", got, want)
	}
	for _, name := range []string{document.PrivateKeyValue, "ssh-privatekey"} {
		if got, _ := docs[document.KindSecret.Key("", set.Template.SSH.KeySecret)].Spec.(*document.Secret).Values.Get(name); got != "the key" {
			t.Errorf("the key's %s is %q", name, got)
		}
	}
	for _, want := range []string{"service unknown is left out", "reboot-os will run from the collection osp.edpm", "caCerts"} {
		if got := fmt.Sprint(report.Warnings()); !strings.Contains(got, want) {
			t.Errorf("no warning has %q: %s", want, got)
		}
	}
}
