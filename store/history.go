package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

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
	after, skipped, err := afterVersion(&args, page)
	if err != nil {
		return paging.Page[state.Version]{}, err
	}
	versions, err := all(ctx, t, versionColumns, `SELECT `+versionFields+` FROM `+from+after+
		` ORDER BY saved_at DESC, kind, name, version DESC LIMIT `+args.add(page.Size()+1)+` OFFSET `+args.add(skipped), args...)
	return paging.Cut(page, versions, total, func(v state.Version) string {
		return fmt.Sprintf(versionCursor, max(v.At.UnixMilli(), 0), v.Key.Kind, v.Key.Name, v.Number)
	}), err
}

// versionCursor holds all that versions are sorted by, since one import saves many documents at one moment.
const versionCursor = "%d %q %q %d"

// afterVersion returns the condition that a version comes after a page's cursor.
// The first release's cursors were counts, and for those it returns how many versions to skip.
func afterVersion(args *params, page paging.Request) (condition string, skipped int, err error) {
	cursor, err := page.After()
	if cursor == "" {
		return "", 0, err
	}
	if count, err := strconv.Atoi(cursor); err == nil {
		return "", max(count, 0), nil
	}
	var savedAt, number int64
	var kind, name string
	_, err = fmt.Sscanf(cursor, versionCursor, &savedAt, &kind, &name, &number)
	if err != nil || !utf8.ValidString(kind) || !utf8.ValidString(name) || strings.ContainsRune(kind+name, 0) {
		return "", 0, paging.ErrCursor
	}
	return ` AND (-saved_at, kind, name, -version) > (` +
		args.add(-savedAt) + `, ` + args.add(kind) + `, ` + args.add(name) + `, ` + args.add(-number) + `)`, 0, nil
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
