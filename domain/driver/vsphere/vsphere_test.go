package vsphere_test

import (
	"context"
	"encoding/pem"
	"errors"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/document"
	"rollcall/domain/driver/vsphere"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func endpointOf(vcenter *vcsimtest.VCenter) pool.Endpoint {
	return pool.Endpoint{
		VSphere:  document.VSphere{URL: vcenter.URL, Thumbprint: vcenter.Thumbprint, Credentials: "vcenter"},
		Username: vcsim.Username, Password: vcsim.Password, Owner: "us",
	}
}

func connect(t *testing.T, endpoint pool.Endpoint) pool.Provider {
	t.Helper()
	provider, err := vsphere.Driver{}.Connect(t.Context(), endpoint)
	must(t, err)
	t.Cleanup(provider.Close)
	return provider
}

func start(t *testing.T) (*vcsimtest.VCenter, pool.Provider) {
	t.Helper()
	vcenter := vcsimtest.Start(t)
	return vcenter, connect(t, endpointOf(vcenter))
}

func specOf(name string) pool.Spec {
	return pool.Spec{
		ID: uuid.NewString(), Name: name, Machine: name, Environment: "default", NodeSet: "web", Fingerprint: "v1:abc",
		Tags: map[string]string{"team": "core"},
		Class: machineclass.Class{
			Folder: vcsim.Folder, Template: vcsim.Template, CPUs: 4, MemoryMiB: 2046, DiskGiB: 40,
			Placement: document.Placement{Datacenter: "DC0", ComputeCluster: "DC0_C1", Datastore: "LocalDS_0"},
			Cards:     []machineclass.Card{{PortGroup: "VM Network"}},
		},
	}
}

func TestCreateBuildsTheClass(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	spec := specOf("web-1")
	spec.Addresses = []netip.Addr{netip.MustParseAddr("198.51.100.140")}
	spec.Class.ExtraConfig = map[string]string{"sched.swap.vmxSwapEnabled": "false", "rollcall.owner": "them"}
	spec.Class.SSHPublicKeys, spec.Class.UserData = []string{"ssh-ed25519 AAAA one", "ssh-ed25519 BBBB two"}, "#!/bin/sh\necho hello\n"
	spec.Class.Cards = []machineclass.Card{
		{PortGroup: "DC0_DVPG1", CIDR: netip.MustParsePrefix("198.51.100.128/25"), Gateway: netip.MustParseAddr("198.51.100.129"), DefaultRoute: true},
		{PortGroup: "VM Network"},
	}
	must(t, provider.Create(t.Context(), spec))
	guest, err := provider.AwaitGuest(t.Context(), spec)
	if must(t, err); !cmp.Equal(guest, pool.VM{ID: spec.ID, Name: "web-1", Environment: "default", NodeSet: "web", Address: vcsim.GuestAddress}) {
		t.Errorf("the guest is %+v", guest)
	}

	vm := vcenter.VM("web-1")
	got := []any{vm.On, vm.Cluster, vm.CPUs, vm.MemoryMiB, vm.DisksGiB, vm.Networks, vm.Tags, vm.ExtraConfig["rollcall.class"], vm.ExtraConfig["sched.swap.vmxSwapEnabled"], vm.GuestInfo("userdata")}
	want := []any{true, "DC0_C1", 4, 2048, []int{40}, []string{"DC0_DVPG1", "VM Network"}, spec.Tags, "v1:abc", "false", spec.Class.UserData}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the VM differs (-want +got):\n%s", diff)
	}

	const readAsCloudInit = `import json, sys
from cloudinit.sources import DataSourceVMware as vmware
print(json.dumps(vmware.process_metadata(json.load(sys.stdin))))`
	command := exec.CommandContext(t.Context(), "debian-python3", "-c", readAsCloudInit)
	command.Stdin = strings.NewReader(vm.GuestInfo("metadata"))
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("cloud-init cannot read the metadata: %v\n%s", err, output)
	}
	for _, want := range []string{
		`"local-hostname": "web-1"`, `AAAA one\nssh-ed25519 BBBB`, `"to": "0.0.0.0/0", "via": "198.51.100.129"`,
		`{"macaddress": "` + vm.MACs[0] + `"}, "addresses": ["198.51.100.140/25"]`, `{"macaddress": "` + vm.MACs[1] + `"}, "dhcp4": true`,
	} {
		if !strings.Contains(string(output), want) {
			t.Errorf("cloud-init does not read %s in %s", want, output)
		}
	}
}

