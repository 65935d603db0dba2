package fleet

import (
	"context"
	"slices"
	"strings"
	"time"

	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/value"
)

const (
	// FactPrefix starts the name of a fact as a variable. Rollcall shows facts without it, as ansible_facts has them.
	FactPrefix = "ansible_"
	// factsKeepFor is how long a machine's facts serve other machines' playbooks.
	factsKeepFor = 24 * time.Hour
	largestFacts = 4 << 20
)

// Facts is what Ansible last gathered on a machine, masked. It is zero if nothing was.
type Facts struct {
	GatheredAt time.Time `json:"gatheredAt,omitzero"`
	Values     value.Map `json:"facts"`
}

// Fact is one scalar among facts, named by its path. The items of a list share a name.
type Fact struct{ Name, Value string }

// SealedFacts is a machine's facts as runs get them, encrypted.
type SealedFacts struct {
	Machine    string
	GatheredAt time.Time
	Sealed     []byte
}

// FactTx stores facts, which go with their machine.
type FactTx interface {
	Facts(ctx context.Context, environment, machine string) (Facts, error)
	// SealedFacts returns those of the machines that have any.
	SealedFacts(ctx context.Context, environment string, machines []string) ([]SealedFacts, error)
	PutFacts(ctx context.Context, environment string, sealed SealedFacts, shown Facts) error
}

// MachineFacts returns a machine's facts.
func (s *Service) MachineFacts(ctx context.Context, environment, name string) (Facts, error) {
	return viewMachine(ctx, s, environment, name, func(tx Tx, machine *Machine) (Facts, error) {
		return tx.Facts(ctx, machine.Environment, name)
	})
}

// Flat returns the facts as they are searched.
func (f Facts) Flat() []Fact { return appendFacts(nil, "", value.Mapping(f.Values)) }

func appendFacts(facts []Fact, name string, content value.Value) []Fact {
	if content.Text() != "" {
		return append(facts, Fact{Name: name, Value: content.Text()})
	}
	for _, member := range content.Members() {
		facts = appendFacts(facts, strings.Trim(name+"."+member.Name, "."), member.Value)
	}
	return facts
}

// addFacts gives a run the facts of its inventory, if it may read those of other
// hosts. The worker's first such run also gathers those that are missing or old.
func (w *worker) addFacts(ctx context.Context, tx Tx, st *stage, p play, run *rollout.Run) error {
	if p.job != nil && p.job.Probe {
		return nil
	}
	sees := len(p.revision.Sees) > 0
	reads := readsFacts(run.Inventory) || slices.ContainsFunc(p.playbooks, func(playbook revision.Playbook) bool {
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
	stored, err := tx.SealedFacts(ctx, w.set.Environment, names)
	if err != nil {
		return err
	}
	run.Facts = map[string][]byte{}
	covered := map[string]bool{}
	for _, facts := range stored {
		covered[facts.Machine] = w.config.Now().Sub(facts.GatheredAt) < factsKeepFor
		if run.Facts[facts.Machine], err = w.config.Keys.Open(w.factsLabel(facts.Machine), facts.Sealed); err != nil {
			return err
		}
	}
	for _, name := range p.machines {
		covered[name] = true
	}
	if reads && !w.gathered {
		run.Gather = slices.DeleteFunc(names, func(name string) bool {
			return covered[name] || st.machines[name] == nil || st.machines[name].Hold != nil
		})
	}
	return nil
}

// readsFacts reports whether a variable of the inventory is made from other hosts' facts.
func readsFacts(sections []inventory.Section) bool {
	var text []byte
	reads := func(vars value.Map) bool {
		text = value.Mapping(vars).AppendJSON(text[:0])
		return revision.ReadsFacts(string(text))
	}
	return slices.ContainsFunc(sections, func(section inventory.Section) bool {
		return reads(section.Vars) || slices.ContainsFunc(section.Hosts, func(host inventory.Entry) bool { return reads(host.Vars) })
	})
}

func (w *worker) factsLabel(machine string) string {
	return "facts of " + machine + " in " + w.set.Environment
}

// saveFacts keeps facts twice: encrypted for runs, which a mask would mislead, and masked for people.
func (w *worker) saveFacts(ctx context.Context, machine, encoded string, masker *secret.Masker) {
	var gathered value.Map
	if len(encoded) > largestFacts || gathered.UnmarshalJSON([]byte(encoded)) != nil {
		w.log.add(rollout.Line{At: w.config.Now(), Machine: machine, Text: "Its facts were not kept: they are not JSON, or are larger than 4 MiB."})
		return
	}
	shown := Facts{GatheredAt: w.config.Now(), Values: value.Map{}}
	for _, fact := range gathered {
		// An environment often holds secrets that Rollcall does not know.
		if name := strings.TrimPrefix(fact.Name, FactPrefix); name != "env" {
			shown.Values.Add(printable(name), masked(fact.Value, masker))
		}
	}
	slices.SortFunc(shown.Values, func(a, b value.Member) int { return strings.Compare(a.Name, b.Name) })
	sealed := SealedFacts{Machine: machine, GatheredAt: shown.GatheredAt, Sealed: w.config.Keys.Seal(w.factsLabel(machine), []byte(encoded))}
	if err := w.write(ctx, func(ctx context.Context, tx Tx, _ *Record) error {
		return tx.PutFacts(ctx, w.set.Environment, sealed, shown)
	}); err != nil {
		w.config.Logger.ErrorContext(ctx, "cannot save facts", "machine", machine, "error", err)
	}
}

func masked(content value.Value, masker *secret.Masker) value.Value {
	members, items := value.Map{}, []value.Value{}
	for _, member := range content.Members() {
		inner := masked(member.Value, masker)
		members, items = append(members, value.Member{Name: printable(masker.Replace(member.Name)), Value: inner}), append(items, inner)
	}
	switch text := printable(masker.Replace(content.Text())); {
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
