package play

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/value"
)

const (
	// factsKeepFor is how long a machine's facts serve other machines' playbooks.
	factsKeepFor = 24 * time.Hour
	largestFacts = 4 << 20
)

// addFacts gives a run the facts of its inventory, if it may read those of other hosts.
func (p *Player) addFacts(ctx context.Context, tx state.Tx, st *stage, asked Play, run *rollout.Run) error {
	if asked.Job != nil && asked.Job.Probe {
		return nil
	}
	sees := len(asked.Revision.Sees) > 0
	reads := asked.Revision.NeedsFacts || readsFacts(run.Inventory) || slices.ContainsFunc(asked.Playbooks, func(playbook revision.Playbook) bool {
		return playbook.ReadsFacts() || sees && playbook.Text == "" // what a collection or its roles read cannot be seen
	})
	if !reads && !sees {
		return nil
	}
	var names []string
	for _, set := range slices.Concat(st.own[:1], st.seen) {
		for _, host := range set.Hosts {
			names = append(names, host.Name)
		}
	}
	if reads {
		st.factless = map[string]bool{}
	}
	run.Facts = map[string][]byte{}
	return p.readFacts(ctx, tx, st, names, run.Facts)
}

// readFacts brings the facts of some hosts up to date.
func (p *Player) readFacts(ctx context.Context, tx state.Tx, st *stage, names []string, known map[string][]byte) error {
	stored, err := tx.SealedFacts(ctx, p.set.Environment, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if st.factless != nil {
			st.factless[name] = true
		}
	}
	for _, facts := range stored {
		if p.config.Now().Sub(facts.GatheredAt) < factsKeepFor {
			delete(st.factless, facts.Machine)
		}
		if known[facts.Machine], err = p.config.Keys.Open(p.factsLabel(facts.Machine), facts.Sealed); err != nil {
			return err
		}
	}
	maps.Copy(known, p.unkeptFacts)
	return nil
}

// addGathering has the worker's first run that reads other hosts' facts gather those that are missing or old.
func (p *Player) addGathering(st *stage, run *rollout.Run) {
	if p.gathered {
		return
	}
	wanted := maps.Clone(st.factless)
	for _, name := range run.Limit {
		delete(wanted, name)
	}
	run.Gather = slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(name string) bool { return st.machines[name] == nil || st.machines[name].Hold != nil })
}

// readsFacts reports whether a variable of the inventory is made from other hosts' facts.
func readsFacts(sections []inventory.Section) bool {
	var text []byte
	reads := func(vars value.Map) bool {
		text = value.Mapping(vars).AppendJSON(text[:0])
		return revision.ReadsFacts(string(text))
	}
	return slices.ContainsFunc(sections, func(section inventory.Section) bool {
		return reads(section.Vars) || reads(section.Overrides) || slices.ContainsFunc(section.Hosts, func(host inventory.Entry) bool { return reads(host.Vars) })
	})
}

func (p *Player) factsLabel(machine string) string {
	return "facts of " + machine + " in " + p.set.Environment
}

// saveFacts keeps facts twice: encrypted for runs, which a mask would mislead, and masked for people.
func (p *Player) saveFacts(ctx context.Context, machine, encoded string, masker *secret.Masker) {
	var gathered value.Map
	if len(encoded) > largestFacts || gathered.UnmarshalJSON([]byte(encoded)) != nil {
		p.claim.Log(rollout.Line{At: p.config.Now(), Machine: machine, Text: "Its facts were not kept: they are not JSON, or are larger than 4 MiB."})
		return
	}
	shown := state.Facts{GatheredAt: p.config.Now(), Values: value.Map{}}
	for _, fact := range gathered {
		// An environment often holds secrets that Rollcall does not know.
		if name := strings.TrimPrefix(fact.Name, state.FactPrefix); name != "env" {
			shown.Values.Add(texts.Printable(name), masked(fact.Value, masker))
		}
	}
	slices.SortFunc(shown.Values, func(a, b value.Member) int { return strings.Compare(a.Name, b.Name) })
	sealed := state.SealedFacts{Machine: machine, GatheredAt: shown.GatheredAt, Sealed: p.config.Keys.Seal(p.factsLabel(machine), []byte(encoded))}
	if err := p.claim.Write(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		return tx.PutFacts(ctx, p.set.Environment, sealed, shown)
	}); err != nil {
		p.config.Logger.ErrorContext(ctx, "cannot save facts", "machine", machine, "error", err)
	}
}

func masked(content value.Value, masker *secret.Masker) value.Value {
	members, items := value.Map{}, []value.Value{}
	for _, member := range content.Members() {
		inner := masked(member.Value, masker)
		members, items = append(members, value.Member{Name: texts.Printable(masker.Replace(member.Name)), Value: inner}), append(items, inner)
	}
	switch text := texts.Printable(masker.Replace(content.Text())); {
	case content.Kind() == value.KindMap:
		return value.Mapping(members)
	case content.Kind() == value.KindList:
		return value.List(items...)
	case text != content.Text():
		return value.String(text)
	default:
		return content
	}
}