func TestCreateResumesAfterAFaultAtAnyStep(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	for _, method := range []string{"CloneVM_Task", "ReconfigVM_Task", "SetField", "PowerOnVM_Task"} {
		spec := specOf("web-1")
		vcenter.Fail(method, 1, simulator.FaultTypeNoPermission)
		wantError(t, provider.Create(t.Context(), spec), "grant the account the privilege System.Modify")
		must(t, provider.Create(t.Context(), spec))
		must(t, provider.Create(t.Context(), spec))
		if vms := vcenter.VMs(); len(vms) != 1 || !vms[0].On || len(vms[0].Networks) != 1 || vms[0].DisksGiB[0] != 40 || vms[0].Tags["team"] != "core" {
			t.Fatalf("after a fault in %s, the simulator has %+v", method, vms)
		}
		must(t, provider.Destroy(t.Context(), spec))
		must(t, provider.Destroy(t.Context(), spec))
		if names := vcenter.Names(); len(names) > 0 {
			t.Fatalf("%v are left", names)
		}
	}
}

func TestDestroyCutsThePowerOfAGuestThatWillNotStop(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	silent, deaf := specOf("silent"), specOf("deaf")
	silent.Class.Template = vcsim.BrokenTemplate
	must(t, errors.Join(provider.Create(t.Context(), silent), provider.Create(t.Context(), deaf)))
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := provider.AwaitGuest(brief, silent); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for a guest that never starts gave %v", err)
	}
	vcenter.Fail("ShutdownGuest", 0, simulator.FaultTypeInvalidState)
	must(t, errors.Join(provider.Destroy(t.Context(), silent), provider.Destroy(t.Context(), deaf)))
	if names := vcenter.Names(); len(names) > 0 {
		t.Errorf("%v are left", names)
	}
}

func TestOthersVMsAreLeftAlone(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	endpoint := endpointOf(vcenter)
	endpoint.Owner = "them"
	ours, theirs := specOf("ours"), specOf("theirs")
	must(t, errors.Join(provider.Create(t.Context(), ours), connect(t, endpoint).Create(t.Context(), theirs)))
	// A copy made by hand has our marks, and an instance UUID of its own.
	folder, err := find.NewFinder(vcenter.Client.Client).Folder(t.Context(), "/DC0/vm/templates")
	must(t, err)
	marks := object.OptionValueListFromMap(vcenter.VM("ours").ExtraConfig)
	vcenter.Await(vcenter.VM("ours").Object.Clone(t.Context(), folder, "copy", types.VirtualMachineCloneSpec{Config: &types.VirtualMachineConfigSpec{ExtraConfig: marks}}))
	vcenter.Await(folder.MoveInto(t.Context(), []types.ManagedObjectReference{vcenter.VM("ours").Object.Reference()}))

	if vms, err := provider.List(t.Context(), nil); err != nil || len(vms) != 1 || vms[0].ID != ours.ID {
		t.Errorf("List gave %+v and %v, want only our VM", vms, err)
	}
	namesake, copied := specOf("theirs"), specOf("copy")
	copied.ID = vcenter.VM("copy").ID
	wantError(t, provider.Create(t.Context(), namesake), "another VM called theirs")
	must(t, provider.Destroy(t.Context(), namesake))
	wantError(t, provider.Destroy(t.Context(), theirs), "left alone")
	wantError(t, provider.Destroy(t.Context(), copied), "left alone")
	wantError(t, provider.Tag(t.Context(), theirs.ID, nil), "left alone")
	if names := vcenter.Names(); !slices.Equal(names, []string{"copy", "ours", "theirs"}) || !vcenter.VM("theirs").On {
		t.Errorf("the simulator has %v", names)
	}
}

