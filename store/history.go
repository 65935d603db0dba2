package store

import (
	"context"
	"strconv"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

func (t *tx) FindVersions(ctx context.Context, query fleet.VersionQuery, reader access.Actor, page paging.Request) (paging.Page[fleet.Version], error) {
	var args params
	from := "document_versions"
	if query.Current {
		from = currentVersions
	}
	from += ` WHERE ` + visibleTo(&args, reader, query.Environment) +
		` AND ` + args.contains("LOWER(name)", strings.ToLower(strings.TrimSpace(query.Name))) +
		` AND ` + args.contains("LOWER(author)", strings.ToLower(strings.TrimSpace(query.Author))) +
		` AND saved_at >= ` + args.add(millis{&query.From})
	if !query.Until.IsZero() {
		from += ` AND saved_at < ` + args.add(millis{&query.Until})
	}
	total, err := number(ctx, t, `SELECT COUNT(*) FROM `+from, args...)
	if err != nil {
		return paging.Page[fleet.Version]{}, err
	}
	// One import saves many documents at one moment, so the cursor is a count, not a time.
	skipped := 0
	if page.Cursor != "" {
		if skipped, err = page.Below(); err != nil {
			return paging.Page[fleet.Version]{}, err
		}
	}
	versions, err := all(ctx, t, versionColumns, `SELECT `+versionFields+` FROM `+from+
		` ORDER BY saved_at DESC, kind, name, version DESC LIMIT `+args.add(page.Size()+1)+` OFFSET `+args.add(max(skipped, 0)), args...)
	return paging.Cut(page, versions, total, func(fleet.Version) string { return strconv.Itoa(skipped + page.Size()) }), err
}

// visibleTo returns a condition that a document is shared, or is in an environment and open to the reader.
func visibleTo(args *params, reader access.Actor, environment string) string {
	names, everything := reader.NodeSets(environment)
	switch {
	case everything:
		return `environment IN ('', ` + args.add(environment) + `)`
	case len(names) == 0:
		return `environment = ''`
	}
	return `(environment = '' OR environment = ` + args.add(environment) +
		` AND (kind <> ` + args.add(document.KindNodeSet) + ` OR name IN ` + listOf(args, names) + `))`
}

func (t *tx) FindLines(ctx context.Context, r *rollout.Rollout, search fleet.LogSearch, page paging.Request) (paging.Page[rollout.Line], error) {
	args, from := params(rolloutArgs(r)), `log_lines`+ofRollout
	if search.Output || search.Machine != "" {
		from += ` AND machine = ` + args.add(search.Machine)
	} else {
		from += ` AND machine <> ''`
	}
	if search.Text != "" {
		from += ` AND ` + args.contains(`LOWER(machine || ' ' || status || ' ' || task || ' ' || text)`, strings.ToLower(search.Text))
	}
	return listing[rollout.Line]{
		into: func(l *rollout.Line) []any {
			return []any{&l.Sequence, millis{&l.At}, &l.Machine, &l.Task, &l.Status, &l.Text}
		},
		fields: `sequence, logged_at, machine, task, status, text`, from: from,
		key: "sequence", keyOf: func(l rollout.Line) string { return strconv.Itoa(l.Sequence) }, newestFirst: true,
	}.page(ctx, t, page, args...)
}
