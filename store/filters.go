package store

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/fleet/state"
)

// clause is part of a query in which $1 is the environment. It adds its own arguments.
type clause func(*params) string

func fixed(text string) clause { return func(*params) string { return text } }

// filter is one part of a search.
type filter struct {
	// lookup finds its machines through an index.
	lookup clause
	// test, if it is set, is cheaper than lookup for a single machine.
	test clause
	// count is a query for the number of its machines.
	count clause
	// inOrder is set if lookup finds them by name.
	inOrder bool
	// facet is set for a label or a group.
	facet string
}

// machineCurrency is a number, since PostgreSQL would take a truth apart and then miss its index.
const machineCurrency = `CASE WHEN ` + machineUpToDate + ` THEN 1 ELSE 0 END`

// conditions give each one's lookup, and what to add up in a census.
var conditions = map[state.Condition]struct{ lookup, census string }{
	state.IsCurrent:     {machineCurrency + ` = 1`, `total - out_of_date`},
	state.IsOutdated:    {machineCurrency + ` = 0`, `out_of_date`},
	state.IsDrifted:     {machineDrifted, `CASE WHEN state = 'retiring' THEN 0 ELSE drifted END`},
	state.IsHeld:        {`hold IS NOT NULL`, `held`},
	state.IsUnreachable: {`NOT reachable`, `unreachable`},
}

func (t *tx) filters(ctx context.Context, search state.Search) (filters []filter, _ error) {
	if len(search.Sets) > 0 {
		var keys []string
		for _, set := range search.Sets {
			if set != "" || len(search.Sets) == 1 {
				keys = append(keys, sortKey(set))
			}
		}
		filters = append(filters, filter{lookup: oneOf("set_key", keys), count: census(state.Search{Sets: search.Sets}), inOrder: len(keys) == 1})
	}
	if states := search.States; len(states) > 0 {
		filters = append(filters, filter{lookup: oneOf(machineState, states), count: census(state.Search{States: states}), inOrder: len(states) == 1})
	}
	for condition := range slices.Chunk(search.Conditions, 1) {
		filters = append(filters, filter{lookup: fixed(conditions[condition[0]].lookup), count: census(state.Search{Conditions: condition}), inOrder: true})
	}
	for _, label := range search.Labels {
		filters = append(filters, hasFacet("label:"+label))
	}
	for _, group := range search.Groups {
		filters = append(filters, hasFacet("group:"+group))
	}
	for _, fact := range search.Facts {
		filters = append(filters, hasFact(fact))
	}
	for _, word := range search.Words {
		found, err := t.hasWord(ctx, search.Environment, word)
		if err != nil {
			return nil, err
		}
		filters = append(filters, found)
	}
	return filters, nil
}

func oneOf[V any](column string, values []V) clause {
	return func(args *params) string {
		if len(values) == 1 {
			return column + ` = ` + args.add(values[0])
		}
		return column + ` IN ` + listOf(args, values)
	}
}

func hasFacet(facet string) filter {
	key := facetKey(facet)
	return filter{
		lookup: func(args *params) string { return `name_key IN (` + facetRows(args, key) + `)` },
		test: func(args *params) string {
			return `(` + facetRows(args, key) + ` AND f.name_key = machines.name_key) IS NOT NULL`
		},
		count: facetCensus(key, nil), facet: key,
	}
}

func facetRows(args *params, key string) string {
	return `SELECT name_key FROM machine_facets f WHERE f.environment = $1 AND facet = ` + args.add(key)
}

// census counts by node sets, states and at most one condition.
func census(search state.Search) clause {
	return func(args *params) string {
		column := "total"
		if len(search.Conditions) > 0 {
			column = conditions[search.Conditions[0]].census
		}
		return `SELECT COALESCE(SUM(` + column + `), 0) FROM censuses WHERE environment = $1` + within(args, "node_set", search.Sets) + within(args, "state", search.States)
	}
}

func facetCensus(key string, sets []string) clause {
	return func(args *params) string {
		return `SELECT COALESCE(SUM(total), 0) FROM facet_censuses WHERE environment = $1 AND facet = ` + args.add(key) + within(args, "node_set", sets)
	}
}

// within narrows a query, unless there are no values.
func within[V any](args *params, column string, values []V) string {
	if len(values) == 0 {
		return ""
	}
	return ` AND ` + oneOf(column, values)(args)
}

// where has a database look up the filter at an index, if there is one there, and only test the others.
// Neither database looks inside COALESCE for an index, so the choice does not depend on its statistics.
func where(args *params, filters []filter, leading int) string {
	parts := []string{` WHERE environment = $1`}
	for i, f := range filters {
		switch {
		case i == leading:
			parts = append(parts, f.lookup(args))
		case f.test != nil:
			parts = append(parts, `COALESCE(`+f.test(args)+`, FALSE)`)
		default:
			parts = append(parts, `COALESCE(`+f.lookup(args)+`, FALSE)`)
		}
	}
	return strings.Join(parts, " AND ")
}
