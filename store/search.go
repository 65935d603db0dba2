package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

var conditionFilters = map[state.Condition]string{
	state.IsCurrent:     machineUpToDate,
	state.IsOutdated:    "NOT " + machineUpToDate,
	state.IsDrifted:     machineDrifted,
	state.IsHeld:        "hold IS NOT NULL",
	state.IsUnreachable: "NOT reachable",
}

var orderColumns = map[state.Order]string{state.ByName: "name", state.ByNodeSet: "node_set", state.ByState: machineState, state.ByAddress: "address"}

func keywordsOf(m *state.Machine) string {
	keywords := []string{m.Name, m.Address}
	for _, lease := range m.Addresses {
		keywords = append(keywords, lease.IP.String())
	}
	return strings.ToLower(strings.Join(keywords, "\n"))
}

// facetsOf has a line break on both sides of each facet, so that one can be matched whole.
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

func (t *tx) SearchMachines(ctx context.Context, search state.Search, page paging.Request) (none paging.Page[*state.Machine], err error) {
	var args params
	conditions := filters(search, &args)
	for _, word := range search.Words {
		condition, err := t.hasWord(ctx, search.Environment, word, &args)
		if err != nil {
			return none, err
		}
		conditions = append(conditions, condition)
	}
	where, count := " WHERE "+strings.Join(conditions, " AND "), `SELECT COUNT(*) FROM machines`
	if len(conditions) == 1+min(len(search.Sets), 1) { // those that a census has too
		count = `SELECT COALESCE(SUM(total), 0) FROM censuses`
	}
	total, err := number(ctx, t, count+where, args...)
	if err != nil {
		return none, err
	}
	cursor, err := page.After()
	if err != nil {
		return none, err
	}
	column, comparison, direction := orderColumns[search.Order], ">", ""
	if search.Descending {
		comparison, direction = "<", " DESC"
	}
	if name, value, found := strings.Cut(cursor, "\n"); found {
		where += fmt.Sprintf(" AND (%s, name) %s (%s, %s)", column, comparison, args.add(value), args.add(name))
	} else if cursor != "" {
		return none, paging.ErrCursor
	}
	// With name in it twice, SQLite would walk the whole environment for one node set.
	sorting := strings.Join(slices.Compact([]string{column + direction, "name" + direction}), ", ")
	machines, err := all(ctx, t, machineColumns, fmt.Sprintf("%s%s ORDER BY %s LIMIT %d", selectMachines, where, sorting, page.Size()+1), args...)
	return paging.Cut(page, machines, total, func(m *state.Machine) string { return m.Name + "\n" + search.Order.Of(m) }), err
}

func filters(search state.Search, args *params) []string {
	where := []string{"environment = " + args.add(search.Environment)}
	if len(search.Sets) > 0 {
		where = append(where, "node_set IN "+listOf(args, search.Sets))
	}
	if len(search.States) > 0 {
		where = append(where, machineState+" IN "+listOf(args, search.States))
	}
	for _, condition := range search.Conditions {
		where = append(where, conditionFilters[condition])
	}
	for _, label := range search.Labels {
		end := "="
		if strings.Contains(label, "=") {
			end = "\n"
		}
		where = append(where, args.contains("facets", "\nlabel:"+strings.ToLower(label)+end))
	}
	for _, fact := range search.Facts {
		where = append(where, hasFact(fact, args))
	}
	for _, group := range search.Groups {
		where = append(where, args.contains("facets", "\ngroup:"+strings.ToLower(group)+"\n"))
	}
	return where
}
