//go:build linux

package vmtest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/driver/libvirt/libvirttest"
	"rollcall/domain/rollout"
)

func TestMain(m *testing.M) {
	ansible.Supervise()
	libvirttest.Main(m)
}

// lab is a server with a pool in a storage pool of its own. Its guests are boot sectors.
type lab struct {
	*servertest.Client
	host       *libvirttest.Host
	set, store string
}

func startLab(t *testing.T, set string) lab {
	t.Helper()
	if !libvirttest.HasCards() {
		t.Skip("this user may not open /dev/net/tun")
	}
	s := servertest.Start(t, func(config *server.Config) { config.SurveyEvery = time.Second })
	l := lab{Client: s.Client, host: libvirttest.Connect(t), set: set}
	l.store = l.host.AddStore("1G")
	l.host.CopyIn(l.store, "good.img", libvirttest.BootSector("rollcall: up at [ 192.168.122.7 ]\n"))
	l.host.CopyIn(l.store, "broken.img", libvirttest.BootSector("Kernel panic: <no root>\n"))
	return l
}

// cloud has the zone a, with further fields, and the image os.
func (l lab) cloud(zone, image string) string {
	return documenttest.YAML(document.KindCloud, "lab", fmt.Sprintf(`libvirt: {uri: "qemu:///system", storagePool: %s}, zones: [{name: a, %s}], `+
		`machineTypes: [{name: small, cpus: 1, memory: 64Mi}, {name: large, cpus: 2, memory: 64Mi}], images: [{name: os, %s}]`, l.store, zone, image))
}

func (l lab) pool(fields string) string {
	return documenttest.YAML(document.KindNodeSet, l.set, "pool: {cloud: lab, zones: [a], image: {name: os}, min: 0, max: 2, "+fields+"}")
}

func (l lab) follow(request, body string) {
	l.T.Helper()
	l.Await(l.set, servertest.Decode[rollout.Rollout](l.Do(request, body).Want(http.StatusCreated)).Version, rollout.Succeeded)
}

// vms returns those of the pool as "name/CPUs name/CPUs".
func (l lab) vms() string {
	var found []string
	vms := l.host.VMs()
	for _, name := range slices.Sorted(maps.Keys(vms)) {
		if short, own := strings.CutPrefix(name, l.set+"-"); own {
			found = append(found, fmt.Sprintf("%s/%d", short, vms[name].VCPU.Value))
		}
	}
	return strings.Join(found, " ")
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantPart(t testing.TB, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("there is no %q in %q", part, got)
	}
}

func TestAPoolIsReplacedRolledBackRepairedAndRemoved(t *testing.T) {
	t.Parallel()
	l := startLab(t, "life")
	l.Apply(l.cloud("", "template: good.img"), l.pool("replicas: 1, healthTimeout: 1s, machineType: small"))
	l.RollOut(l.set, rollout.Succeeded)
	first := l.Machine("life-a-1")
	wantPart(t, first.HostKey, "ssh-ed25519 ") // though nothing has ever connected to it
	want(t, "its address", first.Address, "192.168.122.7")

	l.Apply(l.pool("replicas: 1, healthTimeout: 1s, machineType: large"))
	l.RollOut(l.set, rollout.Succeeded)
	want(t, "after the replacement", l.vms(), "a-2/2")
	want(t, "whether the successor has the same host key", l.Machine("life-a-2").HostKey == first.HostKey, false)
	l.follow("POST /nodesets/life/rollback", "{}")
	want(t, "after the rollback", l.vms(), "a-3/1")

	l.host.PowerOff("life-a-3")
	l.Await(l.set, 4, rollout.Succeeded)
	want(t, "after the repair", l.vms(), "a-4/1")

	moved := strings.NewReplacer("name: a,", "name: b,", "zones: [a]", "zones: [b]").Replace(l.cloud("", "template: good.img") + l.pool("replicas: 1"))
	l.Do("POST /apply", moved).Want(http.StatusConflict, "runs in zone a")
	for _, format := range []string{"yaml", "json", "mcm", "gardener"} {
		l.Do("GET /nodesets/life/classes?format="+format, "").Want(http.StatusOK, "life")
	}
	l.Do("GET /nodesets/life/classes?format=checksums", "").Want(http.StatusOK, "{}") // which are those of a cluster, and there is none
	l.follow("POST /nodesets/life/scale", `{"replicas": 0}`)
	want(t, "the VMs", l.vms(), "")
	want(t, "the volumes", strings.Join(l.host.Files(l.store), " "), "broken.img good.img")
}

func TestAFailedBuildNamesItsCause(t *testing.T) {
	t.Parallel()
	l := startLab(t, "fail")
	image := libvirttest.BootSector("")
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(image) }))
	defer mirror.Close()
	for cause, cloud := range map[string]string{
		"is full, with":                                     l.cloud("storagePool: "+l.host.AddStore("8M"), "template: good.img"),
		`there is no network "elsewhere"`:                   l.cloud("network: elsewhere", "template: good.img"),
		fmt.Sprintf("checksum is %x", sha256.Sum256(image)): l.cloud("", fmt.Sprintf(`template: "%s/os.img", sha256: "%064d"`, mirror.URL, 0)),
	} {
		l.Apply(cloud, l.pool("replicas: 1"))
		wantPart(t, l.RollOut(l.set, rollout.Failed).Reason, cause)
	}

	l.Apply(l.cloud("", "template: broken.img"), l.pool("replicas: 1"))
	version := l.Begin(l.set).Version
	servertest.Eventually(t, "the console", func() bool { return strings.Contains(l.Do("GET /machines/fail-a-1/console", "").Body, "Kernel panic") })
	want(t, "the error of pausing it, which spares the wait for creationTimeout", l.host.DomainSuspend(l.host.VM("fail-a-1").Handle), nil)
	failed := l.Await(l.set, version, rollout.Failed)
	wantPart(t, failed.Machines[0].Message, "did not come up, and is paused.\n\nThe end of its serial console:\nKernel panic: <no root>")
	want(t, "the volumes", strings.Join(l.host.Files(l.store), " "), "broken.img good.img")
}
