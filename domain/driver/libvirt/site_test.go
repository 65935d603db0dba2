package libvirt

import (
	"testing"

	"libvirt.org/go/libvirtxml"
)

func TestKVMIsUsedWhereThereIsOne(t *testing.T) {
	t.Parallel()
	for guest, want := range map[string]string{
		`<arch name="x86_64"><domain type="qemu"/><domain type="kvm"/></arch>`: "kvm",
		`<arch name="x86_64"><domain type="kvm"/><domain type="qemu"/></arch>`: "kvm",
		`<arch name="x86_64"><domain type="qemu"/></arch>`:                     "qemu",
		`<arch name="aarch64"><domain type="kvm"/></arch>`:                     "",
	} {
		var capabilities libvirtxml.Caps
		err := capabilities.Unmarshal("<capabilities><guest><os_type>hvm</os_type>" + guest + "</guest></capabilities>")
		if got := domainTypeOf(capabilities); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", guest, got, err, want)
		}
	}
}
