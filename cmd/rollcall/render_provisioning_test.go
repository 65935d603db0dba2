package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/simplestreams/streamtest"
	"rollcall/domain/fault"
)

func describedMachines(t *testing.T, stdin string, paths ...string) (names []string, err error) {
	t.Helper()
	var report fault.Report
	docs, err := (&input{paths: paths}).read(strings.NewReader(stdin), &report)
	if err != nil {
		t.Fatal(err)
	}
	infos, err := describeMachines(t.Context(), docs, "", &report)
	return slices.Sorted(maps.Keys(infos)), err
}

func TestRenderProvisioningGivesEveryMachineOfTheExamples(t *testing.T) {
	t.Parallel()
	names, err := describedMachines(t, "", "../../domain/provisioning/testdata")
	const want = "ceph-east-a-1 ceph-east-b-1 metal-1 metal-1-lxd-0 workers-east-a-1 workers-east-a-2 workers-east-b-1 workers-east-b-2"
	if got := strings.Join(names, " "); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestRenderProvisioningNamesATamperedIndex(t *testing.T) {
	t.Parallel()
	mirror := streamtest.Start(t)
	mirror.Tamper(streamtest.Index, "Dummy", "Other")
	_, err := describedMachines(t, documenttest.YAML("Cloud", "lab", fmt.Sprintf("imageSources: [{name: mirror, folder: %q, keys: %q}]", mirror.Folder, mirror.Keys))+
		"\n---\n"+documenttest.YAML("NodeSet", "set", "nodes: {one: {cloud: lab, base: noble}}"), "-")
	if !strings.Contains(fmt.Sprint(err), `"mirror" of cloud lab: streams/v1/index.sjson: the signature does not hold`) {
		t.Errorf("error = %v", err)
	}
}