func TestTagChangesOnlyItsOwnAttributes(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	spec := specOf("web-1")
	must(t, provider.Create(t.Context(), spec))
	fields := object.NewCustomFieldsManager(vcenter.Client.Client)
	backup, err := fields.Add(t.Context(), "backup", "VirtualMachine", nil, nil)
	must(t, err)
	must(t, fields.Set(t.Context(), vcenter.VM("web-1").Object.Reference(), backup.Key, "nightly"))
	must(t, provider.Tag(t.Context(), spec.ID, map[string]string{"42": "a number", "tier": "gold"}))
	if diff := cmp.Diff(map[string]string{"backup": "nightly", "42": "a number", "tier": "gold"}, vcenter.VM("web-1").Tags); diff != "" {
		t.Errorf("the tags differ (-want +got):\n%s", diff)
	}
}

func TestListShowsTroubleAndNeverHidesAFailure(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	off, silent := specOf("off"), specOf("silent")
	silent.Class.Template = vcsim.BrokenTemplate
	must(t, errors.Join(provider.Create(t.Context(), off), provider.Create(t.Context(), silent)))
	vcenter.PowerOff("off")
	vms, err := provider.List(t.Context(), nil)
	must(t, err)
	got := map[string]pool.Trouble{}
	for _, vm := range vms {
		got[vm.Name] = vm.Trouble
	}
	if diff := cmp.Diff(map[string]pool.Trouble{"off": pool.PoweredOff, "silent": pool.Silent}, got); diff != "" {
		t.Errorf("the troubles differ (-want +got):\n%s", diff)
	}
	vcenter.Fail("RetrievePropertiesEx", 0, simulator.FaultTypeNetworkFailure)
	_, err = provider.List(t.Context(), nil)
	wantError(t, err, "listing VMs")
}

func TestAnExpiredSessionIsRenewed(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	for _, method := range []string{"FindByUuid", "RetrievePropertiesEx", "CloneVM_Task", "WaitForUpdatesEx", "PowerOnVM_Task"} {
		var manager mo.SessionManager
		must(t, vcenter.Client.RetrieveOne(t.Context(), *vcenter.Client.ServiceContent.SessionManager, []string{"sessionList", "currentSession"}, &manager))
		others := slices.DeleteFunc(manager.SessionList, func(s types.UserSession) bool { return s.Key == manager.CurrentSession.Key })
		if len(others) != 1 {
			t.Fatalf("the driver has %d sessions", len(others))
		}
		expired := errors.New("the session never expired")
		var once sync.Once
		vcenter.Observe(func(called string) {
			if called == method {
				once.Do(func() { expired = vcenter.Client.SessionManager.TerminateSession(t.Context(), []string{others[0].Key}) })
			}
		})
		spec := specOf(method)
		must(t, provider.Create(t.Context(), spec))
		vms, err := provider.List(t.Context(), nil)
		vcenter.Observe(nil)
		if must(t, errors.Join(err, expired)); len(vms) != len(vcenter.VMs()) || !vcenter.VM(method).On {
			t.Fatalf("after an expiry at %s, List gave %+v", method, vms)
		}
	}
}

