package libvirt

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	virt "github.com/digitalocean/go-libvirt"

	"rollcall/domain/document"
	"rollcall/domain/pool"
)

// announce runs in cloud-init's last stage, when SSH is up and packages are installed. Cloud
// images have no guest agent, and Rollcall may have no route to the guest, but each has a serial port.
const announce = `#!/bin/sh
PATH=$PATH:/usr/sbin:/sbin
echo "rollcall: up at [$(ip -o address show scope global | while read -r _ _ _ address _; do printf ' %s' "${address%/*}"; done) ]" >/dev/ttyS0
`

var announcement = regexp.MustCompile(`rollcall: up at \[([0-9a-f.: ]*)\]`)

// longestRead is as much as libvirt keeps in a log before it starts another.
const longestRead = 2 << 20

// AwaitGuest implements pool.Provider.
func (p *provider) AwaitGuest(ctx context.Context, spec pool.Spec) (seen pool.VM, err error) {
	err = p.atVM(ctx, spec, func(s *session) error {
		return poll(ctx, func() (bool, error) {
			m, err := s.find(spec.ID)
			if m == nil && err == nil {
				err = fmt.Errorf("VM %s vanished while it started", spec.Name)
			}
			if err == nil && m.marks.Address == "" {
				err = s.listen(m, spec)
			}
			if err == nil {
				seen, err = s.describe(m)
			}
			if err == nil && seen.Trouble != "" {
				err = fmt.Errorf("VM %s did not come up, and is %s", spec.Name, seen.Trouble)
			}
			return seen.Address != "", err
		})
	})
	return seen, err
}

// listen marks a VM with its address, if its guest has announced that.
func (s *session) listen(m *machine, spec pool.Spec) error {
	console, err := s.console(spec, longestRead)
	said := announcement.FindSubmatch(console)
	if said == nil {
		return err
	}
	// A guest says what it likes, and this goes into inventories.
	var addresses []netip.Addr
	for word := range bytes.FieldsSeq(said[1]) {
		if address, err := netip.ParseAddr(string(word)); err == nil && address.IsGlobalUnicast() {
			addresses = append(addresses, address)
		}
	}
	interfaces, err := spec.Interfaces(macsOf(spec))
	if err != nil {
		return err
	}
	for i, card := range interfaces {
		if leased := card.Address.Addr(); leased.IsValid() && !slices.Contains(addresses, leased) {
			return fmt.Errorf("the guest came up without its address %s on network %s; check that the image leaves its network to cloud-init",
				leased, spec.Class.Cards[i].PortGroup)
		}
	}
	if len(interfaces) > 0 && interfaces[0].Address.IsValid() {
		addresses = []netip.Addr{interfaces[0].Address.Addr()}
	}
	if len(addresses) == 0 {
		return fmt.Errorf("the guest of %s came up without an address; check that its network has a DHCP server, or give the pool a Network", spec.Name)
	}
	m.marks.Address = addresses[0].String()
	return s.mark(m)
}

// console returns the end of a VM's log, or nothing if it has none.
func (s *session) console(spec pool.Spec, most uint64) ([]byte, error) {
	store, err := s.StoragePoolLookupByName(spec.Class.Settings[document.LibvirtStoragePool])
	if err != nil {
		return nil, err
	}
	volume, err := s.StorageVolLookupByName(store, prefixOf(spec.ID)+consoleVolume)
	if err != nil {
		return nil, unless(err, virt.ErrNoStorageVol)
	}
	size, err := s.sizeOf(volume)
	if size == 0 || err != nil {
		return nil, err
	}
	length := min(size, most)
	return s.download(volume, size-length, length)
}

// Console implements pool.ConsoleReader.
func (p *provider) Console(ctx context.Context, spec pool.Spec, lines int) (text string, err error) {
	const bytesInALine = 200
	err = p.atVM(ctx, spec, func(s *session) error {
		written, err := s.console(spec, uint64(lines)*bytesInALine)
		text = lastLines(written, lines)
		return err
	})
	return text, err
}

var terminalEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[()].|.)`)

// lastLines leaves out empty lines, and all that is only for a terminal.
func lastLines(written []byte, count int) string {
	plain := strings.Map(func(r rune) rune {
		if r == '\r' {
			return '\n'
		}
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, terminalEscape.ReplaceAllString(string(written), ""))
	lines := slices.DeleteFunc(strings.Split(plain, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	return strings.Join(lines[max(len(lines)-count, 0):], "\n")
}

// poll asks until done or failed, quickly at first.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		finished, err := done()
		if finished || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
