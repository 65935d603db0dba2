package revision

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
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
		changes = append(changes, Change{Field: "groups", Before: strings.Join(old, ", "), After: strings.Join(updated, ", ")})
	}
	if old, updated := before.applications(), after.applications(); old != updated {
		changes = append(changes, Change{Field: "applications", Before: old, After: updated})
	}
	return slices.Concat(changes, diffTags(before.tags(), after.tags()), diffPlaybooks(before.Playbooks, after.Playbooks), diffSeen(before.Sees, after.Sees))
}

func (m Machine) vars() []inventory.Var {
	return slices.DeleteFunc(m.Inventory.Vars(m.Host), IsCredential)
}

func diffVars(before, after []inventory.Var) []Change {
	var changes []Change
	for _, old := range before {
		if _, kept := inventory.Find(after, old.Name); !kept {
			changes = append(changes, Change{Field: "vars." + old.Name, Before: show(old)})
		}
	}
	for _, updated := range after {
		switch old, existed := inventory.Find(before, updated.Name); {
		case !existed:
			changes = append(changes, Change{Field: "vars." + updated.Name, After: show(updated)})
		case !old.Same(updated):
			changes = append(changes, Change{Field: "vars." + updated.Name, Before: show(old), After: show(updated)})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Field, b.Field) })
	return changes
}

// longestShown keeps a plan small when a large value changes on many machines.
const longestShown = 200

func show(variable inventory.Var) string {
	if variable.Secret != nil {
		return variable.Value.Text()
	}
	shown := variable.Value.String()
	if len(shown) > longestShown {
		return strings.ToValidUTF8(shown[:longestShown], "") + "…"
	}
	return shown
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
		return []Change{{Field: "playbooks", Before: names(before), After: names(after)}}
	}
	var changes []Change
	for i, playbook := range after {
		if playbook.Digest != before[i].Digest {
			changes = append(changes, Change{Field: "playbooks." + playbook.Name, Before: before[i].shortCommit(), After: playbook.shortCommit()})
		}
	}
	return changes
}

func diffSeen(before, after []Seen) []Change {
	var changes []Change
	for _, seen := range slices.Concat(before, after) {
		change := Change{Field: "sees." + seen.Name}
		if slices.Contains(before, seen) != slices.Contains(after, seen) && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}
