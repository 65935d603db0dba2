package web

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// PoolClasses is a pool's classes, as saved or as an edit would make them.
type PoolClasses struct {
	Name string
	*machineclass.Pool
	// Saved is what an edit is compared with, or nil.
	Saved *machineclass.Pool
}

// ClassesView is a saved pool's classes in one format.
type ClassesView struct {
	Format dialect.ClassFormat
	Text   string
	// Omissions are what the format cannot express.
	Omissions []string
	// Status is nil where the VMs are not known.
	Status *fleet.PoolStatus
}

// countVMs returns how many VMs a zone really has, and how many of those are of an earlier class.
func countVMs(status *fleet.PoolStatus, zone string) (all, old int) {
	for _, member := range status.Members {
		if member.Zone != zone || member.Phase == pool.Vacant || member.Trouble == pool.Vanished {
			continue
		}
		all++
		if !member.Current {
			old++
		}
	}
	return all, old
}

// differences returns each change once, however many zones have it.
func (p PoolClasses) differences() (changes []machineclass.Change) {
	if p.Saved == nil {
		return nil
	}
	for i := range p.Saved.Deployments {
		for _, change := range p.Outdated(&p.Saved.Deployments[i].Class) {
			if !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

func hardwareOf(class machineclass.Class) string {
	return fmt.Sprintf("%s, %s of memory, %s disk", Count(class.CPUs, "CPU"), document.QuantityOf(class.MemoryMiB), document.QuantityOf(class.DiskGiB*1024))
}

func placementOf(class machineclass.Class) string {
	parts := class.Site().Places()
	for _, card := range class.Cards {
		parts = append(parts, card.PortGroup)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func shortFingerprint(fingerprint string) string {
	_, digest, _ := strings.Cut(fingerprint, ":")
	return digest[:min(len(digest), 8)]
}
