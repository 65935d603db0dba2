package ansible

import (
	"hash/maphash"

	"rollcall/domain/fault"
)

// countFrom is how far ranges expand, in the bytes of rangeBudget, before it pays to read the files twice.
const countFrom = 5000 * hostWeight

type listedPattern struct {
	hostPattern
	at fault.Position
}

// fits counts the hosts of the whole inventory before the first large range is expanded, and refuses too many.
func (f *fleet) fits() bool {
	if f.expanded < countFrom || f.uncounted == nil {
		return true
	}
	trial := newFleet(&fault.Report{}, true)
	trial.listed = new([]listedPattern)
	for _, file := range f.uncounted {
		trial.readFile(file)
	}
	f.uncounted = nil
	total := 0
	for _, pattern := range *trial.listed {
		total += pattern.count
	}
	if total <= maxHosts {
		return true
	}
	// Ranges may overlap, as when two groups list the same hosts.
	seed, distinct := maphash.MakeSeed(), map[uint64]struct{}{}
	for _, pattern := range *trial.listed {
		for i := range pattern.count {
			distinct[maphash.String(seed, pattern.name(i))] = struct{}{}
			if len(distinct) > maxHosts {
				f.refuseAsTooLarge(pattern.at)
				return false
			}
		}
	}
	return true
}

func (f *fleet) refuseAsTooLarge(at fault.Position) {
	f.report.Errorf(at, "the inventory has more than the limit of %d hosts; narrow its ranges, or split it", maxHosts)
	f.expanded = rangeBudget + 1
}

func (f *fleet) readFile(file inventoryFile) {
	if file.tree != nil {
		f.readTree(file.tree)
	} else {
		f.readINI(file.File)
	}
}
