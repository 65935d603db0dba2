package store

import "context"

func (t *tx) NamesAt(ctx context.Context, environment string, addresses []string) (map[string][]string, error) {
	texts := make([][]byte, len(addresses))
	for i, address := range addresses {
		texts[i] = []byte(address)
	}
	terms, err := allIn(ctx, t, func(found *term) []any { return []any{&found.text, &found.name} },
		`SELECT term, name FROM search_terms WHERE environment = $1 AND term IN`, texts, environment)
	names := map[string][]string{}
	for _, found := range terms {
		names[string(found.text)] = append(names[string(found.text)], found.name)
	}
	return names, err
}
