package web

import (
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

func sentenceEnd(clause string) string {
	return strings.TrimSuffix(clause, ".") + "."
}
