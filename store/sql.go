package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"rollcall/domain/natural"
	"rollcall/domain/paging"
)

// tx is a transaction. It implements state.Tx and access.Tx.
type tx struct {
	sql   *sql.Tx
	queue *queue
	// pipeline is nil on SQLite, where a statement costs no round trip.
	pipeline *pipeline
}

func (t *tx) exec(ctx context.Context, query string, args ...any) error {
	_, err := t.sql.ExecContext(ctx, query, storable(args)...)
	return err
}

// storable replaces what PostgreSQL refuses in text, which a URL or a host's output can hold.
func storable(args []any) []any {
	for i, arg := range args {
		if text, isText := arg.(string); isText && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}

// columns points at the fields that a row is read into.
type columns[T any] func(*T) []any

// itself reads a row of one column.
func itself[T any](value *T) []any { return []any{value} }

// fromJSON reads a row of one JSON column.
func fromJSON[T any](value *T) []any { return []any{asJSON{value}} }

func all[T any](ctx context.Context, t *tx, into columns[T], query string, args ...any) ([]T, error) {
	rows, err := t.sql.QueryContext(ctx, query, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		var item T
		if err := rows.Scan(into(&item)...); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// one returns the first row or, if there is none, a zero value and absent, which may be nil.
func one[T any](ctx context.Context, t *tx, into columns[T], absent error, query string, args ...any) (T, error) {
	var item, none T
	switch err := t.sql.QueryRowContext(ctx, query, storable(args)...).Scan(into(&item)...); {
	case errors.Is(err, sql.ErrNoRows):
		return none, absent
	case err != nil:
		return none, err
	}
	return item, nil
}

func number(ctx context.Context, t *tx, query string, args ...any) (int, error) {
	return one(ctx, t, itself[int], nil, query, args...)
}

// each runs a statement once for every item.
func each[T any](ctx context.Context, t *tx, query string, items []T, args func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	if t.pipeline != nil {
		return t.pipeline.run(ctx, query, len(items), func(i int) []any { return storable(args(items[i])) })
	}
	statement, err := t.sql.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	// A context that can end costs a goroutine for each row. The transaction ends with ctx anyway.
	ctx = context.WithoutCancel(ctx)
	for _, item := range items {
		if _, err := statement.ExecContext(ctx, storable(args(item))...); err != nil {
			return err
		}
	}
	return nil
}

// listing describes a paged list.
type listing[T any] struct {
	into columns[T]
	// fields are those that into reads. from is the rest of a query for the whole list, and ends in a WHERE clause.
	fields, from string
	// key is the column that orders the list, and keyOf an item's value of it.
	key   string
	keyOf func(T) string
	// newestFirst is for a key that is a number.
	newestFirst bool
}

func (l listing[T]) page(ctx context.Context, t *tx, request paging.Request, args ...any) (paging.Page[T], error) {
	if !l.newestFirst {
		return l.pageByName(ctx, t, request, args)
	}
	cursor, err := request.Below()
	if err != nil {
		return paging.Page[T]{}, err
	}
	total, err := number(ctx, t, "SELECT COUNT(*) FROM "+l.from, args...)
	if err != nil {
		return paging.Page[T]{}, err
	}
	bound := params(args)
	query := fmt.Sprintf("SELECT %s FROM %s AND %s < %s ORDER BY %s DESC LIMIT %d", l.fields, l.from, l.key, bound.add(cursor), l.key, request.Size()+1)
	items, err := all(ctx, t, l.into, query, bound...)
	return paging.Cut(request, items, total, l.keyOf), err
}

// pageByName reads every name, as a count would, to put them in natural order.
func (l listing[T]) pageByName(ctx context.Context, t *tx, request paging.Request, args []any) (paging.Page[T], error) {
	names, err := all(ctx, t, itself[string], "SELECT "+l.key+" FROM "+l.from, args...)
	if err != nil {
		return paging.Page[T]{}, err
	}
	page, err := paging.Order[string]{Name: func(name string) string { return name }}.Page(names, request)
	if err != nil {
		return paging.Page[T]{}, err
	}
	items, err := allIn(ctx, t, l.into, "SELECT "+l.fields+" FROM "+l.from+" AND "+l.key+" IN", page.Items, args...)
	return paging.Page[T]{Items: append([]T{}, natural.SortedBy(items, l.keyOf)...), Total: page.Total, Next: page.Next}, err
}

// params are the arguments of a query that is being put together.
type params []any

// add returns the placeholder of a new argument.
func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

func listOf[V any](p *params, values []V) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = p.add(value)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// contains returns a condition that a column has some text in it, whatever characters that has.
func (p *params) contains(column, text string) string {
	return column + " LIKE " + p.add("%"+strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text)+"%") + ` ESCAPE '\'`
}

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis struct{ time *time.Time }

func (m millis) Value() (driver.Value, error) {
	if m.time.IsZero() {
		return int64(0), nil
	}
	return m.time.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	var count sql.Null[int64]
	err := count.Scan(column)
	if *m.time = (time.Time{}); count.V != 0 {
		*m.time = time.UnixMilli(count.V).UTC()
	}
	return err
}

// asJSON stores what it points to as JSON, and nil as NULL.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	encoded, err := json.Marshal(j.value)
	if err != nil || string(encoded) == "null" {
		return nil, err
	}
	return string(encoded), nil
}

func (j asJSON) Scan(column any) error {
	var encoded sql.Null[[]byte]
	if err := encoded.Scan(column); err != nil || !encoded.Valid {
		return err
	}
	return json.Unmarshal(encoded.V, j.value)
}
