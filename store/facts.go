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

// hasFact takes "name", "name=value" or "name=start*". It reads all facts, since a machine has too many of them to index.
func hasFact(wanted string) filter {
	term, isPrefix := strings.CutSuffix(strings.TrimPrefix(strings.ToLower(wanted), state.FactPrefix), "*")
	switch {
	case isPrefix:
	case strings.Contains(term, "="):
		term += "\n"
	default:
		term += "="
	}
	rows := func(args *params) string {
		return ` FROM facts f WHERE f.environment = $1 AND ` + args.contains("terms", "\n"+term)
	}
	return filter{
		lookup: func(args *params) string { return `name IN (SELECT name` + rows(args) + `)` },
		test:   func(args *params) string { return `EXISTS (SELECT 1` + rows(args) + ` AND f.name = machines.name)` },
		count:  func(args *params) string { return `SELECT COUNT(*)` + rows(args) },
	}
}
