//go:build linux

// Package libvirttest runs a package's tests beside a real libvirtd, in namespaces of their
// own, and reads back what the daemon has without going through the driver.
//
// There the daemon is qemu:///system. It has the storage pool default, the network default
// (192.168.122.0/24, with DHCP up to .99), and the network back (10.77.0.0/24, without).
package libvirttest

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

//go:embed isolate.sh
var isolate string

// isolated is set for the test binary that runs inside the namespaces.
const isolated = "LIBVIRTTEST_ISOLATED"

const daemonLog = "/var/log/libvirtd.log"

// daemon is the running libvirtd.
var daemon *exec.Cmd

// Main is a package's TestMain. It starts the test binary again, inside the namespaces.
func Main(m *testing.M) {
	if os.Getenv(isolated) == "" {
		unshare := []string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", isolate, "isolate.sh"}
		inside := exec.Command("unshare", append(unshare, os.Args...)...)
		inside.Env, inside.Stdout, inside.Stderr = append(os.Environ(), isolated+"=1"), os.Stdout, os.Stderr
		inside.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := inside.Run(); err != nil {
			log.Fatalf("the tests beside libvirtd: %v", err)
		}
		os.Exit(0)
	}
	if err := setUp(); err != nil {
		said, _ := os.ReadFile(daemonLog) // there may be none yet
		log.Fatalf("setting up libvirtd, which .ci/install test installs: %v\n%s", err, said)
	}
	os.Exit(m.Run())
}

func setUp() error {
	if err := errors.Join(writeCertificates(), exec.Command("virtlogd", "--daemon").Run(), os.MkdirAll(Folder("default"), 0o755)); err != nil {
		return err
	}
	client, err := start()
	if err != nil {
		return err
	}
	defer client.Disconnect() //nolint:errcheck // it has done its work
	for name, addresses := range map[string]string{
		"default": `<ip address="192.168.122.1" prefix="24"><dhcp><range start="192.168.122.2" end="192.168.122.99"/></dhcp></ip>`,
		"back":    `<dns enable="no"/><ip address="10.77.0.1" prefix="24"/>`,
	} {
		// An open network needs no firewall.
		network, err := client.NetworkDefineXML(fmt.Sprintf(`<network><name>%s</name><forward mode="open"/><bridge stp="off"/>%s</network>`, name, addresses))
		if err == nil {
			err = client.NetworkCreate(network)
		}
		if err != nil {
			return fmt.Errorf("network %s: %w", name, err)
		}
	}
	return addStore(client, "default")
}

func start() (*virt.Libvirt, error) {
	output, err := os.Create(daemonLog)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	daemon = exec.Command("libvirtd", "--listen")
	daemon.Stderr = output
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if client, err := connect(); err == nil || time.Now().After(deadline) {
			return client, err
		}
	}
}

func connect() (*virt.Libvirt, error) {
	client := virt.NewWithDialer(dialers.NewLocal())
	return client, client.ConnectToURI(virt.QEMUSystem)
}

// Stop kills the daemon, whose guests run on, until resume is called. It is for tests that are not parallel.
func (h *Host) Stop() (resume func()) {
	h.t.Helper()
	h.check(daemon.Process.Kill())
	_ = daemon.Wait() // which says that it was killed
	return func() {
		client, err := start()
		h.check(err)
		h.Libvirt = client
	}
}

// HasCards reports whether a VM can have a network card here, which takes the right to open /dev/net/tun.
func HasCards() bool {
	_, err := os.Stat("/dev/net/tun")
	return err == nil
}

// BootSector returns a raw disk that starts in an instant: it writes a text to the serial port, and powers off when it is asked to.
func BootSector(text string) []byte {
	code := []byte{
		0x31, 0xc0, // xor ax, ax
		0x8e, 0xd8, // mov ds, ax
		0xba, 0x02, 0x06, // mov dx, 0x602: ACPI's enabled events
		0xb4, 0x01, // mov ah, 1: the power button
		0xef,             // out dx, ax
		0xbe, 0x28, 0x7c, // mov si, the text
		0xba, 0xf8, 0x03, // mov dx, 0x3f8: the serial port
		0xac,       // next: lodsb
		0x84, 0xc0, // test al, al
		0x74, 0x03, // jz wait
		0xee,       // out dx, al
		0xeb, 0xf8, // jmp next
		0xfb, 0xf4, // wait: sti; hlt
		0xba, 0x00, 0x06, // mov dx, 0x600: ACPI's events
		0xed,       // in ax, dx
		0xd0, 0xec, // shr ah, 1
		0x73, 0xf6, // jnc wait
		0xb2, 0x04, // mov dl, 4: ACPI's control
		0xb8, 0x00, 0x20, // mov ax, 0x2000: power off
		0xef, // out dx, ax
	}
	disk := make([]byte, 1<<20)
	copy(disk[:509], append(code, text...))
	disk[510], disk[511] = 0x55, 0xaa
	return disk
}
