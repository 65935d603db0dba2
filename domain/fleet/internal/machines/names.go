package machines

import (
	"context"
	"strings"

	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/natural"
	"rollcall/domain/value"
)

// mostRead is how many machines' own variables one search for names reads.
const mostRead = 10_000

// FoundNames are the groups and variables that a search found. Neither needs a document of its own.
type FoundNames struct {
	Groups, Variables []UsedName
	// Partial is set if some machines' own variables were not read, since there are too many machines.
	Partial bool
}

// UsedName is the name of a group or a variable, with the node sets that have it.
type UsedName struct {
	Name     string
	NodeSets []string
}

// FindNames returns the names that contain a text, in the node sets that the caller may read. It looks at no value.
func (s *Service) FindNames(ctx context.Context, environment, text string) (FoundNames, error) {
	environment, text = permit.InEnvironment(environment).Environment, strings.ToLower(text)
	return permit.View(ctx, s.config.Store, "find groups and variables", permit.Anywhere, func(tx state.Tx) (found FoundNames, err error) {
		heads, err := tx.NodeSets(ctx, environment)
		if err != nil {
			return found, err
		}
		sizes, err := sizesOf(ctx, tx, environment)
		if err != nil {
			return found, err
		}
		groups, variables, room := uses{}, uses{}, mostRead
		for _, head := range natural.SortedBy(heads, func(head state.Head) string { return head.Key.Name }) {
			if permit.Hidden(ctx, head.Key) {
				continue
			}
			read, hash := s.revisions.Read, head.Revision
			if size := sizes[head.Key.Name]; size <= room {
				room -= size
			} else {
				read, hash, found.Partial = revisions.ReadShared, head.Shared, true
			}
			compiled, err := read(ctx, tx, hash)
			if err != nil {
				return found, err
			}
			for _, group := range compiled.Inventory.Groups {
				groups.add(group.Name, head.Key.Name)
			}
			variables.addVariables(compiled.Inventory)
		}
		found.Groups, found.Variables = groups.containing(text), variables.containing(text)
		return found, nil
	})
}

func sizesOf(ctx context.Context, tx state.Tx, environment string) (map[string]int, error) {
	statuses, err := tx.Statuses(ctx, environment, "")
	sizes := make(map[string]int, len(statuses))
	for _, status := range statuses {
		sizes[status.Name] = status.Machines.Total
	}
	return sizes, err
}

// uses are node sets by a name that they have. They are added one set after another.
type uses map[string][]string

func (u uses) add(name, set string) {
	if sets := u[name]; len(sets) == 0 || sets[len(sets)-1] != set {
		u[name] = append(sets, set)
	}
}

func (u uses) addVariables(set *inventory.Set) {
	add := func(vars value.Map) {
		for _, variable := range vars {
			u.add(variable.Name, set.Name())
		}
	}
	for _, group := range set.Groups {
		add(group.Vars)
		add(group.Overrides)
	}
	for _, layer := range set.Layers {
		add(layer.Vars)
	}
	for _, host := range set.Hosts {
		for _, layer := range host.Layers {
			add(layer.Vars)
		}
	}
}

func (u uses) containing(text string) (found []UsedName) {
	for name, sets := range u {
		if strings.Contains(strings.ToLower(name), text) {
			found = append(found, UsedName{name, sets})
		}
	}
	return natural.SortedBy(found, func(used UsedName) string { return used.Name })
}
