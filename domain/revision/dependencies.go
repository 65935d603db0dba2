package revision

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
)

// mostReasons bounds what a plan lists of one dependency, lest it grow with the square of the hosts.
const mostReasons = 10

// Dependency is what some hosts read of others, as it stood at compiling.
type Dependency struct {
	Readers []Readers `json:"readers"`
	Digest  string    `json:"digest"`
	// Values are in the order of their fields.
	Values []ReadValue `json:"values"`

	// changes has the changes since other dependencies, which all of the readers share.
	changes sync.Map
}

// Readers are the hosts of a play or, with Group, those of them that are in it.
type Readers struct {
	Play  string `json:"play"`
	Group string `json:"group,omitempty"`
}

// ReadValue is a group's members, or a variable of a host.
type ReadValue struct {
	Field string `json:"field"`
	Shown string `json:"shown"`
	// Digest is set if Shown does not identify the value.
	Digest string `json:"digest,omitempty"`
}

// dependenciesOf returns what a host reads of others, by digest.
func (r *Revision) dependenciesOf(host *inventory.Host) []*Dependency {
	if len(r.Dependencies) == 0 {
		return nil
	}
	groups := r.Inventory.GroupNames(host)
	includesHost := func(readers Readers) bool {
		return (readers.Group == "" || slices.Contains(groups, readers.Group)) && parsePattern(readers.Play).mayMatch(host.Name, groups)
	}
	return slices.DeleteFunc(slices.Clone(r.Dependencies), func(d *Dependency) bool { return !slices.ContainsFunc(d.Readers, includesHost) })
}

func diffDependencies(before, after Machine) []Change {
	old, updated := before.dependenciesOf(before.Host), after.dependenciesOf(after.Host)
	if digestsOf(old) == digestsOf(updated) {
		return nil
	}
	keeper := slices.Concat(updated, old)[0]
	key := digestsOf(old) + ">" + digestsOf(updated)
	shared, known := keeper.changes.Load(key)
	if !known {
		shared, _ = keeper.changes.LoadOrStore(key, diffValues(valuesOf(old), valuesOf(updated)))
	}
	all := shared.([]Change)
	var changes []Change
	for i, change := range all {
		if len(changes) == mostReasons {
			return append(changes, Change{Field: "hostvars", After: english.Plural(len(all)-i, "more change", "")})
		}
		// Its own variables are listed already.
		if name, isOwn := strings.CutPrefix(change.Field, hostField(after.Host.Name)+"."); !isOwn || sameVar(before, after, name) {
			changes = append(changes, change)
		}
	}
	if len(all) == 0 {
		return []Change{{Field: "hostvars", After: "read by other plays"}}
	}
	return changes
}

func sameVar(before, after Machine, name string) bool {
	old, had := inventory.Find(before.vars(), name)
	updated, has := inventory.Find(after.vars(), name)
	return had == has && old.Same(updated)
}

func hostField(host string) string { return "hostvars." + host }

func digestsOf(dependencies []*Dependency) string {
	var digests []string
	for _, dependency := range dependencies {
		digests = append(digests, dependency.Digest)
	}
	return strings.Join(digests, " ")
}

func valuesOf(dependencies []*Dependency) map[string]ReadValue {
	values := map[string]ReadValue{}
	for _, dependency := range dependencies {
		for _, read := range dependency.Values {
			values[read.Field] = read
		}
	}
	return values
}

func diffValues(before, after map[string]ReadValue) []Change {
	var changes []Change
	for field, old := range before {
		if _, kept := after[field]; !kept {
			changes = append(changes, machineclass.NewChange(field, old.Shown, ""))
		}
	}
	for field, updated := range after {
		if old := before[field]; old != updated {
			changes = append(changes, machineclass.NewChange(field, old.Shown, updated.Shown))
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Field, b.Field) })
	return changes
}
