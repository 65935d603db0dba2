package store

import (
	"context"
	"strings"

	"rollcall/domain/fleet/state"
)

func (t *tx) Facts(ctx context.Context, environment, machine string) (state.Facts, error) {
	return one(ctx, t, func(f *state.Facts) []any { return []any{millis{&f.GatheredAt}, asJSON{&f.Values}} }, nil,
		`SELECT gathered_at, shown FROM facts`+isMachine, environment, machine)
}

func (t *tx) SealedFacts(ctx context.Context, environment string, machines []string) ([]state.SealedFacts, error) {
	return allIn(ctx, t, func(f *state.SealedFacts) []any { return []any{&f.Machine, millis{&f.GatheredAt}, &f.Sealed} },
		`SELECT name, gathered_at, sealed FROM facts WHERE environment = $1 AND name IN`, machines, environment)
}

func (t *tx) PutFacts(ctx context.Context, environment string, sealed state.SealedFacts, shown state.Facts) error {
	var terms strings.Builder
	for _, fact := range shown.Flat() {
		terms.WriteString("\n" + strings.ReplaceAll(fact.Name+"="+fact.Value, "\n", " "))
	}
	return t.exec(ctx, `
		INSERT INTO facts (environment, name, gathered_at, terms, shown, sealed) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (environment, name) DO UPDATE SET
			gathered_at = excluded.gathered_at, terms = excluded.terms, shown = excluded.shown, sealed = excluded.sealed`,
		environment, sealed.Machine, millis{&sealed.GatheredAt}, strings.ToLower(terms.String())+"\n", asJSON{shown.Values}, sealed.Sealed)
}

// hasFact returns the condition for a filter: "name", "name=value" or "name=start*".
func hasFact(filter string, args *params) string {
	term, isPrefix := strings.CutSuffix(strings.TrimPrefix(strings.ToLower(filter), state.FactPrefix), "*")
	switch {
	case isPrefix:
	case strings.Contains(term, "="):
		term += "\n"
	default:
		term += "="
	}
	return `EXISTS (SELECT 1 FROM facts f WHERE f.environment = machines.environment AND f.name = machines.name AND ` + args.contains("terms", "\n"+term) + `)`
}
