package demo

import (
	"net"
	"path/filepath"
	"slices"
	"testing"

	"rollcall/domain/driver/vsphere/vcsim"
)

func TestTheSimulatedVCenterOutlastsARestart(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "vcenter.json")
	first, err := startVCenter(file)
	if err != nil {
		t.Fatal(err)
	}
	vm := vcsim.SavedVM{Name: "web-1", ID: "5f0c1c1e-7d0b-4c56-9d55-0b6f4c3a2e10", CPUs: 2, ExtraConfig: map[string]string{"rollcall.owner": "us"}, Running: true}
	if err := first.Restore(t.Context(), []vcsim.SavedVM{vm}); err != nil {
		t.Fatal(err)
	}
	first.Close()
	if squatter, err := net.Listen("tcp", first.state.Address); err == nil { // otherwise another has it
		defer squatter.Close()
	}

	second, err := startVCenter(file)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	vms, err := second.Save(t.Context())
	restored := slices.ContainsFunc(vms, func(got vcsim.SavedVM) bool {
		return got.ID == vm.ID && got.Running && got.ExtraConfig["rollcall.owner"] == "us"
	})
	if err != nil || len(vms) != 1 || !restored || !second.moved {
		t.Errorf("got %+v and %v, and moved is %t", vms, err, second.moved)
	}
}
