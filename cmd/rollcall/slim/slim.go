// Package slim lets go of the memory that only starting a server needs.
package slim

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// AfterStart returns free memory to the system, and unmaps the program's own pages. Initializing
// the packages has touched most of those once. Any that is used again comes back from the file.
func AfterStart() {
	debug.FreeOSMemory()
	self, err := os.Executable()
	if err != nil {
		return
	}
	listing, _ := os.ReadFile("/proc/self/smaps") // only Linux has it
	for _, pages := range unchanged(string(listing), self) {
		unmap(pages)
	}
}

type span struct{ start, end uintptr }

// unchanged returns the read-only mappings of a file that are just as in the file. A dynamic linker has written to others.
func unchanged(smaps, file string) (spans []span) {
	var current span
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		from, to, isHeading := strings.Cut(fields[0], "-")
		switch {
		case isHeading && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n"):
			start, _ := strconv.ParseUint(from, 16, 64) // the kernel wrote these
			end, _ := strconv.ParseUint(to, 16, 64)
			current = span{uintptr(start), uintptr(end)}
		case isHeading:
			current = span{}
		case current.end == 0:
		case fields[0] == "Anonymous:" && fields[1] != "0":
			current = span{}
		case fields[0] == "Swap:" && fields[1] == "0": // which comes after Anonymous
			spans = append(spans, current)
		}
	}
	return spans
}
