package pool

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/machineclass"
)

// DiskSet is the data disks that one machine has at a time. They live apart
// from any VM, so that they can pass to its replacement. It is stored as JSON.
type DiskSet struct {
	// ID is a random UUID, which names the disks' folder wherever they are stored.
	ID    string `json:"id"`
	Cloud string `json:"cloud"`
	// Datacenter is the Scope of the site where the disks were made, whatever its provider.
	Datacenter string `json:"datacenter,omitempty"`
	Zone       string `json:"zone"`
	// Disks are all that were ever made, even if the class no longer has them.
	Disks []machineclass.DataDisk `json:"disks"`
	// Detached names those of a set in use that its VM does not have. Only AttachedTo sets it.
	Detached []string `json:"detached,omitempty"`
	// Machine has the disks or, if they are spare, had them last.
	Machine string    `json:"machine"`
	State   DiskState `json:"state"`
}

// DiskState is what a disk set is used for.
type DiskState string

// The states. Deleting is recorded before the first file goes, so that no machine takes the rest.
const (
	InUse    DiskState = "in use"
	Spare    DiskState = "spare"
	Deleting DiskState = "deleting"
)

// Reaches reports whether a VM of a class can take the disks: in their own zone,
// or in another that uses the same storage.
func (s DiskSet) Reaches(class *machineclass.Class) bool {
	moved := func(wanted machineclass.DataDisk) bool {
		made, exists := s.Disk(wanted.Name)
		return exists && made.Datastore != wanted.Datastore
	}
	return s.Cloud == class.Cloud && s.Datacenter == class.Site().Scope() && (s.Zone == class.Zone || !slices.ContainsFunc(class.DataDisks, moved))
}

// Disk returns the disk of a name.
func (s DiskSet) Disk(name string) (machineclass.DataDisk, bool) {
	return machineclass.DiskNamed(s.Disks, name)
}

// Describe names a spare set for people, with all that it takes to find it.
func (s DiskSet) Describe() string {
	disks := make([]string, len(s.Disks))
	for i, disk := range s.Disks {
		disks[i] = disk.Name + ", " + disk.Extent()
	}
	return fmt.Sprintf("the spare disks of %s (%s) in cloud %s, as set %s", s.Machine, strings.Join(disks, "; "), s.Cloud, s.ID)
}

// AttachedTo returns the set as it stands with a VM of a class.
func (s DiskSet) AttachedTo(built *machineclass.Class) DiskSet {
	s.Detached = nil
	for _, disk := range s.Disks {
		if _, attached := machineclass.DiskNamed(built.DataDisks, disk.Name); !attached {
			s.Detached = append(s.Detached, disk.Name)
		}
	}
	return s
}

// AssignDisks returns the set for a new member: its predecessor's, else the first
// spare one of its zone that is promised to no other, else a new one with the given ID.
// A disk that exists stays on its datastore, and never shrinks.
func AssignDisks(sets []DiskSet, move Move, moves []Move, class *machineclass.Class, newID string) DiskSet {
	usable := slices.DeleteFunc(slices.Clone(sets), func(s DiskSet) bool { return s.State != Spare || !s.Reaches(class) })
	chosen := slices.IndexFunc(usable, func(s DiskSet) bool { return s.Machine == move.Name || s.Machine == move.Successor })
	if chosen < 0 {
		chosen = slices.IndexFunc(usable, func(s DiskSet) bool {
			promised := func(other Move) bool {
				return other.Successor != "" && (other.Name == s.Machine || other.Successor == s.Machine)
			}
			return s.Zone == class.Zone && !slices.ContainsFunc(moves, promised)
		})
	}
	set := DiskSet{ID: newID, Cloud: class.Cloud, Datacenter: class.Site().Scope()}
	if chosen >= 0 {
		set = usable[chosen]
	}
	set.Zone, set.Machine, set.State, set.Disks = class.Zone, move.Successor, InUse, slices.Clone(set.Disks)
	for _, wanted := range class.DataDisks {
		if i := slices.IndexFunc(set.Disks, func(made machineclass.DataDisk) bool { return made.Name == wanted.Name }); i >= 0 {
			set.Disks[i] = set.Disks[i].Kept(wanted)
		} else {
			set.Disks = append(set.Disks, wanted)
		}
	}
	return set
}
