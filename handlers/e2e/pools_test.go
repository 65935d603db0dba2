package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a-h/templ"
	"github.com/google/uuid"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/vsphere"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
	"rollcall/web"
)

// startPool returns a server whose pool web has a small VM in each of two zones.
func startPool(t *testing.T) (*servertest.Server, *vcsimtest.VCenter) {
	t.Helper()
	vcenter := vcsimtest.Start(t)
	s := startServer(t)
	s.Apply(vcenter.CloudYAML(), documenttest.YAML(document.KindNodeSet, "web",
		`pool: {cloud: lab, zones: [east-a, east-b], machineType: small, image: {name: ubuntu, version: "24.04"}, min: 2, max: 5}`))
	s.RollOut("web", rollout.Succeeded)
	return s, vcenter
}

// wantVMs compares what the simulator has with "name/CPUs name/CPUs".
func wantVMs(t *testing.T, vcenter *vcsimtest.VCenter, want string) {
	t.Helper()
	var got []string
	for _, vm := range vcenter.VMs() {
		got = append(got, fmt.Sprintf("%s/%d", vm.Name, vm.CPUs))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the simulator has %v, want %s", got, want)
	}
}

func TestChangingAMachineTypeAndFollowingTheReplacement(t *testing.T) {
	t.Parallel()
	s, vcenter := startPool(t)
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/edit")
	p.fill("Machine type", "huge")
	p.sees(p.panel("Preview"), "spec.pool.machineType", `no machine type "huge"`)
	p.fill("Machine type", "large")
	p.sees(p.panel("Preview"), "2 replaced, 0 untouched", "pool.machineType", "machineType.memory", "32Gi")
	p.click(p.panel("Preview").GetByText("Classes"))
	p.sees(p.panel("Preview"), "large: 8 CPUs, 32Gi of memory", "DC0_C1", "machineType.cpus")
	p.audit()
	p.press("Save")
	p.sees(p.panel("Pool"), "2 machines available, of 2 wanted", "2 old class")

	// The first new VM is held at its power button, so that the page can be read halfway.
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	t.Cleanup(release)
	vcenter.Observe(func(method string) {
		if method == "PowerOnVM_Task" {
			<-held
		}
	})
	p.press("Roll out")
	p.press("Roll out to 2 machines")
	p.sees(p.panel("Old and new machines"), "2 machines available", "at least 2 stay available and at most 3 exist")
	p.sees(p.row("web-east-a-2"), "east-a", "web-east-a-1", "Available", "Creating")
	p.sees(p.row("web-east-b-2"), "east-b", "web-east-b-1", "Available", "Not built")
	p.audit()
	p.sees(p.panel("What it changes"), "machineType.cpus")
	release()
	p.sees(p.row("web-east-b-2"), "Destroyed", "Built")
	s.Await("web", 2, rollout.Succeeded)
	wantVMs(t, vcenter, "web-east-a-2/8 web-east-b-2/8")

	p.open("/nodesets/web")
	p.follow("Classes")
	p.follow("gardener")
	p.reads(`"numCpus": 8`, `"vspherePassword": "`+document.Mask)
	p.audit()
}

func TestScalingAndReplacingDoWhatTheirDialogsSay(t *testing.T) {
	t.Parallel()
	s, vcenter := startServer(t), vcsimtest.Start(t)
	save := func(disks string) {
		s.Apply(vcenter.CloudYAML(), documenttest.YAML(document.KindApplication, "db", "storage: {data: 10G}"),
			documenttest.YAML(document.KindNodeSet, "web", `template: {applications: [db]}, pool: {cloud: lab, zones: [east-a, east-b],
			  machineType: small, image: {name: ubuntu, version: "24.04"}, min: 2, max: 5, dataDisks: `+disks+`}`))
	}
	save("delete")
	s.RollOut("web", rollout.Succeeded)
	p := signIn(t, s, "admin")
	p.open("/nodesets/web")
	p.press("Scale")
	p.fill("Machines", "3")
	p.sees(p.front(), "1 added, 2 untouched", "web-east-a-2")
	p.press("Scale pool")
	p.sees(p.row("web-east-a-2"), "None", "Built")
	s.Await("web", 2, rollout.Succeeded)
	wantVMs(t, vcenter, "web-east-a-1/2 web-east-a-2/2 web-east-b-1/2")

	disks := map[string]string{}
	for _, name := range vcenter.Names() {
		disks[name] = vcenter.DiskFiles(name)[1]
	}
	p.open("/nodesets/web")
	p.press("Scale")
	p.fill("Machines", "2")
	p.sees(p.role("list", "Disks that are deleted"), "db/data/0 (10 GiB)")
	named, err := p.role("list", "Disks that are deleted").InnerText()
	p.must(err)
	p.audit()
	// The server asks for the tick even if the browser does not.
	p.tolerate("status of 422")
	p.evaluate(`document.querySelector("#decision [required]").required = false`)
	p.press("Scale pool")
	p.sees(p.front(), "Nothing was started. Tick the box")
	p.click(p.field("Delete these disks and all that is on them"))
	p.press("Scale pool")
	p.sees(p.panel("What it changes"), named)
	s.Await("web", 3, rollout.Succeeded)
	for name, file := range disks {
		if lost := strings.Contains(named, name); vcenter.HasFile(file) == lost || slices.Contains(vcenter.Names(), name) == lost {
			t.Errorf("the dialog said %q; there are %v, and that %s's disk exists is %t", named, vcenter.Names(), name, vcenter.HasFile(file))
		}
	}

	save("keep")
	p.open("/machines/web-east-b-1")
	p.sees(p.panel("Virtual machine"), "east-b", "small, ubuntu 24.04")
	p.press("Replace")
	p.sees(p.front(), "1 replaced, 1 untouched", "web-east-b-1 with web-east-b-2", "move", "1 unavailable")
	p.audit()
	p.press("Replace this machine")
	p.sees(p.row("web-east-b-1"), "Destroyed", "Built")
	s.Await("web", 4, rollout.Succeeded)
	if got := vcenter.DiskFiles("web-east-b-2")[1]; got != disks["web-east-b-1"] || slices.Contains(vcenter.Names(), "web-east-b-1") {
		t.Errorf("there are %v, and the new VM has the disk %s, want %s", vcenter.Names(), got, disks["web-east-b-1"])
	}
}

