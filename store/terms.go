package store

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// term is one way in which a search can start that finds a machine.
type term struct {
	environment, name string
	text              []byte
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
	return each(ctx, t, `INSERT INTO search_terms (environment, term, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, updated, args)
}

// hasWord returns the condition for a word of a search. It matches the start of an
// address, of a name or of a word in one. Only if none starts so does it match anywhere in them.
func (t *tx) hasWord(ctx context.Context, environment, word string, args *params) (string, error) {
	starting := func(args *params) string {
		return `SELECT name FROM search_terms WHERE environment = ` + args.add(environment) +
			` AND term >= ` + args.add([]byte(word)) + ` AND term < ` + args.add([]byte(word+"\xff"))
	}
	var probe params
	query := starting(&probe) + ` LIMIT 1`
	if name, err := one(ctx, t, itself[string], nil, query, probe...); name == "" {
		return args.contains("keywords", word), err
	}
	return `name IN (` + starting(args) + `)`, nil
}
