package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
)

// entry is what a machine's search terms and facets are made from. It is zero for a machine that does not exist.
type entry struct{ name, nameKey, nodeSet, keywords, facets string }

func entryOf(m *state.Machine) entry {
	return entry{m.Name, sortKey(m.Name), m.NodeSet, keywordsOf(m), facetsOf(m)}
}

// sortKey cuts what can only be an address, since names are shorter.
func sortKey(text string) string {
	return natural.Key(strings.ToValidUTF8(text[:min(len(text), longestKey)], ""))
}

// reindex keeps search terms and facets in step with machines that are about to be put, or to be deleted if they have no entry.
func (t *tx) reindex(ctx context.Context, environment string, names []string, entries map[string]entry) error {
	rows, err := allIn(ctx, t, func(e *entry) []any { return []any{&e.name, &e.nameKey, &e.nodeSet, &e.keywords, &e.facets} },
		`SELECT name, name_key, node_set, keywords, facets FROM machines WHERE environment = $1 AND name IN`, names, environment)
	if err != nil {
		return err
	}
	stored := make(map[string]entry, len(rows))
	for _, row := range rows {
		stored[row.name] = row
	}
	var oldTerms, newTerms []term
	facets := facetChanges{map[facetRow]int{}, map[facetRow]int{}}
	for _, name := range names {
		old, updated := stored[name], entries[name]
		if old.keywords != updated.keywords {
			oldTerms = append(oldTerms, termsOf(environment, name, old.keywords)...)
			newTerms = append(newTerms, termsOf(environment, name, updated.keywords)...)
		}
		if old != updated {
			facets.add(old, -1)
			facets.add(updated, +1)
			stored[name] = updated
		}
	}
	if err := t.replaceTerms(ctx, oldTerms, newTerms); err != nil {
		return err
	}
	return t.changeFacets(ctx, environment, facets)
}

// indexOlderMachines completes the machines that a release before schema 19 has written. It can be interrupted at any point.
func (db *database) indexOlderMachines(ctx context.Context) error {
	for more := true; more; {
		if err := db.update(ctx, func(t *tx) error {
			environment, err := one(ctx, t, itself[string], nil, `SELECT environment FROM machines WHERE name_key = '' LIMIT 1`)
			if more = environment != ""; !more {
				return err
			}
			machines, err := all(ctx, t, machineColumns, selectMachines+` WHERE environment = $1 AND name_key = '' LIMIT 2000`, environment)
			if err == nil {
				err = t.readHostNames(ctx, machines)
			}
			if err != nil {
				return err
			}
			return t.PutMachines(ctx, machines)
		}); err != nil {
			return fmt.Errorf("index machines: %w", err)
		}
	}
	return nil
}

func (t *tx) readHostNames(ctx context.Context, machines []*state.Machine) error {
	hashes := make([]blob.Hash, len(machines))
	for i, m := range machines {
		hashes[i] = m.Desired.Host
	}
	hosts, err := blob.ReadAll(ctx, t, hashes)
	if err != nil {
		return err
	}
	for i, encoded := range hosts {
		var host struct{ HostName string }
		if err := json.Unmarshal(encoded, &host); err != nil {
			return err
		}
		machines[i].HostName = host.HostName
	}
	return nil
}
