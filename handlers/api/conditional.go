package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fleet"
)

// Conditional is the headers that make a write depend on the current version. huma's
// own would judge them outside the transaction, and takes If-Match: * for an ETag.
type Conditional struct {
	IfMatch     string `header:"If-Match" doc:"The ETags of the versions that the edit may replace, or * for any, which only replaces."`
	IfNoneMatch string `header:"If-None-Match" enum:"*" doc:"Only creates."`
}

// on leaves If-Match: * to the route, since a deletion of what is missing is 404 with or without it.
func (in Conditional) on(ctx context.Context, edit fleet.Edit) fleet.Edit {
	if in.IfNoneMatch != "" {
		edit = edit.From(0)
	}
	if tags := ifMatchTags(ctx); tags != nil {
		edit = edit.IfVersion(func(current int) bool { return current != 0 && slices.Contains(tags, strconv.Itoa(current)) })
	}
	return edit
}

func (in Conditional) onlyReplaces() bool { return in.IfMatch == "*" }

// ifMatchTags returns those of every If-Match line without their quotes, or nil if any tag will do.
func ifMatchTags(ctx context.Context) (tags []string) {
	list := strings.Join(ctx.Value(requestKey{}).(*http.Request).Header.Values("If-Match"), ",")
	if list == "" || list == "*" {
		return nil
	}
	for tag := range strings.SplitSeq(list, ",") {
		// A proxy that compresses makes our tags weak.
		tags = append(tags, strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`))
	}
	return tags
}

func etagOf(version int) string { return fmt.Sprintf(`"%d"`, version) }
