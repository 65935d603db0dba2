//go:build linux

package libvirt_test

import (
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"

	"rollcall/domain/document"
	"rollcall/domain/driver/internal/contract"
	"rollcall/domain/driver/libvirt"
	"rollcall/domain/driver/libvirt/libvirttest"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

func TestMain(m *testing.M) { libvirttest.Main(m) }

func TestContract(t *testing.T) {
	t.Parallel()
	contract.Run(t, func(t *testing.T) contract.Cloud { return start(t) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// upAt is what a guest says once cloud-init has set it up.
const upAt = "rollcall: up at [ 192.168.122.7 10.77.0.7 ]\r\n"

// lab is a storage pool of a test's own, with an image whose guests come up.
type lab struct {
	*libvirttest.Host
	t     *testing.T
	store string
}

func start(t *testing.T) lab {
	t.Helper()
	l := lab{Host: libvirttest.Connect(t), t: t}
	l.store = l.AddStore("1G")
	l.CopyIn(l.store, "tiny.img", libvirttest.BootSector(upAt))
	return l
}

func (l lab) cloud(settings document.Libvirt) *document.Cloud {
	settings.StoragePool = l.store
	return &document.Cloud{Libvirt: settings, Zones: []document.Zone{{Name: "a"}, {Name: "b"}}}
}

func (l lab) connect(owner string, settings document.Libvirt, secret map[string]string) (pool.Provider, error) {
	return libvirt.Driver{}.Connect(l.t.Context(), pool.NewEndpoint(l.cloud(settings), owner, func(name string) string { return secret[name] }))
}

var local = document.Libvirt{Hypervisor: document.Hypervisor{URI: "qemu:///system"}}

func (l lab) Connect(owner string) pool.Provider {
	provider, err := l.connect(owner, local, nil)
	must(l.t, err)
	return provider
}

func (l lab) Class() machineclass.Class {
	class := machineclass.Class{Zone: "a", Template: l.store + "/tiny.img", CPUs: 1, MemoryMiB: 64, DiskGiB: 1}
	class.SetSite(l.cloud(local).Provider().Site(document.Zone{Name: "a"}, document.MachineType{}, document.Image{}))
	if libvirttest.HasCards() {
		class.Cards = []machineclass.Card{{PortGroup: "default"}}
	}
	return class
}

func (l lab) spec() pool.Spec {
	id := uuid.NewString()
	return pool.Spec{ID: id, Name: "web-" + id[:8], Machine: "web-1", Class: l.Class()}
}

func (l lab) Storage() string { return l.store }

func (lab) HasDisk(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func (l lab) VM(name string) *contract.VM {
	found := l.VMs()[name]
	if found == nil {
		return nil
	}
	vm := &contract.VM{ID: found.UUID, On: found.On, CPUs: int(found.VCPU.Value), MemoryMiB: int(found.Memory.Value >> 10), Tags: map[string]string{}}
	for _, disk := range found.Devices.Disks {
		if disk.ReadOnly == nil {
			_, size, _, err := l.DomainGetBlockInfo(found.Handle, disk.Target.Dev, 0)
			must(l.t, err)
			vm.Disks = append(vm.Disks, contract.Disk{File: disk.Source.File.File, SizeGiB: int(size >> 30)})
		}
	}
	var metadata struct {
		Tags []struct {
			Name  string `xml:"name,attr"`
			Value string `xml:"value,attr"`
		} `xml:"tag"`
	}
	must(l.t, xml.Unmarshal([]byte(found.Metadata.XML), &metadata))
	for _, tag := range metadata.Tags {
		vm.Tags[tag.Name] = tag.Value
	}
	return vm
}