func TestConnectVerifiesTheVCenter(t *testing.T) {
	t.Parallel()
	vcenter := vcsimtest.Start(t)
	bundle := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: vcenter.Certificate.Raw}))
	tests := map[string]struct {
		edit func(*pool.Endpoint)
		want string
	}{
		"thumbprint":       {edit: func(e *pool.Endpoint) { e.Thumbprint = strings.ToLower(e.Thumbprint) }},
		"CA bundle":        {edit: func(e *pool.Endpoint) { e.Thumbprint, e.CABundle = "", bundle }},
		"insecure":         {edit: func(e *pool.Endpoint) { e.Thumbprint, e.Insecure = "", true }},
		"no path":          {edit: func(e *pool.Endpoint) { e.URL = strings.TrimSuffix(e.URL, "sdk") }},
		"unknown issuer":   {edit: func(e *pool.Endpoint) { e.Thumbprint = "" }, want: "vsphere.caBundle or vsphere.thumbprint"},
		"wrong thumbprint": {edit: func(e *pool.Endpoint) { e.Thumbprint = strings.Repeat("ab", 20) }, want: vcenter.Thumbprint},
		"wrong password":   {edit: func(e *pool.Endpoint) { e.Password = "other" }, want: "password of Secret vcenter"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint := endpointOf(vcenter)
			if test.edit(&endpoint); test.want == "" {
				connect(t, endpoint)
				return
			}
			_, err := vsphere.Driver{}.Connect(t.Context(), endpoint)
			wantError(t, err, test.want)
			if pool.IsAway(err) {
				t.Error("a rollout would wait for this to pass")
			}
		})
	}
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	_, provider := start(t)
	class := specOf("web-1").Class
	if problems, err := provider.Check(t.Context(), class); len(problems) > 0 || err != nil {
		t.Fatalf("a good class gave %q and %v", problems, err)
	}
	for want, edit := range map[string]func(*machineclass.Class){
		`no datacenter "DC9"`:        func(c *machineclass.Class) { c.Datacenter = "DC9" },
		`no folder "other"`:          func(c *machineclass.Class) { c.Folder = "other" },
		`no cluster "C9"`:            func(c *machineclass.Class) { c.ComputeCluster = "C9" },
		`no host "esx9"`:             func(c *machineclass.Class) { c.HostSystem = "esx9" },
		`no resource pool "gold"`:    func(c *machineclass.Class) { c.ResourcePool = "gold" },
		`no single resource pool`:    func(c *machineclass.Class) { c.ComputeCluster = "" },
		`no datastore "fast"`:        func(c *machineclass.Class) { c.Datastore = "fast" },
		`no datastore cluster "pod"`: func(c *machineclass.Class) { c.DatastoreCluster = "pod" },
		`no network "dmz"`:           func(c *machineclass.Class) { c.Cards = []machineclass.Card{{PortGroup: "dmz"}} },
		`no template "debian"`:       func(c *machineclass.Class) { c.Template = "debian" },
		`cannot shrink to 8 GiB`:     func(c *machineclass.Class) { c.DiskGiB = 8 },
	} {
		edited := class
		edit(&edited)
		if problems, err := provider.Check(t.Context(), edited); err != nil || len(problems) != 1 || !strings.Contains(problems[0], want) {
			t.Errorf("got %q and %v, want one problem with %s", problems, err, want)
		}
	}
}

func TestPlacementOnAHostAndInADatastoreCluster(t *testing.T) {
	t.Parallel()
	vcenter, provider := start(t)
	finder := find.NewFinder(vcenter.Client.Client)
	folder, err := finder.Folder(t.Context(), "/DC0/datastore")
	must(t, err)
	pod, err := folder.CreateStoragePod(t.Context(), "pod")
	must(t, err)
	spec := specOf("web-1")
	spec.Class.Placement = document.Placement{HostSystem: "DC0_C1_H0", DatastoreCluster: "pod"}
	wantError(t, provider.Create(t.Context(), spec), "datastore cluster pod")
	datastore, err := finder.Datastore(t.Context(), "/DC0/datastore/LocalDS_0")
	must(t, err)
	vcenter.Await(pod.MoveInto(t.Context(), []types.ManagedObjectReference{datastore.Reference()}))
	if must(t, provider.Create(t.Context(), spec)); vcenter.VM("web-1").Cluster != "DC0_C1" {
		t.Errorf("the VM is in %s", vcenter.VM("web-1").Cluster)
	}
}
