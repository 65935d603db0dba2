package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// PostgreSQL takes many rows or values as arrays, in one statement. SQLite costs no round trips, and gains nothing by that.
const (
	// longestList is how many values go into one IN list.
	longestList  = 100
	longestArray = 5000
	// planAnew keeps a plan that was made for a small table from being used on a large one. It goes before a statement's arguments.
	planAnew = pgx.QueryExecModeCacheDescribe
)

// inLists calls do for some of the values at a time. in ends a condition that a column is one of those, whose arguments follow args.
func inLists[V any](t *tx, values []V, args []any, do func(in string, args []any) error) error {
	size := longestList
	if t.pipeline != nil {
		size = longestArray
	}
	for list := range slices.Chunk(values, size) {
		bound := params(slices.Clone(args))
		var in string
		if len(list) <= longestList {
			in = "IN " + listOf(&bound, list)
		} else {
			array, _, err := arrayOf(len(list), func(i int) any { return list[i] })
			if err != nil {
				return err
			}
			in = "= ANY(" + bound.add(array) + ")"
			bound = slices.Insert(bound, 0, any(planAnew))
		}
		if err := do(in, bound); err != nil {
			return err
		}
	}
	return nil
}

// allIn runs a query that ends in "IN" for every value.
func allIn[T, V any](ctx context.Context, t *tx, into columns[T], query string, values []V, args ...any) ([]T, error) {
	items := slices.Grow([]T(nil), len(values)) // most values find one row
	err := inLists(t, values, args, func(in string, args []any) error {
		found, err := all(ctx, t, into, strings.TrimSuffix(query, "IN")+in, args...)
		items = append(items, found...)
		return err
	})
	return items, err
}

// together is each for an INSERT of VALUES ($1, $2…), or an UPDATE with one WHERE. One statement cannot
// write a row twice, so rowOf tells the rows apart. It may be nil if no item changes the row of another.
func together[T any](ctx context.Context, t *tx, query string, items []T, rowOf func(T) string, args func(T) []any) error {
	if t.pipeline == nil || len(items) <= longestList {
		return each(ctx, t, query, items, args)
	}
	for len(items) > 0 {
		var rows [][]any
		for written := map[string]bool{}; len(items) > 0 && len(rows) < longestArray; items = items[1:] {
			if rowOf != nil {
				row := rowOf(items[0])
				if written[row] {
					break
				}
				written[row] = true
			}
			rows = append(rows, args(items[0]))
		}
		if err := t.execRows(ctx, query, rows); err != nil {
			return err
		}
	}
	return nil
}

var (
	valuesClause = regexp.MustCompile(`VALUES \([$\d, ]+\)`)
	placeholder  = regexp.MustCompile(`\$(\d+)`)
)

// execRows has a statement take each of its arguments from an array.
func (t *tx) execRows(ctx context.Context, query string, rows [][]any) error {
	args := []any{planAnew}
	var arrays, names []string
	for column := range rows[0] {
		array, of, err := arrayOf(len(rows), func(row int) any { return rows[row][column] })
		if err != nil {
			return err
		}
		args = append(args, array)
		arrays, names = append(arrays, fmt.Sprintf("$%d::%s[]", column+1, of)), append(names, fmt.Sprint("arg", column+1))
	}
	from := " FROM unnest(" + strings.Join(arrays, ", ") + ") given(" + strings.Join(names, ", ") + ")"
	if valuesClause.MatchString(query) {
		return t.exec(ctx, valuesClause.ReplaceAllLiteralString(query, "SELECT *"+from), args...)
	}
	return t.exec(ctx, strings.Replace(placeholder.ReplaceAllString(query, "arg$1"), " WHERE ", from+" WHERE ", 1), args...)
}

// arrayOf also returns the type of the elements.
func arrayOf(length int, element func(int) any) (array []any, of string, err error) {
	array, of = make([]any, length), "text"
	for i := range array {
		if array[i], err = driver.DefaultParameterConverter.ConvertValue(element(i)); err != nil {
			return nil, "", err
		}
		switch array[i].(type) {
		case int64:
			of = "bigint"
		case bool:
			of = "boolean"
		case []byte:
			of = "bytea"
		}
	}
	return storable(array), of, nil
}
