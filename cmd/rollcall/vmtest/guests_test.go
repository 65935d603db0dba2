//go:build linux && vms

package vmtest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/driver/libvirt/libvirttest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
	"rollcall/domain/rollout"
)

// What make vms has built.
const (
	binary     = "../../../bin/rollcall"
	guestImage = "../../../.tools/vms/guest.qcow2"
)

// patience allows for emulated guests on a busy machine.
const patience = 45 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is the real program, with a pool of real guests.
type site struct {
	lab
	data string
	kill func()
	key  ssh.Signer
}

func (s *site) serve() {
	s.T.Helper()
	command := exec.Command(binary, "serve", "--data", s.data, "--listen", strings.TrimPrefix(s.BaseURL, "http://"))
	command.Env, command.Stderr = append(os.Environ(), "ROLLCALL_ADMIN_TOKEN="+s.Token), s.T.Output()
	want(s.T, "the error of starting the server", command.Start(), nil)
	s.kill = sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	s.T.Cleanup(s.kill)
	servertest.Eventually(s.T, "the server", func() bool {
		answer, err := http.Get(s.BaseURL + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	})
}

// await waits for a rollout to succeed, and calls watch meanwhile.
func (s *site) await(version int, watch func()) {
	s.T.Helper()
	path, began := fmt.Sprintf("GET /nodesets/db/rollouts/%d", version), time.Now()
	for ; time.Since(began) < patience; time.Sleep(time.Second) {
		watch()
		if answer := s.Do(path, ""); answer.Status == http.StatusOK && !servertest.Decode[rollout.Rollout](answer).Phase.Active() {
			break
		}
	}
	s.Await("db", version, rollout.Succeeded)
	s.T.Logf("rollout %d took %s", version, time.Since(began).Round(time.Second))
}

// run runs a command in a guest, which must show the host key that Rollcall has pinned.
func (s *site) run(name, command string) string {
	s.T.Helper()
	machine := s.Machine(name)
	client := must(ssh.Dial("tcp", machine.Address+":22", &ssh.ClientConfig{
		User: "ops", Auth: []ssh.AuthMethod{ssh.PublicKeys(s.key)}, HostKeyCallback: ssh.FixedHostKey(must(document.ParseHostKey(machine.HostKey))),
	}))
	defer client.Close()
	output, err := must(client.NewSession()).CombinedOutput(command)
	if err != nil {
		s.T.Fatalf("%s on %s: %v: %s", command, name, err, output)
	}
	return strings.TrimSpace(string(output))
}

// inspect compares what a guest sees of itself with its provisioning info.
func (s *site) inspect(name string) {
	s.T.Helper()
	info := servertest.Get[struct {
		Constraints struct {
			Cores, Mem int
			RootDisk   int `json:"root-disk"`
		}
		Volumes []provisioning.Volume
	}](s.Client, "/machines/"+name+"/provisioning")
	address := s.Machine(name).Address
	seed := s.Do("GET /machines/"+name+"/seed/network-config", "").Want(http.StatusOK, address+"/24", "10.77.0.1", "1400").Body
	seen := strings.Split(s.run(name, `nproc
		echo $(( $(ls -d /sys/devices/system/memory/memory[0-9]* | wc -l) * 0x$(cat /sys/devices/system/memory/block_size_bytes) >> 20 ))
		echo $(( $(cat /sys/block/vda/size) / 2048 ))
		echo $(( $(lsblk -bdno SIZE /dev/disk/by-id/virtio-db-data-0) >> 20 ))
		hostname
		ip -o -4 address show to 10.77.0.0/24 | awk '{print $4}'
		cat /sys/class/net/$(ip -o -4 address show to 10.77.0.0/24 | awk '{print $2}')/mtu
		ip -o route show 198.51.100.0/24 | awk '{print $3}'
		ip -o -4 address show to 192.168.122.0/24 | wc -l
		df --output=size -BG / | tail -1 | tr -d ' G'
		stat -c %U /etc/configured
		cat /etc/from-user-data`), "\n")
	wanted := []string{
		strconv.Itoa(info.Constraints.Cores), strconv.Itoa(info.Constraints.Mem), strconv.Itoa(info.Constraints.RootDisk), strconv.Itoa(info.Volumes[0].Size),
		name, address + "/24", "1400", "10.77.0.1", "1", strconv.Itoa(info.Constraints.RootDisk >> 10), "root", "hello",
	}
	if !slices.Equal(seen, wanted) {
		s.T.Errorf("%s has these CPUs, memory, disks, name, address, MTU, route, DHCP cards, file system and files:\n%q, want\n%q\n%s", name, seen, wanted, seed)
	}
}

func (s *site) members() []fleet.PoolMember {
	return servertest.Get[fleet.PoolStatus](s.Client, "/nodesets/db/pool").Members
}

// contents returns what the data disks hold, in order.
func (s *site) contents() string {
	var contents []string
	for _, member := range s.members() {
		contents = append(contents, strings.Join(strings.Fields(s.run(member.Name, "cat /srv/history")), " "))
	}
	slices.Sort(contents)
	return strings.Join(contents, ", ")
}

// wantNoStrays checks that libvirt has the members' VMs and volumes, and no others.
func (s *site) wantNoStrays(sets int) {
	s.T.Helper()
	members, vms := s.members(), s.host.VMs()
	want(s.T, "the number of VMs", len(strings.Fields(s.vms())), len(members))
	for _, member := range members {
		want(s.T, "the UUID of "+member.Name, vms[member.Name].UUID, member.ID)
	}
	const image, ofEachVM = 1, 3
	files := s.host.Files(s.store)
	want(s.T, fmt.Sprint("the number of volumes in ", files), len(files), image+ofEachVM*len(members)+sets)
}

func TestRealGuests(t *testing.T) {
	image := must(os.ReadFile(guestImage))
	mirror := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(guestImage))))
	defer mirror.Close()
	_, private, _ := ed25519.GenerateKey(nil) // which cannot fail
	s := &site{data: t.TempDir(), key: must(ssh.NewSignerFromKey(private))}
	s.lab = lab{Client: &servertest.Client{T: t, BaseURL: "http://127.0.0.1:8080", Token: servertest.AdminToken}, host: libvirttest.Connect(t), set: "db"}
	s.store = s.host.AddStore("4G")
	documents := strings.NewReplacer(
		"STORE", s.store, "IMAGE", mirror.URL+"/"+filepath.Base(guestImage), "CHECKSUM", fmt.Sprintf("%x", sha256.Sum256(image)),
		"PRIVATE", strconv.Quote(string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))),
		"PUBLIC", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.key.PublicKey()))),
	).Replace(string(must(os.ReadFile("testdata/pool.yaml"))))
	s.serve()
	s.Apply(documents)

	t.Log("A pool of two is built, by a server that is killed when the first root disk is made, and again when a guest boots.")
	s.Begin("db")
	isRootDisk := func(file string) bool { return strings.HasSuffix(file, "root.qcow2") }
	for _, reached := range []func() bool{
		func() bool { return slices.ContainsFunc(s.host.Files(s.store), isRootDisk) },
		func() bool { return s.host.VMs()["db-a-1"] != nil },
	} {
		for began := time.Now(); !reached(); time.Sleep(10 * time.Millisecond) {
			want(t, "whether the build is late", time.Since(began) > patience, false)
		}
		s.kill()
		t.Logf("killed the server, with the VMs %q and %d volumes", s.vms(), len(s.host.Files(s.store)))
		s.serve()
	}
	s.await(1, func() {})
	s.wantNoStrays(2)
	want(t, "the VMs", s.vms(), "a-1/1 a-2/1")
	for _, member := range s.members() {
		s.inspect(member.Name)
	}
	want(t, "the data disks", s.contents(), "db-a-1, db-a-2")

	t.Log("Another machine type replaces them one at a time. Each is drained, and its data disk passes on.")
	s.Apply(strings.Replace(documents, "cores=1 mem=512M", "cores=2 mem=768M", 1))
	s.await(s.Begin("db").Version, func() {
		status := servertest.Get[fleet.PoolStatus](s.Client, "/nodesets/db/pool")
		want(t, "whether at least one is available, of at most two", status.Available >= 1 && len(strings.Fields(s.vms())) <= 2, true)
	})
	s.wantNoStrays(2)
	successors := s.members()
	var histories []string
	for _, member := range successors {
		s.inspect(member.Name)
		want(t, "its CPUs", s.host.VM(member.Name).VCPU.Value, 2)
		histories = append(histories, member.Replaces+" drained "+member.Name)
	}
	slices.Sort(histories)
	want(t, "the data disks", s.contents(), strings.Join(histories, ", "))

	t.Log("One that is destroyed by hand is repaired.")
	lost := successors[0]
	before := s.run(lost.Name, "cat /srv/history")
	s.host.Delete(lost.Name)
	s.await(3, func() {})
	s.wantNoStrays(2)
	repaired := slices.DeleteFunc(s.members(), func(member fleet.PoolMember) bool { return member.ID == successors[1].ID })[0]
	s.inspect(repaired.Name)
	want(t, "its data disk", s.run(repaired.Name, "cat /srv/history"), before+"\n"+repaired.Name)

	t.Log("Scaling to zero leaves the image, and the data disks until they are deleted.")
	s.Do("POST /nodesets/db/scale", `{"replicas": 0}`).Want(http.StatusCreated)
	s.await(4, func() {})
	s.wantNoStrays(2)
	for _, disks := range servertest.Get[paging.Page[pool.DiskSet]](s.Client, "/nodesets/db/disks").Items {
		s.Do("DELETE /nodesets/db/disks/"+disks.ID, "").Want(http.StatusNoContent)
	}
	s.wantNoStrays(0)
}
