package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const lineFields = `sequence, logged_at, machine, task, status, text`

// Lines differ in length a thousandfold, so their pages are cut by bytes.
const (
	// streamedBytes is held for each reader of a stream, for as long as it takes to read them.
	streamedBytes = 64 << 10
	// examinedBytes is held only while a page is searched or masked.
	examinedBytes = 1 << 20
	// leastLineBytes is about what a line takes beside its task and text.
	leastLineBytes = 128
)

// linesWithin returns how many lines of a selection, which has an order, make a page: at least one, and at most limit.
// It asks for their sizes first, since PostgreSQL sends every row that a query selects, whether or not it is read.
func (t *tx) linesWithin(ctx context.Context, bytes, limit int, selection string, args ...any) (int, error) {
	limit = min(limit, bytes/leastLineBytes)
	rows, err := t.sql.QueryContext(ctx, `SELECT OCTET_LENGTH(task) + OCTET_LENGTH(text) FROM `+selection+` LIMIT `+strconv.Itoa(limit), storable(args)...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		var size int
		if err := rows.Scan(&size); err != nil {
			return 0, err
		}
		bytes -= size + leastLineBytes
		if bytes < 0 {
			break
		}
	}
	return max(count, 1), rows.Err()
}

// pageOfLines returns the lines that linesWithin counts.
func (t *tx) pageOfLines(ctx context.Context, bytes, limit int, selection string, args ...any) ([]rollout.Line, error) {
	count, err := t.linesWithin(ctx, bytes, limit, selection, args...)
	if err != nil {
		return nil, err
	}
	return all(ctx, t, lineColumns, `SELECT `+lineFields+` FROM `+selection+` LIMIT `+strconv.Itoa(count), args...)
}

func lineColumns(l *rollout.Line) []any {
	return []any{&l.Sequence, millis{&l.At}, &l.Machine, &l.Task, &l.Status, &l.Text}
}

func (t *tx) AddLines(ctx context.Context, r *rollout.Rollout, lines []rollout.Line) error {
	sequence, err := number(ctx, t, `SELECT COALESCE(MAX(sequence), 0) FROM log_lines`+ofRollout, rolloutArgs(r)...)
	if err != nil {
		return err
	}
	return together(ctx, t, `
		INSERT INTO log_lines (environment, node_set, version, sequence, logged_at, machine, task, status, text)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, lines, nil,
		func(l rollout.Line) []any {
			sequence++
			return rolloutArgs(r, sequence, millis{&l.At}, l.Machine, l.Task, l.Status, l.Text)
		})
}

func (t *tx) Lines(ctx context.Context, r *rollout.Rollout, query state.LogQuery) ([]rollout.Line, error) {
	args, from := params(rolloutArgs(r, query.After)), `log_lines`+ofRollout+` AND sequence > $4`
	if query.Machine != "" {
		from += ` AND machine = ` + args.add(query.Machine)
	}
	if query.OnlyNewest {
		return t.pageOfLines(ctx, streamedBytes, 1, from+` ORDER BY sequence DESC`, args...)
	}
	return t.pageOfLines(ctx, streamedBytes, query.Limit, from+` ORDER BY sequence`, args...)
}

func (t *tx) FindLines(ctx context.Context, r *rollout.Rollout, search state.LogSearch, page paging.Request) (paging.Page[rollout.Line], error) {
	args, from := params(rolloutArgs(r)), `log_lines`+ofRollout
	if search.Output || search.Machine != "" {
		from += ` AND machine = ` + args.add(search.Machine)
	} else {
		from += ` AND machine <> ''`
	}
	if search.Text != "" {
		text := `text`
		if search.SkipDiffs {
			text = `CASE WHEN ` + isDiff(r, &args) + ` THEN '' ELSE text END`
		}
		from += ` AND ` + args.contains(`LOWER(machine || ' ' || status || ' ' || task || ' ' || `+text+`)`, strings.ToLower(search.Text))
	}
	below, err := page.Below()
	if err == nil {
		bound := slices.Clone(args)
		selection := from + ` AND sequence < ` + bound.add(below) + ` ORDER BY sequence DESC`
		page.Limit, err = t.linesWithin(ctx, examinedBytes, page.Size(), selection, bound...)
	}
	if err != nil {
		return paging.Page[rollout.Line]{}, err
	}
	return listing[rollout.Line]{
		into: lineColumns, fields: lineFields, from: from,
		key: "sequence", keyOf: func(l rollout.Line) string { return strconv.Itoa(l.Sequence) }, newestFirst: true,
	}.page(ctx, t, page, args...)
}

// isDiff returns the condition under which rollout.Line.WithoutDiff hides a line's text.
func isDiff(r *rollout.Rollout, args *params) string {
	changed := `status = ` + args.add(rollout.StatusChanged)
	if r.Job != nil && r.Job.Check {
		return changed
	}
	var starts []string
	for _, start := range rollout.DiffStarts() {
		starts = append(starts, `SUBSTR(text, 1, `+strconv.Itoa(len(start))+`) = `+args.add(start))
	}
	return changed + ` AND (` + strings.Join(starts, ` OR `) + `)`
}
