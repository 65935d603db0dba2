package libvirt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"net"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"rollcall/domain/pool"
)

const architecture = "x86_64"

// Create implements pool.Provider. The volumes come first, so a VM that exists has only to be started.
func (p *provider) Create(ctx context.Context, spec pool.Spec) error {
	return p.atVM(ctx, spec, func(s *session) error {
		m, err := s.find(spec.ID)
		if m == nil && err == nil {
			m, err = s.define(ctx, spec)
		}
		if err != nil {
			return err
		}
		if err := s.DomainSetAutostart(m.Domain, 1); err != nil {
			return err
		}
		if trouble, err := s.troubleOf(m); trouble != pool.PoweredOff || err != nil {
			return err
		}
		if err := s.DomainCreate(m.Domain); err != nil {
			return fmt.Errorf("starting the VM: %w", err)
		}
		return nil
	})
}

func (s *session) define(ctx context.Context, spec pool.Spec) (*machine, error) {
	if _, err := s.DomainLookupByName(spec.Name); err == nil {
		return nil, fmt.Errorf("%s has another VM called %s, which is left alone; rename or remove it", s.hypervisor.name, spec.Name)
	}
	found, err := s.prepare(ctx, spec.Class)
	if err != nil {
		return nil, err
	}
	if found.problems != nil {
		return nil, errors.New(strings.TrimSuffix(strings.Join(found.problems, " "), "."))
	}
	d := &draft{site: found, spec: spec, marks: marks{
		Owner: s.owner, ID: spec.ID, Environment: spec.Environment, NodeSet: spec.NodeSet, Class: spec.Fingerprint, Tags: tagsOf(spec.Tags),
	}}
	for _, step := range []func() error{d.addRootDisk, d.addDataDisks, d.addCardsAndSeed, d.addConsole} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	text, err := d.marshal()
	if err != nil {
		return nil, err
	}
	domain, err := s.DomainDefineXML(text)
	if err != nil {
		return nil, fmt.Errorf("defining the VM: %w", err)
	}
	return &machine{Domain: domain, marks: d.marks}, nil
}

// draft is a domain whose volumes are being made.
type draft struct {
	*site
	spec    pool.Spec
	marks   marks
	devices libvirtxml.DomainDeviceList
}

// addDisk gives the guest vda, vdb and so on, and /dev/disk/by-id/virtio-SERIAL.
func (d *draft) addDisk(volume virt.StorageVol, format, serial string) {
	d.devices.Disks = append(d.devices.Disks, libvirtxml.DomainDisk{
		Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format, Discard: "unmap"},
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: volume.Key}},
		Target: &libvirtxml.DomainDiskTarget{Dev: "vd" + string(rune('a'+len(d.devices.Disks))), Bus: "virtio"},
		Serial: serial,
	})
}

func (d *draft) addRootDisk() error {
	volume, err := d.ensure(d.home(), prefixOf(d.spec.ID)+rootVolume, "qcow2", uint64(d.class.DiskGiB)<<30, d.image)
	d.addDisk(volume, "qcow2", "root")
	return err
}

func (d *draft) addDataDisks() error {
	for _, disk := range d.class.DataDisks {
		volume, err := d.dataDisk(d.spec.Disks, disk.Name)
		if err != nil {
			return err
		}
		d.addDisk(volume, "qcow2", serialOf(disk.Name))
	}
	return nil
}

// serialOf keeps to the 20 characters that virtio passes on.
func serialOf(disk string) string {
	serial := strings.ReplaceAll(disk, "/", "-")
	if len(serial) > 20 {
		digest := sha256.Sum256([]byte(disk))
		return fmt.Sprintf("%.13s-%x", serial, digest[:3])
	}
	return serial
}

// macsOf are the same at each attempt, since the seed names them.
func macsOf(spec pool.Spec) []string {
	macs := make([]string, len(spec.Class.Cards))
	for i := range macs {
		digest := sha256.Sum256(fmt.Appendf(nil, "%s %d", spec.ID, i))
		macs[i] = append(net.HardwareAddr{0x52, 0x54}, digest[:4]...).String()
	}
	return macs
}

