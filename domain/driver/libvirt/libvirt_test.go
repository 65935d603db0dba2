//go:build linux

package libvirt_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"rollcall/domain/document"
	"rollcall/domain/driver/libvirt"
	"rollcall/domain/driver/libvirt/libvirttest"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func (l lab) wantFiles(want ...string) {
	l.t.Helper()
	if got := l.Files(l.store); !slices.Equal(got, want) {
		l.t.Errorf("the storage pool has %q, want %q", got, want)
	}
}

// silentImage gives guests that never come up.
func (l lab) silentImage() string {
	l.CopyIn(l.store, "broken.img", libvirttest.BootSector("Booting\r\n\x1b[1;31mKernel\xff panic\x07\x1b[0m\r\n\r\n"))
	return "broken.img"
}

func (l lab) awaitConsole(provider pool.Provider, spec pool.Spec) string {
	l.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		text, err := provider.(pool.ConsoleReader).Console(l.t.Context(), spec, 1)
		if must(l.t, err); strings.HasSuffix(text, "panic") || time.Now().After(deadline) {
			return text
		}
	}
}

func TestAGuestThatNeverComesUpShowsItsConsole(t *testing.T) {
	t.Parallel()
	l := start(t)
	provider, spec := l.Connect(t.Name()), l.spec()
	spec.Class.Template = l.silentImage()
	must(t, provider.Create(t.Context(), spec))
	if got := l.awaitConsole(provider, spec); got != "Kernel\ufffd panic" {
		t.Errorf("the console's last line is %q", got)
	}
	waiting, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := provider.AwaitGuest(waiting, spec); err == nil {
		t.Error("the guest came up")
	}
	must(t, l.DomainSuspend(l.Host.VM(spec.Name).Handle))
	_, err := provider.AwaitGuest(t.Context(), spec)
	wantError(t, err, "is "+string(libvirt.Paused))
	must(t, provider.Destroy(t.Context(), spec))
	l.wantFiles("broken.img", "tiny.img")
}

func TestAGuestMustHaveItsLeases(t *testing.T) {
	t.Parallel()
	if !libvirttest.HasCards() {
		t.Skip("this user may not open /dev/net/tun")
	}
	l := start(t)
	provider, spec := l.Connect(t.Name()), l.spec()
	spec.Class.Cards = []machineclass.Card{{PortGroup: "back", CIDR: netip.MustParsePrefix("10.77.0.0/24")}, {PortGroup: "default"}}
	spec.Addresses = []netip.Addr{netip.MustParseAddr("10.77.0.8")}
	must(t, provider.Create(t.Context(), spec))
	_, err := provider.AwaitGuest(t.Context(), spec)
	wantError(t, err, "without its address 10.77.0.8 on network back")

	spec.Addresses[0] = netip.MustParseAddr("10.77.0.7")
	guest, err := provider.AwaitGuest(t.Context(), spec)
	if must(t, err); guest.Address != "10.77.0.7" {
		t.Errorf("its address is %s, want that of its first card", guest.Address)
	}
	cards := l.Host.VM(spec.Name).Devices.Interfaces
	if len(cards) != 2 || cards[0].Source.Network.Network != "back" || cards[1].Source.Network.Network != "default" {
		t.Errorf("its cards are %+v", cards)
	}
	must(t, provider.Destroy(t.Context(), spec))
}

func (l lab) withDisk() pool.Spec {
	spec := l.spec()
	spec.Class.DataDisks = []machineclass.DataDisk{{Name: "data/0", SizeMiB: 64, Datastore: l.store}}
	spec.Disks = pool.AssignDisks(nil, pool.Move{}, nil, &spec.Class, uuid.NewString())
	return spec
}

func TestABuildThatWasCutShortIsFinishedOrRemoved(t *testing.T) {
	t.Parallel()
	l := start(t)
	provider, finished, removed := l.Connect(t.Name()), l.withDisk(), l.spec()
	for _, spec := range []pool.Spec{finished, removed} {
		spec.Class.CPUs = 0 // which libvirt refuses once all the volumes are made
		wantError(t, provider.Create(t.Context(), spec), "defining the VM")
	}
	must(t, provider.Destroy(t.Context(), removed))
	must(t, provider.Create(t.Context(), finished))
	own := "rollcall-" + finished.ID
	want := []string{own + "-console.log", own + "-root.qcow2", own + "-seed.img", "rollcall-" + finished.Disks.ID + "-data.0.qcow2", "tiny.img"}
	l.wantFiles(slices.Sorted(slices.Values(want))...)

	wantError(t, provider.DeleteDisks(t.Context(), finished.Disks), "VM "+finished.Name+" has volume")
	thief := l.spec()
	thief.Class.Template = own + "-seed.img"
	wantError(t, provider.Create(t.Context(), thief), "belongs to a VM")

	snapshot, err := l.DomainSnapshotCreateXML(l.Host.VM(finished.Name).Handle, "<domainsnapshot/>", 0)
	must(t, err)
	wantError(t, provider.(pool.DestroyChecker).CheckDestroy(t.Context(), finished), "has a snapshot")
	if wantError(t, provider.Destroy(t.Context(), finished), "has a snapshot"); !l.VM(finished.Name).On {
		t.Error("the VM went down before its destruction was refused")
	}
	must(t, l.DomainSnapshotDelete(snapshot, 0))
	must(t, errors.Join(provider.Destroy(t.Context(), finished), provider.DeleteDisks(t.Context(), finished.Disks)))
	l.wantFiles("tiny.img")
}

