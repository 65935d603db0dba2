package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// rankColumns are what machines are sorted by before their names.
var rankColumns = map[state.Order]string{state.ByNodeSet: "set_key", state.ByState: machineState, state.ByAddress: "address_key"}

// noFilter leads a search that walks the index of its order.
const noFilter = -1

// machineSearch is a search, with the way to its machines.
type machineSearch struct {
	state.Search
	filters []filter
	// leading is the filter whose index is read.
	leading int
	total   int
}

// SearchMachines reads about one page of an index for any one filter or order. A mix reads no more
// than its narrowest filter finds, or else walks in order because nearly any machine will do.
func (t *tx) SearchMachines(ctx context.Context, search state.Search, page paging.Request) (none paging.Page[*state.Machine], err error) {
	cursor, err := page.After()
	name, rank, hasCursor := strings.Cut(cursor, "\n")
	if err != nil || cursor != "" && !hasCursor {
		return none, paging.ErrCursor
	}
	wanted := page.Size() + 1
	s, err := t.planSearch(ctx, search, wanted)
	if err != nil {
		return none, err
	}
	stretches := []stretch{{rank: s.rankColumn()}}
	if hasCursor {
		stretches = s.after(name, rank)
	}
	var machines []*state.Machine
	for _, part := range stretches {
		if s.total == 0 || len(machines) == wanted {
			break
		}
		args := params{search.Environment}
		query := s.query(&args, part, wanted-len(machines))
		found, err := all(ctx, t, machineColumns, query, args...)
		if err != nil {
			return none, err
		}
		machines = append(machines, found...)
	}
	return paging.Cut(page, machines, s.total, func(m *state.Machine) string { return m.Name + "\n" + search.Order.Of(m) }), nil
}

func (t *tx) planSearch(ctx context.Context, search state.Search, wanted int) (s machineSearch, err error) {
	count := func(query clause) (int, error) {
		args := params{search.Environment}
		text := query(&args)
		return number(ctx, t, text, args...)
	}
	s = machineSearch{Search: search, leading: noFilter}
	if s.filters, err = t.filters(ctx, search); err != nil {
		return s, err
	}
	for i, f := range s.filters {
		size, err := count(f.count)
		if err != nil {
			return s, err
		} else if i == 0 || size < s.total {
			s.leading, s.total = i, size
		}
	}
	narrowest := s.total
	if len(s.filters) != 1 {
		if s.total, err = count(s.countAll()); err != nil {
			return s, err
		}
	}
	if narrowest <= wanted || s.isInOrder() {
		return s, nil
	}
	fleet, err := count(census(state.Search{}))
	if walked := wanted * fleet / max(s.total, 1); walked < narrowest {
		s.leading = noFilter
	}
	return s, err
}

// countAll asks a census, if one has the answer.
func (s machineSearch) countAll() clause {
	others := s.filters[min(len(s.Sets), 1):]
	switch {
	case len(others) == min(len(s.States), 1)+min(len(s.Conditions), 1):
		return census(s.Search)
	case len(others) == 1 && others[0].facet != "":
		return facetCensus(others[0].facet, s.Sets)
	}
	return func(args *params) string { return `SELECT COUNT(*) FROM machines` + where(args, s.filters, s.leading) }
}

// rankColumn is empty if names alone decide the order.
func (s machineSearch) rankColumn() string {
	if s.Order == state.ByNodeSet && len(s.Sets) > 0 && s.filters[0].inOrder || s.Order == state.ByState && len(s.States) == 1 {
		return ""
	}
	return rankColumns[s.Order]
}

// isInOrder reports whether the index that is read has the machines as they are wanted.
func (s machineSearch) isInOrder() bool {
	return s.leading == noFilter || s.rankColumn() == "" && s.filters[s.leading].inOrder || s.isOneFacet()
}

func (s machineSearch) isOneFacet() bool {
	return s.rankColumn() == "" && len(s.filters) == 1 && s.filters[0].facet != ""
}

// stretch is a part of the order that an index can go straight to.
type stretch struct {
	// rank is the column that it is sorted by before names, if any.
	rank   string
	bounds []bound
}

type bound struct{ column, comparison, key string }

// after returns the rest of a machine's rank, and then the later ranks. SQLite cannot seek to both at once in the index of an expression.
func (s machineSearch) after(name, rank string) []stretch {
	column, later := s.rankColumn(), ">"
	if s.Descending {
		later = "<"
	}
	laterName := bound{"name_key", later, sortKey(name)}
	if column == "" {
		return []stretch{{bounds: []bound{laterName}}}
	}
	return []stretch{
		{bounds: []bound{{column, "=", sortKey(rank)}, laterName}},
		{rank: column, bounds: []bound{{column, later, sortKey(rank)}}},
	}
}

func (s machineSearch) query(args *params, part stretch, limit int) string {
	// An expression keeps a database from preferring the index of the order to that of the leading filter.
	disguise, direction := "", ""
	if !s.isInOrder() {
		disguise = ` || ''`
	}
	if s.Descending {
		direction = ` DESC`
	}
	var bounds strings.Builder
	for _, b := range part.bounds {
		fmt.Fprintf(&bounds, ` AND %s%s %s %s`, b.column, disguise, b.comparison, args.add(b.key))
	}
	columns := slices.DeleteFunc([]string{part.rank, "name_key"}, func(column string) bool { return column == "" })
	rest := fmt.Sprintf(`%s ORDER BY %s LIMIT %d`, &bounds, strings.Join(columns, disguise+direction+", ")+disguise+direction, limit)
	if s.isOneFacet() {
		return selectMachines + ` WHERE environment = $1 AND name_key IN (` + facetRows(args, s.filters[0].facet) + rest + `) ORDER BY name_key || ''` + direction
	}
	return selectMachines + where(args, s.filters, s.leading) + rest
}
