//go:build linux

package libvirttest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// Host is a test's own connection to the daemon.
type Host struct {
	*virt.Libvirt
	t testing.TB
}

// Connect returns a connection that ends with the test.
func Connect(t testing.TB) *Host {
	t.Helper()
	client, err := connect()
	h := &Host{Libvirt: client, t: t}
	h.check(err)
	t.Cleanup(func() { _ = h.Disconnect() })
	return h
}

func (h *Host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Folder is that of a storage pool.
func Folder(store string) string { return "/var/lib/libvirt/pools/" + store }

func addStore(client *virt.Libvirt, name string) error {
	store, err := client.StoragePoolDefineXML(fmt.Sprintf(`<pool type="dir"><name>%s</name><target><path>%s</path></target></pool>`, name, Folder(name)), 0)
	if err != nil {
		return err
	}
	return client.StoragePoolCreate(store, 0)
}

// AddStore returns the name of a new storage pool, on a file system of its own with a size such as 1G.
func (h *Host) AddStore(size string) string {
	h.t.Helper()
	name := "store-" + uuid.NewString()[:8]
	h.check(os.Mkdir(Folder(name), 0o755))
	h.check(syscall.Mount("tmpfs", Folder(name), "tmpfs", 0, "size="+size))
	h.check(addStore(h.Libvirt, name))
	return name
}

// CopyIn puts a file in a storage pool's folder, as cp would.
func (h *Host) CopyIn(store, name string, content []byte) {
	h.t.Helper()
	h.check(os.WriteFile(filepath.Join(Folder(store), name), content, 0o644))
}

// Files returns the names of those in a storage pool's folder.
func (h *Host) Files(store string) (names []string) {
	h.t.Helper()
	entries, err := os.ReadDir(Folder(store))
	h.check(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// VM is what the daemon has.
type VM struct {
	libvirtxml.Domain
	Handle virt.Domain
	On     bool
}

// VMs returns them by name.
func (h *Host) VMs() map[string]*VM {
	h.t.Helper()
	domains, _, err := h.ConnectListAllDomains(1, 0)
	h.check(err)
	vms := map[string]*VM{}
	for _, domain := range domains {
		text, err := h.DomainGetXMLDesc(domain, 0)
		if virt.IsNotFound(err) {
			continue
		}
		h.check(err)
		vm := &VM{Handle: domain, On: domain.ID > 0}
		h.check(vm.Unmarshal(text))
		vms[domain.Name] = vm
	}
	return vms
}

// VM returns the VM of a name, which must exist.
func (h *Host) VM(name string) *VM {
	h.t.Helper()
	vm := h.VMs()[name]
	if vm == nil {
		h.t.Fatalf("libvirt has no VM %s", name)
	}
	return vm
}

// PowerOff is virsh destroy.
func (h *Host) PowerOff(name string) {
	h.t.Helper()
	h.check(h.DomainDestroy(h.VM(name).Handle))
}

// Delete is virsh destroy and virsh undefine, which leave the volumes.
func (h *Host) Delete(name string) {
	h.t.Helper()
	h.PowerOff(name)
	h.check(h.DomainUndefine(h.VM(name).Handle))
}

// Copy defines a VM with another's metadata, as virt-clone does.
func (h *Host) Copy(name, newName string) {
	h.t.Helper()
	copied := h.VM(name).Domain
	copied.Name, copied.UUID = newName, ""
	copied.Devices = &libvirtxml.DomainDeviceList{}
	text, err := copied.Marshal()
	h.check(err)
	_, err = h.DomainDefineXML(text)
	h.check(err)
}