// mirror serves one file, and counts the requests.
type mirror struct {
	requests atomic.Int32
}

func serve(t *testing.T, content []byte) (*mirror, document.Download) {
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.requests.Add(1); r.URL.Path != "/disk.img" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return m, document.Download{URL: server.URL + "/disk.img", SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
}

func qcow2(t *testing.T, arguments ...string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), "image")
	arguments[slices.Index(arguments, "FILE")] = file
	if said, err := exec.CommandContext(t.Context(), "qemu-img", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("qemu-img: %v: %s", err, said)
	}
	return []byte(read(t, file))
}

func TestAnImageIsFetchedOnce(t *testing.T) {
	t.Parallel()
	l := start(t)
	content := qcow2(t, "convert", "-O", "qcow2", filepath.Join(libvirttest.Folder(l.store), "tiny.img"), "FILE")
	mirror, download := serve(t, content)
	fetched := "rollcall-image-" + download.SHA256 + ".img"
	l.CopyIn(l.store, fetched, append(make([]byte, 512), content[512:4096]...)) // as a crash leaves it
	provider, specs := l.Connect(t.Name()), []pool.Spec{l.spec(), l.spec()}
	var building errgroup.Group
	for _, spec := range specs {
		spec.Class.Template = download.Template()
		building.Go(func() error {
			if err := provider.Create(t.Context(), spec); err != nil {
				return err
			}
			_, err := provider.AwaitGuest(t.Context(), spec)
			return errors.Join(err, provider.Destroy(t.Context(), spec))
		})
	}
	must(t, building.Wait())
	if count := mirror.requests.Load(); count != 1 {
		t.Errorf("the image was fetched %d times", count)
	}
	l.wantFiles(fetched, "tiny.img")
	if read(t, filepath.Join(libvirttest.Folder(l.store), fetched)) != string(content) {
		t.Error("the volume is not the image")
	}
}

func TestWhatCannotBeBuiltNamesItsCause(t *testing.T) {
	t.Parallel()
	l := start(t)
	provider := l.Connect(t.Name())
	image := func(content []byte, change func(*document.Download)) func(*machineclass.Class) {
		_, download := serve(t, content)
		change(&download)
		return func(class *machineclass.Class) { class.Template = download.Template() }
	}
	in := func(store string) func(*machineclass.Class) {
		return func(class *machineclass.Class) { class.SetSite(class.Site().WithStorage(store)) }
	}
	same, disk := func(*document.Download) {}, libvirttest.BootSector("")
	stopped, nearlyFull := l.AddStore("1G"), l.AddStore("262656K")
	handle, err := l.StoragePoolLookupByName(stopped)
	must(t, errors.Join(err, l.StoragePoolDestroy(handle)))
	l.CopyIn(l.store, "large.qcow2", qcow2(t, "create", "-f", "qcow2", "FILE", "3G"))
	for cause, spoil := range map[string][]func(*machineclass.Class){
		"its SHA-256 checksum is":      {image(disk, func(d *document.Download) { d.SHA256 = strings.Repeat("0", 64) })},
		"answered 404":                 {image(disk, func(d *document.Download) { d.URL += ".gone" })},
		"needs its sha256":             {image(disk, func(d *document.Download) { d.SHA256 = "" })},
		"neither qcow2 nor a raw disk": {image([]byte("<html>Sign in</html>"), same)},
		"refers to another file":       {image(qcow2(t, "create", "-f", "qcow2", "-u", "-b", "other.img", "-F", "raw", "FILE", "1M"), same)},
		"is too full for it":           {image(disk, same), in(nearlyFull)},
		"is full, with 8.0 MiB free":   {in(l.AddStore("8M"))},
		"is not active":                {in(stopped)},
		"cannot shrink to 1 GiB":       {func(class *machineclass.Class) { class.Template = "large.qcow2" }},
		"use one of back, default":     {func(class *machineclass.Class) { class.Cards = []machineclass.Card{{PortGroup: "bakc"}} }},
	} {
		class := l.Class()
		for _, step := range spoil {
			step(&class)
		}
		problems, err := provider.(pool.Preparer).Prepare(t.Context(), class)
		if len(problems) != 1 || !strings.Contains(problems[0], cause) || err != nil {
			t.Errorf("the problems are %q and the error %v, want %q", problems, err, cause)
		}
	}
	must(t, os.Remove(filepath.Join(libvirttest.Folder(l.store), "large.qcow2")))
	l.wantFiles("tiny.img")
}