func (d *draft) addCardsAndSeed() error {
	interfaces, err := d.spec.Interfaces(macsOf(d.spec))
	if err != nil {
		return err
	}
	for i, card := range d.class.Cards {
		d.devices.Interfaces = append(d.devices.Interfaces, libvirtxml.DomainInterface{
			MAC:    &libvirtxml.DomainInterfaceMAC{Address: interfaces[i].Device},
			Source: &libvirtxml.DomainInterfaceSource{Network: &libvirtxml.DomainInterfaceSourceNetwork{Network: card.PortGroup}},
			Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		})
	}
	if len(interfaces) > 0 && !interfaces[0].Address.IsValid() {
		d.marks.DHCP = interfaces[0].Device
	}
	seed, err := seedOf(d.spec, interfaces)
	if err != nil {
		return err
	}
	content, err := seed.disk()
	if err != nil {
		return fmt.Errorf("writing cloud-init's seed: %w", err)
	}
	volume, err := d.ensure(d.home(), prefixOf(d.spec.ID)+seedVolume, "raw", uint64(len(content)), nil)
	if err != nil {
		return err
	}
	if err := d.StorageVolUpload(volume, bytes.NewReader(content), 0, 0, 0); err != nil {
		return fmt.Errorf("uploading cloud-init's seed to storage pool %s: %w", d.home().Name, err)
	}
	d.marks.HostKey = seed.hostKey
	d.addDisk(volume, "raw", "cidata") // not a CD-ROM, for which kernels that are made for clouds have no driver
	d.devices.Disks[len(d.devices.Disks)-1].ReadOnly = &libvirtxml.DomainDiskReadOnly{}
	return nil
}

// addConsole has the log written to a volume, which is the one kind of file that libvirt lets a client read.
func (d *draft) addConsole() error {
	volume, err := d.ensure(d.home(), prefixOf(d.spec.ID)+consoleVolume, "raw", 0, nil)
	d.devices.Serials = []libvirtxml.DomainSerial{{
		Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
		Log:    &libvirtxml.DomainChardevLog{File: volume.Key, Append: "on"},
	}}
	return err
}

func (d *draft) marshal() (string, error) {
	var metadata strings.Builder
	if err := xml.NewEncoder(&metadata).EncodeElement(d.marks, xml.StartElement{Name: xml.Name{Space: namespace, Local: "vm"}}); err != nil {
		return "", err
	}
	random := &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}}
	d.devices.RNGs = []libvirtxml.DomainRNG{{Model: "virtio", Backend: random}}
	// Nobody looks at it, but the boot loader of some images stops without a display.
	d.devices.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
	d.devices.Controllers = []libvirtxml.DomainController{{Type: "usb", Model: "none"}}
	cpu := &libvirtxml.DomainCPU{Mode: "host-model", Topology: &libvirtxml.DomainCPUTopology{Sockets: 1, Cores: d.class.CPUs, Threads: 1}}
	if d.domainType == "qemu" { // the oldest model that today's distributions all run on, which is faster to emulate than a newer one
		cpu.Mode, cpu.Model = "custom", &libvirtxml.DomainCPUModel{Value: "Nehalem"}
	}
	domain := libvirtxml.Domain{
		Type: d.domainType, Name: d.spec.Name, UUID: d.spec.ID,
		Description: fmt.Sprintf("Machine %s of node set %s in environment %s. Rollcall replaces this VM; make changes there.",
			d.spec.Machine, d.spec.NodeSet, d.spec.Environment),
		Metadata: &libvirtxml.DomainMetadata{XML: metadata.String()},
		Memory:   &libvirtxml.DomainMemory{Value: uint(d.class.MemoryMiB), Unit: "MiB"},
		VCPU:     &libvirtxml.DomainVCPU{Value: uint(d.class.CPUs)},
		CPU:      cpu,
		OS:       &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Arch: architecture, Machine: "q35", Type: "hvm"}},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}},
		Devices:  &d.devices,
	}
	return domain.Marshal()
}
