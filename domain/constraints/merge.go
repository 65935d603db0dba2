package constraints

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// rivals returns the keys that decide the same thing as a key, in another way.
func rivals(key Key) []Key {
	sizes := []Key{Cores, CPUPower, Mem}
	switch {
	case key == InstanceType:
		return sizes
	case slices.Contains(sizes, key):
		return []Key{InstanceType}
	}
	return nil
}

// Conflict returns why the constraints cannot stand in one layer, or nil.
func (s Set) Conflict() error {
	for _, key := range s.Keys() {
		for _, rival := range rivals(key) {
			if _, given := s[rival]; given {
				return fmt.Errorf("the constraints %s and %s conflict, since a type has its own size; keep one of the two", key, rival)
			}
		}
	}
	return nil
}

// Replaces reports whether the constraints, laid over others, decide a key in their place.
func (s Set) Replaces(key Key) bool {
	return slices.ContainsFunc(append(rivals(key), key), func(own Key) bool {
		_, given := s[own]
		return given
	})
}

// Merge lays override over base, key by key. Lists are replaced whole.
func Merge(base, override Set) Set {
	merged := Set{}
	for key, inherited := range base {
		if !override.Replaces(key) {
			merged[key] = inherited
		}
	}
	maps.Copy(merged, override)
	return merged
}

// Combine returns what satisfies two workloads on one machine: the greater of
// two sizes, the tags and spaces of both, and the zones that they share.
func Combine(a, b Set) (Set, error) {
	combined := Set{}
	maps.Copy(combined, a)
	for _, key := range b.Keys() {
		switch {
		case a[key] == "":
			combined[key] = b[key]
		case b[key] == "" || a[key] == b[key]:
		case key.isNumber():
			if b.Number(key) > a.Number(key) {
				combined[key] = b[key]
			}
		default:
			list := combineLists(key, a.List(key), b.List(key))
			if len(list) == 0 || checkList(key, list) != nil {
				return nil, fmt.Errorf("the constraints %s and %s conflict; set %s on the node set or the node", Set{key: a[key]}, Set{key: b[key]}, key)
			}
			combined[key] = strings.Join(list, ",")
		}
	}
	return combined, combined.Conflict()
}

func combineLists(key Key, a, b []string) []string {
	switch {
	case key == Zones:
		return slices.DeleteFunc(a, func(zone string) bool { return !slices.Contains(b, zone) })
	case key.isList():
		return append(a, slices.DeleteFunc(b, func(item string) bool { return slices.Contains(a, item) })...)
	}
	return nil
}
