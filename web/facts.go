package web

import (
	"context"
	"strings"

	"rollcall/domain/fleet"
)

// FactsTab is the tab of a machine that shows its facts.
const FactsTab = "Facts"

// FactRow is the values of one name: several, if it is in a list.
type FactRow struct {
	Name   string
	Values []string
}

// FactRows gathers facts by name, in the order of each name's first.
func FactRows(facts []fleet.Fact) (rows []FactRow) {
	positions := map[string]int{}
	for _, fact := range facts {
		position, known := positions[fact.Name]
		if !known {
			position, rows = len(rows), append(rows, FactRow{Name: fact.Name})
			positions[fact.Name] = position
		}
		rows[position].Values = append(rows[position].Values, fact.Value)
	}
	return rows
}

// factURL searches for the machines that share a fact, by its start where a search cannot hold it whole.
func factURL(ctx context.Context, name, value string) string {
	const longest = 100
	if end := strings.IndexAny(value, "\"\n\t"); end >= 0 {
		value = value[:end] + "*"
	}
	if len(value) > longest {
		value = strings.ToValidUTF8(value[:longest], "") + "*"
	}
	return machinesURL(ctx, term("fact:"+name+"="+value))
}
