package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fleet/state"
)

// longestKey keeps an entry of an index below PostgreSQL's limit.
const longestKey = 400

// facetsOf has a line for each of a machine's labels and groups.
func facetsOf(m *state.Machine) string {
	var facets strings.Builder
	for _, name := range slices.Sorted(maps.Keys(m.Labels)) {
		fmt.Fprintf(&facets, "\nlabel:%s=%s", name, m.Labels[name])
	}
	for _, group := range m.Groups {
		facets.WriteString("\ngroup:" + group)
	}
	return strings.ToLower(facets.String()) + "\n"
}

// facetKey is a facet as it is stored.
func facetKey(facet string) string {
	facet = strings.ReplaceAll(strings.ToLower(facet), "\x00", "\uFFFD")
	if len(facet) > longestKey {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(facet)))
	}
	return facet
}

// facetKeys returns each filter that finds a machine once. A label is also found by its name alone.
func facetKeys(facets string) (keys []string) {
	for facet := range strings.FieldsFuncSeq(facets, func(char rune) bool { return char == '\n' }) {
		keys = append(keys, facetKey(facet))
		if name, _, _ := strings.Cut(facet, "="); strings.HasPrefix(name, "label:") {
			keys = append(keys, facetKey(name))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// facetRow is a facet of a machine, by the key of its name, or of a node set.
type facetRow struct{ facet, of string }

// facetChanges say by how much each row changes, so that what stays is not written.
type facetChanges struct{ machines, sets map[facetRow]int }

func (c facetChanges) add(e entry, change int) {
	if e.nameKey == "" { // never indexed
		return
	}
	for _, facet := range facetKeys(e.facets) {
		c.machines[facetRow{facet, e.nameKey}] += change
		c.sets[facetRow{facet, e.nodeSet}] += change
	}
}

// rowsWhere returns them in order, in which an index fills faster.
func rowsWhere(changes map[facetRow]int, wanted func(change int) bool) (rows []facetRow) {
	for row, change := range changes {
		if wanted(change) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b facetRow) int { return cmp.Or(strings.Compare(a.facet, b.facet), strings.Compare(a.of, b.of)) })
	return rows
}

func (t *tx) changeFacets(ctx context.Context, environment string, changes facetChanges) error {
	key := func(row facetRow) []any { return []any{environment, row.facet, row.of} }
	fewer, more := func(change int) bool { return change < 0 }, func(change int) bool { return change > 0 }
	if err := each(ctx, t, `DELETE FROM machine_facets WHERE environment = $1 AND facet = $2 AND name_key = $3`, rowsWhere(changes.machines, fewer), key); err != nil {
		return err
	}
	if err := together(ctx, t, `INSERT INTO machine_facets (environment, facet, name_key) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, rowsWhere(changes.machines, more), nil, key); err != nil {
		return err
	}
	if err := each(ctx, t, `
		INSERT INTO facet_censuses AS c (environment, facet, node_set, total) VALUES ($1, $2, $3, $4)
		ON CONFLICT (environment, facet, node_set) DO UPDATE SET total = c.total + excluded.total`,
		rowsWhere(changes.sets, func(change int) bool { return change != 0 }),
		func(row facetRow) []any { return append(key(row), changes.sets[row]) }); err != nil {
		return err
	}
	return each(ctx, t, `DELETE FROM facet_censuses WHERE environment = $1 AND facet = $2 AND node_set = $3 AND total = 0`, rowsWhere(changes.sets, fewer), key)
}
