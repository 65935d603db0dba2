package revision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/value"
)

// Machine is a host within a revision.
type Machine struct {
	*Revision
	Host *inventory.Host
}

// Change is one reason why two fingerprints differ, of a configuration as of a class.
type Change = machineclass.Change

// Diff returns what differs in a machine's configuration between two revisions.
func Diff(before, after Machine) []Change {
	changes := diffVars(before.vars(), after.vars())
	if old, updated := before.Inventory.GroupNames(before.Host), after.Inventory.GroupNames(after.Host); !slices.Equal(old, updated) {
		changes = append(changes, machineclass.NewChange("groups", strings.Join(old, ", "), strings.Join(updated, ", ")))
	}
	changes = append(changes, diffOrigins(before.Revision, after.Revision)...)
	if old, updated := before.applications(), after.applications(); old != updated {
		changes = append(changes, machineclass.NewChange("applications", old, updated))
	}
	return slices.Concat(changes, diffTags(before.tags(), after.tags()), diffPlaybooks(before.Playbooks, after.Playbooks),
		diffSeen(before.Sees, after.Sees), diffDependencies(before, after))
}

func (m Machine) vars() []inventory.Var {
	return slices.DeleteFunc(m.Inventory.Vars(m.Host), IsCredential)
}

func diffVars(before, after []inventory.Var) []Change {
	var changes []Change
	for _, old := range before {
		if _, kept := inventory.Find(after, old.Name); !kept {
			changes = append(changes, machineclass.NewChange("vars."+old.Name, show(old), ""))
		}
	}
	for _, updated := range after {
		switch old, existed := inventory.Find(before, updated.Name); {
		case !existed:
			changes = append(changes, machineclass.NewChange("vars."+updated.Name, "", show(updated)))
		case !old.Same(updated):
			changes = append(changes, machineclass.NewChange("vars."+updated.Name, show(old), show(updated)))
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Field, b.Field) })
	return changes
}

func show(variable inventory.Var) string {
	if variable.Secret != nil || variable.Value.Kind() == value.KindVault {
		return document.Mask
	}
	variable.Value = variable.Value.ReplaceVaults(func(string) value.Value { return value.String(document.Mask) })
	// A value that will be cut has its keys sorted, lest a new order of them pass for the difference.
	if kind := variable.Value.Kind(); kind == value.KindMap || kind == value.KindList {
		if sorted := variable.Value.AppendCanonical(nil); len(sorted) > machineclass.LongestShown {
			return string(sorted)
		}
	}
	return variable.Value.String()
}

func diffPlaybooks(before, after []Playbook) []Change {
	names := func(playbooks []Playbook) string {
		var list []string
		for _, playbook := range playbooks {
			list = append(list, playbook.Name)
		}
		return strings.Join(list, ", ")
	}
	if slices.EqualFunc(before, after, func(a, b Playbook) bool { return a.Digest == b.Digest }) {
		return nil
	}
	if names(before) != names(after) {
		return []Change{machineclass.NewChange("playbooks", names(before), names(after))}
	}
	var changes []Change
	for i, playbook := range after {
		if playbook.Digest != before[i].Digest {
			changes = append(changes, Change{Field: "playbooks." + playbook.Name, Before: before[i].shortCommit(), After: playbook.shortCommit()})
		}
	}
	return changes
}

// diffSeen compares whole inventories, of which only digests are kept.
func diffSeen(before, after []Seen) []Change {
	shown := func(list []Seen, name string) string {
		if i := slices.IndexFunc(list, func(seen Seen) bool { return seen.Name == name && seen.Digest != "" }); i >= 0 {
			return fmt.Sprintf("inventory %.10s", list[i].Digest)
		}
		return ""
	}
	var changes []Change
	for _, seen := range slices.Concat(before, after) {
		change := Change{Field: "sees." + seen.Name, Before: shown(before, seen.Name), After: shown(after, seen.Name)}
		if change.Before != change.After && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}
