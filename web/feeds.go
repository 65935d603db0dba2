package web

import (
	"context"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// ReadingInWords says what reading a node set's nodesFrom, or a Secret's Vault, has changed.
func ReadingInWords(key document.Key, plan *fleet.Plan) string {
	machines := 0
	for _, set := range plan.NodeSets {
		machines += len(set.Machines)
	}
	if machines+len(plan.Documents) == 0 {
		return "The source of " + key.Name + " has nothing that changes a machine."
	}
	return "Saved what is new in the source of " + key.Name + ". It changes " + Count(machines, "machine") + "."
}

func feedNeeds(ctx context.Context, failing []fleet.Feed) (needs []need) {
	for _, feed := range failing {
		label := "The hosts of " + feed.Name + " cannot be discovered"
		switch {
		case feed.Kind == document.KindSecret:
			label = "Secret " + feed.Name + " cannot be read from Vault"
		case feed.Loss != nil:
			label = "The source of " + feed.Name + " has lost " + Count(feed.Loss.Count, "host")
		}
		reason, _, _ := strings.Cut(feed.Error, "\n")
		needs = append(needs, need{Look{Warn, "refresh-cw", label}, "Nothing was changed: " + sentenceEnd(reason), Link{"Review", DocumentURL(ctx, feed.Key)}})
	}
	return needs
}

func sentenceEnd(clause string) string {
	return strings.TrimSuffix(clause, ".") + "."
}
