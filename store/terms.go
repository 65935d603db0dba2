package store

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"rollcall/domain/fleet/state"
)

// term is one way in which a search can start that finds a machine.
type term struct {
	environment, name string
	text              []byte
}

func keywordsOf(m *state.Machine) string {
	keywords := []string{m.Name, m.Address}
	for _, lease := range m.Addresses {
		keywords = append(keywords, lease.IP.String())
	}
	if m.HostName != "" {
		keywords = append(keywords, m.HostName)
	}
	return strings.ToLower(strings.Join(keywords, "\n"))
}

// termsOf returns each of a machine's addresses, and its name from the start of each word.
func termsOf(environment, name, keywords string) []term {
	texts := strings.Fields(keywords)
	first, _, _ := strings.Cut(keywords, "\n")
	for i, char := range first {
		if strings.ContainsRune("-._", char) && i+1 < len(first) {
			texts = append(texts, first[i+1:])
		}
	}
	terms := make([]term, len(texts))
	for i, text := range texts {
		terms[i] = term{environment, name, []byte(text)}
	}
	return terms
}

func (t *tx) replaceTerms(ctx context.Context, old, updated []term) error {
	args := func(t term) []any { return []any{t.environment, t.text, t.name} }
	if err := each(ctx, t, `DELETE FROM search_terms WHERE environment = $1 AND term = $2 AND name = $3`, old, args); err != nil {
		return err
	}
	slices.SortFunc(updated, func(a, b term) int { return bytes.Compare(a.text, b.text) }) // an index fills faster in order
	return together(ctx, t, `INSERT INTO search_terms (environment, term, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, updated, nil, args)
}

// hasWord matches the start of an address, of a name or of a word in one. Only if none starts so does it match anywhere in them.
func (t *tx) hasWord(ctx context.Context, environment, word string) (filter, error) {
	starting := func(args *params) string {
		return ` FROM search_terms WHERE environment = $1 AND term >= ` + args.add([]byte(word)) + ` AND term < ` + args.add([]byte(word+"\xff"))
	}
	probe := params{environment}
	query := `SELECT name` + starting(&probe) + ` LIMIT 1`
	if name, err := one(ctx, t, itself[string], nil, query, probe...); name == "" {
		contains := func(args *params) string { return args.contains("keywords", word) }
		return filter{
			lookup: contains, inOrder: true,
			count: func(args *params) string {
				return `SELECT COUNT(*) FROM machines WHERE environment = $1 AND ` + contains(args)
			},
		}, err
	}
	return filter{
		lookup: func(args *params) string { return `name IN (SELECT name` + starting(args) + `)` },
		count:  func(args *params) string { return `SELECT COUNT(DISTINCT name)` + starting(args) },
	}, nil
}
