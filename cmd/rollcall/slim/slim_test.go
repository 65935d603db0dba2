package slim

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatAreAsInTheFileAreUnmapped(t *testing.T) {
	t.Parallel()
	mapping := func(heading, anonymous, swapped string) string {
		return heading + "\nRss: 8 kB\nAnonymous: " + anonymous + " kB\nSwap: " + swapped + " kB\nVmFlags: rd\n"
	}
	smaps := mapping("1000-2000 r-xp 0 fe:00 7   /my bin/rollcall", "0", "0") +
		mapping("2000-3000 r--p 0 fe:00 7   /my bin/rollcall", "4", "0") +
		mapping("3000-4000 r--p 0 fe:00 7   /my bin/rollcall", "0", "4") +
		mapping("4000-5000 rw-p 0 fe:00 7   /my bin/rollcall", "0", "0") +
		mapping("5000-6000 r--p 0 fe:00 8   /lib/libc.so", "0", "0") +
		mapping("6000-7000 r--p 0 00:00 0", "0", "0")
	if got := unchanged(smaps, "/my bin/rollcall"); !slices.Equal(got, []span{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
}
