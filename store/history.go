package store

import (
	"context"
	"strconv"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

func (t *tx) FindVersions(ctx context.Context, query state.VersionQuery, reader access.Actor, page paging.Request) (paging.Page[state.Version], error) {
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
		return paging.Page[state.Version]{}, err
	}
	// One import saves many documents at one moment, so the cursor is a count, not a time.
	skipped := 0
	if page.Cursor != "" {
		if skipped, err = page.Below(); err != nil {
			return paging.Page[state.Version]{}, err
		}
	}
	versions, err := all(ctx, t, versionColumns, `SELECT `+versionFields+` FROM `+from+
		` ORDER BY saved_at DESC, kind, name, version DESC LIMIT `+args.add(page.Size()+1)+` OFFSET `+args.add(max(skipped, 0)), args...)
	return paging.Cut(page, versions, total, func(state.Version) string { return strconv.Itoa(skipped + page.Size()) }), err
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
