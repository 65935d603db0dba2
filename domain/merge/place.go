package merge

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	hostsField    = "spec.nodes"
	tagsField     = "spec.tags"
	playbookField = "spec.inline"
)

var (
	// The keys of valueHolders are names that people choose, and what stands under those may be anything.
	valueHolders = []string{"vars", "extraVars", "overrides", "parameters", "labels", "images", "values"}
	// groupings mean nothing by themselves, unlike a host or a pool.
	groupings = slices.Concat(valueHolders, []string{"spec", "template", "nodes", "tags", "ssh", "rollout", "triggers"})
)

// place is where a part stands, and what the documents make of that.
type place struct {
	field string
	// key is set for a field that the documents define.
	key string
	// inValue is set for a variable's value, and all inside it.
	inValue bool
	// isWhole marks an item that one side has replaced with quite another.
	isWhole bool
}

func (p place) entry(key string) place {
	below := place{field: strings.TrimPrefix(p.field+"."+key, "."), inValue: p.inValue || slices.Contains(valueHolders, p.key)}
	if !below.inValue && p.field != hostsField && p.field != tagsField {
		below.key = key
	}
	return below
}

func (p place) item(name string) place {
	return place{field: p.field + "[" + name + "]", inValue: p.inValue}
}

// about names something of a field that is not its value.
func (p place) about(what string) string { return strings.TrimSpace(p.field + " (" + what + ")") }

// onlyGroups reports whether removing a field says no more than removing all that was
// in it. A form removes ssh with its last field, which is no objection to a new one.
func (p place) onlyGroups(before, after *yaml.Node) bool {
	kind := resolved(after).Kind
	return p.key != "" && (kind == resolved(before).Kind || isNull(before)) &&
		(kind == yaml.SequenceNode || kind == yaml.MappingNode && slices.Contains(groupings, p.key))
}