func TestWhatIsWrongInACloudIsShown(t *testing.T) {
	t.Parallel()
	s, vcenter := startPool(t)
	cloneWithoutRecord(t, vcenter, "web-east-a-7")
	vcenter.PowerOff("web-east-b-1")
	p := signIn(t, s, "admin")
	p.open("/clouds/lab")
	p.press("Test connection")
	p.sees(p.panel("Connection"), "The vCenter answers")

	p.open("/")
	p.sees(p.panel("Needs you"), "web-east-b-1", "not powered on", "no record of 1 VM")
	p.follow("Review and remove")
	p.sees(p.panel("VMs without a record"), "web-east-a-7")
	p.audit()
	p.press("Remove")
	p.press("Destroy VM")
	p.reads("The VM is destroyed.")
	wantVMs(t, vcenter, "web-east-a-1/2 web-east-b-1/2")

	s.Apply(strings.NewReplacer("LocalDS_0", "lost-datastore", "VM Network", "lost-network", "ubuntu-24.04", "lost-template").Replace(vcenter.CloudYAML()))
	p.press("Test connection")
	p.sees(p.panel("Connection"), "lost-datastore", "lost-network", "lost-template")

	p.open("/clouds/lab/edit")
	p.fill("Default network", "typed-network")
	p.press("Test connection")
	p.reads(`no network "typed-network"`, "LocalDS_0", vcsim.Template)
	p.audit()
	if offered := p.evaluate(`[...document.querySelector('[name="spec.vsphere.network"]').list.options].map(o => o.value).join()`); !strings.Contains(offered, "VM Network") {
		t.Errorf("the field of the network offers %q", offered)
	}
}

// cloneWithoutRecord leaves what restoring an older backup would: a VM with the server's marks.
func cloneWithoutRecord(t *testing.T, vcenter *vcsimtest.VCenter, name string) {
	t.Helper()
	provider, err := vsphere.Driver{}.Connect(t.Context(), pool.Endpoint{
		VSphere:  document.VSphere{URL: vcenter.URL, Thumbprint: vcenter.Thumbprint},
		Username: vcsim.Username, Password: vcsim.Password, Owner: vcenter.VMs()[0].ExtraConfig["rollcall.owner"],
	})
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()
	class := machineclass.Class{Template: vcsim.Template, CPUs: 1, Placement: document.Placement{ComputeCluster: "DC0_C0"}}
	if err := provider.Create(t.Context(), pool.Spec{ID: uuid.NewString(), Name: name, Environment: "default", NodeSet: "web", Class: class}); err != nil {
		t.Fatal(err)
	}
}

// Only a libvirt guest has a console, so its panels are put on the page of a simulated VM.
func TestASerialConsoleIsAccessible(t *testing.T) {
	t.Parallel()
	s, vcenter := startPool(t)
	machine := servertest.Get[fleet.Machine](s.Client, "/machines/"+vcenter.Names()[0])
	p := signIn(t, s, "admin")
	boot := web.Console{Text: strings.Repeat("[    1.234567] "+strings.Repeat("cloud-init=", 30)+"\n", 200)}
	for _, panel := range []templ.Component{web.WholeConsole(boot), web.ConsolePanel(&machine, web.Console{Problem: "The hypervisor did not answer."})} {
		html, err := templ.ToGoHTML(web.WithFrame(t.Context(), &web.Frame{URL: &url.URL{}}), panel)
		p.must(err)
		p.open("/machines/" + machine.Name)
		_, err = p.page.Evaluate(`html => document.querySelector("main").insertAdjacentHTML("beforeend", html)`, string(html))
		p.must(err)
		p.sees(p.panel("Serial console"))
		p.audit()
	}
}
