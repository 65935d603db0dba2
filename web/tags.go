package web

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"rollcall/domain/fleet"
)

// TagURL returns the address of a tag's page, or of a path below it.
func TagURL(ctx context.Context, stream, tag string, below ...string) string {
	return URL(ctx, slices.Concat([]string{"imagestreams", stream, "tags", tag}, below)...)
}

var longDigest = regexp.MustCompile(`(@\w+:[0-9a-f]{12})[0-9a-f]+$`)

// shortRef keeps as much of a digest as people compare.
func shortRef(ref string) string {
	return cmp.Or(longDigest.ReplaceAllString(ref, "$1…"), "No image yet")
}

// Moved says what moving a tag has done.
func Moved(plan *fleet.Plan) string {
	if started := startedRollouts(plan); len(started) > 0 {
		return "The tag has moved, which started a rollout of " + some(started, machinesNamed) + "."
	}
	return "The tag has moved. No rollout has started."
}

var moverWords = map[fleet.Mover]string{
	fleet.ViaDocument: "in the document",
	fleet.ViaRequest:  "on request",
	fleet.ViaRegistry: "after the registry",
}
