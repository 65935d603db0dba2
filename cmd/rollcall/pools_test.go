package main

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/rollout"
)

func TestTheCommandLineNamesDisksThatAreLeftOutOrLeftBehind(t *testing.T) {
	t.Parallel()
	s, vcenter := newSession(t), vcsimtest.Start(t)
	documents := vcenter.CloudYAML() + documenttest.YAML(document.KindNodeSet, "store",
		"template: {base: noble, volumes: [{size: 10G}]}, pool: {cloud: lab, zones: [east-a], portGroups: [VM Network, DC0_DVPG1], replicas: 1}")
	for _, format := range []string{"gardener", "mcm"} {
		_, _, warnings := offline(t, documents, "render classes -f - -o "+format)
		if !strings.Contains(warnings, "leaves out volumes/0") || !strings.Contains(warnings, "further cards on DC0_DVPG1") {
			t.Errorf("%s warns of:\n%s", format, warnings)
		}
	}
	s.Apply(documents)
	s.RollOut("store", rollout.Succeeded)
	s.Apply(strings.Replace(documents, "replicas: 1", "replicas: 0", 1))
	s.RollOut("store", rollout.Succeeded)
	s.rollcall("delete nodeset store", 0, "Deleted nodeset store.", "It leaves the spare disks of store-east-a-1 (volumes/0, 10Gi on LocalDS_0)")
}
