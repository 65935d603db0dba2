package store

import (
	"context"
	"strconv"
	"strings"

	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const lineFields = `sequence, logged_at, machine, task, status, text`

func lineColumns(l *rollout.Line) []any {
	return []any{&l.Sequence, millis{&l.At}, &l.Machine, &l.Task, &l.Status, &l.Text}
}

func (t *tx) AddLines(ctx context.Context, r *rollout.Rollout, lines []rollout.Line) error {
	sequence, err := number(ctx, t, `SELECT COALESCE(MAX(sequence), 0) FROM log_lines`+ofRollout, rolloutArgs(r)...)
	if err != nil {
		return err
	}
	return each(ctx, t, `
		INSERT INTO log_lines (environment, node_set, version, sequence, logged_at, machine, task, status, text)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, lines,
		func(l rollout.Line) []any {
			sequence++
			return rolloutArgs(r, sequence, millis{&l.At}, l.Machine, l.Task, l.Status, l.Text)
		})
}

func (t *tx) Lines(ctx context.Context, r *rollout.Rollout, query state.LogQuery) ([]rollout.Line, error) {
	args, where := params(rolloutArgs(r, query.After, query.Limit)), ofRollout+` AND sequence > $4`
	if query.Machine != "" {
		where += ` AND machine = ` + args.add(query.Machine)
	}
	return all(ctx, t, lineColumns, `SELECT `+lineFields+` FROM log_lines`+where+` ORDER BY sequence LIMIT $5`, args...)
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
